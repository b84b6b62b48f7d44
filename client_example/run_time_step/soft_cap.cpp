// Adds a step of one's own to the library's kernels, with no device compiler at build time.
#include <cmath>
#include <iostream>
#include <string>

#include "ck/select.hpp"
#include "ck_tile/host.hpp"

using namespace ck_tile;

constexpr auto kSoftCap = R"(
struct Step {
  float alpha;  // The step's parameters fill members of these names.
  __device__ float operator()(float x, const auto& at) const {
    return at.col > at.row ? 0 : alpha * arch::tanh(x / alpha);
  }
};
)";

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  HostTensor<float> a({70, 33});
  HostTensor<float> b({33, 45});
  HostTensor<float> c({70, 45});
  FillUniformDistribution<float>{-1, 1, /*seed=*/1}(a);
  FillUniformDistribution<float>{-1, 1, /*seed=*/2}(b);
  const DeviceMem a_device(a);
  const DeviceMem b_device(b);
  const DeviceMem c_device(c);

  ck::GemmProblem gemm;
  gemm.a = {ck::make_packed<const void>(a_device.GetDeviceBuffer(), DataType::f32, {70, 33})};
  gemm.b = {ck::make_packed<const void>(b_device.GetDeviceBuffer(), DataType::f32, {33, 45})};
  gemm.c = ck::make_packed(c_device.GetDeviceBuffer(), DataType::f32, {70, 45});
  ck::EpilogueStep& step = gemm.epilogue.emplace_back();
  step.kind = ck::StepKind::source;
  step.text = kSoftCap;
  step.alpha = 3;
  ck::run(gemm);
  c_device.FromDevice(c.data());

  HostTensor<float> expected(c.mDesc);
  reference_gemm<float, float, double, float>(a, b, expected);
  expected.ForEach([](auto& self, const auto& at) {
    self(at) = at[1] > at[0] ? 0 : 3 * std::tanh(self(at) / 3);
  });
  const bool correct = check_err(c, expected, "wrong:", 1e-4, 1e-4);
  std::cout << (correct ? "Correct\n" : "WRONG\n");
  return correct ? 0 : 1;
}
