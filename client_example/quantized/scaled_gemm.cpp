// Multiplies two i8 matrices that have a scale for each row and each column, and checks the result.
#include <cstdint>
#include <iostream>
#include <string>

#include "ck/select.hpp"
#include "ck_tile/host.hpp"

using namespace ck_tile;

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  const int m = 50;
  const int n = 80;
  const int k = 128;
  HostTensor<std::int8_t> a({m, k}), b({k, n}, {1, k});
  HostTensor<float> row_scales({m}), column_scales({n}), c({m, n});
  FillUniformDistributionIntegerValue<std::int8_t>{-127, 127, /*seed=*/1}(a);
  FillUniformDistributionIntegerValue<std::int8_t>{-127, 127, /*seed=*/2}(b);
  FillUniformDistribution<float>{0.01F, 0.02F, /*seed=*/3}(row_scales);
  FillUniformDistribution<float>{0.01F, 0.02F, /*seed=*/4}(column_scales);
  const DeviceMem a_device(a), b_device(b), c_device(c);
  const DeviceMem rows_device(row_scales), columns_device(column_scales);

  ck::ScaledGemmProblem gemm;
  gemm.a = {a_device.GetDeviceBuffer(), DataType::i8, {m, k}, {k, 1}};
  gemm.b = {b_device.GetDeviceBuffer(), DataType::i8, {k, n}, {1, k}};
  gemm.c = {c_device.GetDeviceBuffer(), DataType::f32, {m, n}, {n, 1}};
  gemm.a_scale = ck::make_packed<const void>(rows_device.GetDeviceBuffer(), DataType::f32, {m, 1});
  gemm.b_scale =
      ck::make_packed<const void>(columns_device.GetDeviceBuffer(), DataType::f32, {1, n});
  ck::run(gemm);
  c_device.FromDevice(c.data());

  HostTensor<float> expected(c.mDesc);
  reference_gemm<std::int8_t, std::int8_t, std::int32_t, float>(a, b, expected);
  expected.ForEach(
      [&](auto& self, const auto& at) { self(at) *= row_scales(at[0]) * column_scales(at[1]); });
  const bool correct = check_err(c, expected);
  std::cout << ck::select(gemm).name() << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
}
