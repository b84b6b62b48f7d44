// A GEMM kernel whose epilogue has a step of one's own between two of the library's.
#include <cmath>
#include <iostream>
#include <string>

#include "ck/instance.hpp"
#include "ck_tile/host.hpp"
#include "ck_tile/ops/epilogue.hpp"

namespace example {

using namespace ck_tile;

struct SoftCap {
  float cap;
  CK_TILE_DEVICE float operator()(float x, const auto& /*at*/) const {
    return cap * arch::tanh(x / cap);
  }
};

constexpr GemmSpec kSpec{{DataType::f32}, Access::any, Access::any, {.tile = {64, 64, 32}}};

bool matches_the_host(int m, int n, int k) {
  HostTensor<float> a({m, k});
  HostTensor<float> b({k, n});
  HostTensor<float> bias({n});
  HostTensor<float> c({m, n});
  for (auto* each : {&a, &b, &bias}) FillUniformDistribution<float>{-1, 1}(*each);
  const DeviceMem a_device(a);
  const DeviceMem b_device(b);
  const DeviceMem bias_device(bias);
  const DeviceMem c_device(c);

  const DTensor<float> by_column{static_cast<const float*>(bias_device.GetDeviceBuffer()), 0, 1};
  const CShuffle epilogue{chain(steps::Add<0>{}, SoftCap{3}, steps::Relu{}).reading(by_column)};
  const GemmArgs gemm{{.a = {a_device.GetDeviceBuffer(), m, k, k, 1},
                       .b = {b_device.GetDeviceBuffer(), n, k, 1, n},
                       .c = {c_device.GetDeviceBuffer(), m, n, n, 1}},
                      TilePartition::whole(kSpec.config.tile, 1, m, n, k)};
  launch<Gemm<kSpec, decltype(epilogue)>>({gemm, epilogue}, gemm.partition.items());
  c_device.FromDevice(c.data());

  HostTensor<float> expected(c.mDesc);
  reference_gemm<float, float, double, float>(a, b, expected);
  expected.ForEach([&](auto& self, const auto& at) {
    self(at) = std::fmax(3 * std::tanh((self(at) + bias(at[1])) / 3), 0.0F);
  });
  return check_err(c, expected, "wrong:", 1e-4, 1e-4);
}

}  // namespace example

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  const bool correct = example::matches_the_host(/*m=*/150, /*n=*/101, /*k=*/57);
  std::cout << (correct ? "Correct\n" : "WRONG\n");
  return correct ? 0 : 1;
}
