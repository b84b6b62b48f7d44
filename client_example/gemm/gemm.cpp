// Times every instance that accepts a GEMM, runs the fastest, and checks its result.
#include <cstddef>
#include <iostream>
#include <limits>
#include <string>

#include "ck/library/tensor_operation_instance/gpu/gemm.hpp"
#include "ck_tile/host.hpp"

namespace device = ck::tensor_operation::device;
using ck::half_t;
using ck::tensor_layout::gemm::ColumnMajor;
using ck::tensor_layout::gemm::RowMajor;
using ck::tensor_operation::element_wise::PassThrough;

using Gemm = device::DeviceGemm<RowMajor, ColumnMajor, RowMajor, half_t, half_t, half_t,
                                PassThrough, PassThrough, PassThrough>;
using Factory = device::instance::DeviceOperationInstanceFactory<Gemm>;

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }

  const int m = 200;
  const int n = 136;
  const int k = 104;
  ck_tile::HostTensor<half_t> a({m, k}, {k, 1});
  ck_tile::HostTensor<half_t> b({k, n}, {1, k});
  ck_tile::HostTensor<half_t> c({m, n}, {n, 1});
  ck_tile::FillUniformDistribution<half_t>{-1, 1, /*seed=*/1}(a);
  ck_tile::FillUniformDistribution<half_t>{-1, 1, /*seed=*/2}(b);
  const ck_tile::DeviceMem a_device(a);
  const ck_tile::DeviceMem b_device(b);
  const ck_tile::DeviceMem c_device(c);

  const auto make_argument = [&](Gemm& gemm) {
    return gemm.MakeArgumentPointer(a_device.GetDeviceBuffer(), b_device.GetDeviceBuffer(),
                                    c_device.GetDeviceBuffer(), m, n, k, /*stride_a=*/k,
                                    /*stride_b=*/k, /*stride_c=*/n, {}, {}, {});
  };
  const auto run = [](Gemm& gemm, device::BaseArgument* argument, bool timed) {
    const ck_tile::DeviceMem workspace(gemm.GetWorkSpaceSize(argument));
    gemm.SetWorkSpacePointer(argument, workspace.GetDeviceBuffer());
    const float milliseconds = gemm.MakeInvokerPointer()->Run(argument, {nullptr, timed});
    HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
    return milliseconds;
  };

  std::string best_name;
  float best_milliseconds = std::numeric_limits<float>::infinity();
  for (const auto& gemm : Factory::GetInstances()) {
    const auto argument = make_argument(*gemm);
    std::cout << gemm->GetTypeString() << ": ";
    if (!gemm->IsSupportedArgument(argument.get())) {
      std::cout << gemm->WhyUnsupported(argument.get()) << '\n';
      continue;
    }
    const float milliseconds = run(*gemm, argument.get(), /*timed=*/true);
    std::cout << milliseconds << " ms\n";
    if (milliseconds < best_milliseconds) {
      best_milliseconds = milliseconds;
      best_name = gemm->GetTypeString();
    }
  }

  // A name is stable, so a real client would store it and skip the search next time.
  const auto best = Factory::FindInstance(best_name);
  if (best == nullptr) {
    std::cerr << "The library was built without f16 GEMMs.\n";
    return 1;
  }
  c_device.SetValue(half_t{std::numeric_limits<float>::quiet_NaN()});
  run(*best, make_argument(*best).get(), /*timed=*/false);
  c_device.FromDevice(c.data());

  ck_tile::HostTensor<half_t> expected(c.mDesc);
  ck_tile::reference_gemm<half_t, half_t, float, half_t>(a, b, expected);
  const bool correct = ck_tile::check_err(c, expected);
  std::cout << "Best: " << best_name << (correct ? ", correct\n" : ", WRONG\n");
  return correct ? 0 : 1;
}
