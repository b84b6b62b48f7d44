// Runs a linear layer, gelu(x w + bias), as one fused GEMM, and checks it.
#include <iostream>
#include <string>

#include "ck/library/tensor_operation_instance/gpu/gemm_add_fastgelu.hpp"
#include "ck_tile/host.hpp"

using namespace ck::tensor_operation::device;
using namespace ck::tensor_operation::device::instance;

using Linear = DeviceGemmMultipleD<Row, Col, Row_Tuple, Row, F16, F16, F16_Tuple, F16, PassThrough,
                                   PassThrough, AddFastGelu>;

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  const int m = 70;
  const int n = 96;
  const int k = 40;
  ck_tile::HostTensor<F16> x({m, k}), w({k, n}, {1, k}), bias({n}), y({m, n});
  unsigned seed = 0;
  for (auto* input : {&x, &w, &bias}) ck_tile::FillUniformDistribution<F16>{-1, 1, ++seed}(*input);
  const ck_tile::DeviceMem x_device(x), w_device(w), bias_device(bias), y_device(y);

  // A row-major D with the stride 0 is one row, which every row of the result meets.
  const auto instances = DeviceOperationInstanceFactory<Linear>::GetInstances();
  Linear& linear = *instances.at(0);
  const auto argument = linear.MakeArgumentPointer(
      x_device.GetDeviceBuffer(), w_device.GetDeviceBuffer(), {bias_device.GetDeviceBuffer()},
      y_device.GetDeviceBuffer(), m, n, k, /*stride_a=*/k, /*stride_b=*/k, /*stride_ds=*/{0},
      /*stride_e=*/n, {}, {}, AddFastGelu{});
  linear.MakeInvokerPointer()->Run(argument.get());
  y_device.FromDevice(y.data());

  // Functors also run on the host.
  ck_tile::HostTensor<float> sums(y.mDesc);
  ck_tile::reference_gemm<F16, F16, float, float>(x, w, sums);
  ck_tile::HostTensor<F16> expected(y.mDesc);
  expected.ForEach(
      [&](auto& self, const auto& at) { AddFastGelu{}(self(at), sums(at), bias(at[1])); });
  const bool correct = ck_tile::check_err(y, expected);
  std::cout << linear.GetTypeString() << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
}
