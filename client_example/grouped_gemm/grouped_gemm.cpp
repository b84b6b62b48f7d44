// Runs GEMMs of different sizes in one launch, and checks each of them.
#include <array>
#include <cstddef>
#include <iostream>
#include <string>
#include <vector>

#include "ck/library/tensor_operation_instance/gpu/grouped_gemm.hpp"
#include "ck_tile/host.hpp"

namespace device = ck::tensor_operation::device;
using ck::half_t;
using ck::tensor_layout::gemm::RowMajor;
using ck::tensor_operation::element_wise::PassThrough;

using GroupedGemm =
    device::DeviceGroupedGemm<RowMajor, RowMajor, ck::Tuple<>, RowMajor, half_t, half_t,
                              ck::Tuple<>, half_t, PassThrough, PassThrough, PassThrough>;

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }

  // M, N, K, and the strides of A, B and C.
  std::vector<device::GemmDesc> groups{
      {130, 64, 72, 72, 64, 64}, {1, 96, 40, 40, 96, 96}, {57, 33, 21, 21, 33, 33}};
  std::vector<ck_tile::DeviceMem> inputs;
  std::vector<ck_tile::DeviceMem> outputs;
  std::vector<ck_tile::HostTensor<half_t>> expected;
  std::vector<const void*> a_pointers;
  std::vector<const void*> b_pointers;
  std::vector<std::array<const void*, 0>> no_ds;
  std::vector<void*> c_pointers;
  for (const device::GemmDesc& group : groups) {
    ck_tile::HostTensor<half_t> a({group.M_, group.K_});
    ck_tile::HostTensor<half_t> b({group.K_, group.N_});
    ck_tile::HostTensor<half_t> c({group.M_, group.N_});
    ck_tile::FillUniformDistribution<half_t>{-1, 1, /*seed=*/1}(a);
    ck_tile::FillUniformDistribution<half_t>{-1, 1, /*seed=*/2}(b);
    a_pointers.push_back(inputs.emplace_back(a).GetDeviceBuffer());
    b_pointers.push_back(inputs.emplace_back(b).GetDeviceBuffer());
    c_pointers.push_back(outputs.emplace_back(c).GetDeviceBuffer());
    ck_tile::reference_gemm<half_t, half_t, float, half_t>(a, b, expected.emplace_back(c));
  }

  // The first instance of a list accepts every valid problem.
  const auto gemms = device::instance::DeviceOperationInstanceFactory<GroupedGemm>::GetInstances();
  GroupedGemm& gemm = *gemms.at(0);
  const auto argument =
      gemm.MakeArgumentPointer(a_pointers, b_pointers, no_ds, c_pointers, groups, {}, {}, {});
  gemm.MakeInvokerPointer()->Run(argument.get());

  bool correct = true;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    ck_tile::HostTensor<half_t> c(expected[i].mDesc);
    outputs[i].FromDevice(c.data());
    correct &= ck_tile::check_err(c, expected[i]);
  }
  std::cout << gemm.GetTypeString() << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
}
