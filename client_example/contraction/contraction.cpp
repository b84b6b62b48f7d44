// Computes e[m0, m1, n] = 0.5 * the sum of a[m0, m1, k0, k1] b[n, k0, k1], and checks it.
#include <iostream>
#include <string>
#include <vector>

#include "ck/library/tensor_operation_instance/gpu/contraction_scale.hpp"
#include "ck_tile/host.hpp"

using namespace ck::tensor_operation::device;
using namespace ck::tensor_operation::device::instance;
using Sizes = std::vector<ck::index_t>;

// Two dimensions of M, one of N and two of K.
using Contraction = DeviceContractionMultipleD<2, 1, 2, F32, F32, Empty_Tuple, F32, PassThrough,
                                               PassThrough, Scale>;

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  // In A's memory the Ms and the Ks alternate, so no GEMM could read it.
  const Sizes a_lengths{5, 6, 3, 8}, a_strides{144, 8, 48, 1};
  const Sizes b_lengths{20, 3, 8}, b_strides{24, 8, 1};
  const Sizes e_lengths{5, 6, 20}, e_strides{120, 20, 1};
  ck_tile::HostTensor<float> a(a_lengths, a_strides), b(b_lengths, b_strides),
      e(e_lengths, e_strides);
  ck_tile::FillUniformDistribution<float>{-1, 1, /*seed=*/1}(a);
  ck_tile::FillUniformDistribution<float>{-1, 1, /*seed=*/2}(b);
  const ck_tile::DeviceMem a_device(a), b_device(b), e_device(e);

  const auto instances = DeviceOperationInstanceFactory<Contraction>::GetInstances();
  Contraction& contraction = *instances.at(0);
  const auto argument = contraction.MakeArgumentPointer(
      a_device.GetDeviceBuffer(), b_device.GetDeviceBuffer(), /*ds=*/{}, e_device.GetDeviceBuffer(),
      a_lengths, a_strides, b_lengths, b_strides, /*d_lengths=*/{}, /*d_strides=*/{}, e_lengths,
      e_strides, {}, {}, Scale{0.5F});
  contraction.MakeInvokerPointer()->Run(argument.get());
  e_device.FromDevice(e.data());

  ck_tile::HostTensor<float> expected(e.mDesc);
  a.ForEach([&](const auto& self, const auto& at) {
    for (int n = 0; n < b_lengths[0]; ++n)
      expected(at[0], at[1], n) += 0.5F * self(at) * b(n, at[2], at[3]);
  });
  const bool correct = ck_tile::check_err(e, expected);
  std::cout << contraction.GetTypeString() << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
}
