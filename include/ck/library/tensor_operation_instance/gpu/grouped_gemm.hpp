// The factories for the interfaces of `device_grouped_gemm.hpp`.
#pragma once

#include <cstddef>
#include <variant>

#include "ck/gemm.hpp"
#include "ck/library/tensor_operation_instance/device_operation_instance_factory.hpp"
#include "ck/tensor_operation/gpu/device/detail/adapter.hpp"
#include "ck/tensor_operation/gpu/device/detail/gemm_types.hpp"
#include "ck/tensor_operation/gpu/device/device_grouped_gemm.hpp"

namespace ck::tensor_operation::device {
namespace detail {

template <class Operation>
struct GroupedGemm final : Adapter<Operation> {
  using Adapter<Operation>::Adapter;

  static std::vector<const Instance*> instances() {
    if (!kGemmTypes<Operation>.known) return {};
    return grouped_gemm_instances(kGemmTypes<Operation>.kind);
  }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(std::vector<const void*>& a,
                                                    std::vector<const void*>& b,
                                                    std::vector<std::array<const void*, 0>>&,
                                                    std::vector<void*>& e,
                                                    std::vector<GemmDesc>& groups, PassThrough,
                                                    PassThrough, PassThrough) override {
    GroupedGemmProblem problem;
    if (a.size() != groups.size() || b.size() != groups.size() || e.size() != groups.size()) {
      return this->make_argument(problem, "A, B and E need one pointer for each descriptor");
    }
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const GemmDesc& group = groups[i];
      problem.groups.push_back(kGemmTypes<Operation>.problem(a[i], b[i], e[i], group.M_, group.N_,
                                                             group.K_, group.stride_A_,
                                                             group.stride_B_, group.stride_C_));
    }
    return this->make_argument(std::move(problem));
  }

  void SetKBatchSize(BaseArgument* argument, index_t k_batch) const override {
    for (GemmProblem& group : std::get<GroupedGemmProblem>(this->own(argument).problem).groups) {
      group.hints.split_k = k_batch;
    }
  }
};

/// Whether kernels can read an array of `Theirs` as one of `GemmGroup`.
template <class Theirs>
inline constexpr bool kIsGemmGroup =
    sizeof(Theirs) == sizeof(GemmGroup) && offsetof(Theirs, p_a_grid) == offsetof(GemmGroup, a) &&
    offsetof(Theirs, p_b_grid) == offsetof(GemmGroup, b) &&
    offsetof(Theirs, p_e_grid) == offsetof(GemmGroup, c) &&
    offsetof(Theirs, M) == offsetof(GemmGroup, m) &&
    offsetof(Theirs, N) == offsetof(GemmGroup, n) &&
    offsetof(Theirs, K) == offsetof(GemmGroup, k) &&
    offsetof(Theirs, StrideA) == offsetof(GemmGroup, stride_a) &&
    offsetof(Theirs, StrideB) == offsetof(GemmGroup, stride_b) &&
    offsetof(Theirs, StrideE) == offsetof(GemmGroup, stride_c);
static_assert(kIsGemmGroup<GroupedGemmKernelArgument<0>>);
static_assert(kIsGemmGroup<GroupedGemmTileLoopKernelArguments<0>>);

/// `Table` is the pointer type that `Operation::SetDeviceKernelArgs` takes.
template <class Operation, class Table>
struct IndirectGemm : Adapter<Operation> {
  using Adapter<Operation>::Adapter;

  static std::vector<const Instance*> instances() {
    if (!kGemmTypes<Operation>.known || kGemmTypes<Operation>.c_layout != MatrixLayout::row_major)
      return {};
    return grouped_gemm_instances(kGemmTypes<Operation>.kind);
  }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(std::vector<const void*>&,
                                                    std::vector<const void*>&,
                                                    std::vector<std::array<const void*, 0>>&,
                                                    std::vector<void*>&,
                                                    std::vector<GemmDesc>& groups, PassThrough,
                                                    PassThrough, PassThrough) override {
    IndirectGemmProblem problem;
    problem.kind = kGemmTypes<Operation>.kind;
    problem.group_count = static_cast<std::int64_t>(groups.size());
    const bool negative = std::any_of(groups.begin(), groups.end(), [](const GemmDesc& group) {
      return group.M_ < 0 || group.N_ < 0 || group.K_ < 0;
    });
    return this->make_argument(problem, negative ? "a descriptor has a negative size" : "");
  }

  std::size_t GetDeviceKernelArgSize(const BaseArgument* argument) const override {
    return std::get<IndirectGemmProblem>(this->own(argument).problem).group_count *
           sizeof(GemmGroup);
  }

  void SetDeviceKernelArgs(BaseArgument* argument, Table groups) const override {
    std::get<IndirectGemmProblem>(this->own(argument).problem).groups =
        static_cast<const GemmGroup*>(groups);
  }
};

template <class Operation>
struct GroupedGemmFixedNK final : IndirectGemm<Operation, const void*> {
  using IndirectGemm<Operation, const void*>::IndirectGemm;

  /// A hint that goes unused: the host does not know the groups that it would split.
  void SetKBatch(BaseArgument* argument, index_t /*k_batch*/) const override {
    this->own(argument);
  }
};

}  // namespace detail

namespace instance {

// Clients cast the operators of this list to `DeviceGroupedGemmSplitK`.
template <class... T>
struct DeviceOperationInstanceFactory<DeviceGroupedGemm<T...>>
    : detail::Factory<DeviceGroupedGemm<T...>, detail::GroupedGemm<DeviceGroupedGemmSplitK<T...>>> {
};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGroupedGemmSplitK<T...>>
    : detail::Factory<DeviceGroupedGemmSplitK<T...>,
                      detail::GroupedGemm<DeviceGroupedGemmSplitK<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGroupedGemmFixedNK<T...>>
    : detail::Factory<DeviceGroupedGemmFixedNK<T...>,
                      detail::GroupedGemmFixedNK<DeviceGroupedGemmFixedNK<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGroupedGemmTileLoop<T...>>
    : detail::Factory<DeviceGroupedGemmTileLoop<T...>,
                      detail::IndirectGemm<DeviceGroupedGemmTileLoop<T...>, void*>> {};

}  // namespace instance
}  // namespace ck::tensor_operation::device
