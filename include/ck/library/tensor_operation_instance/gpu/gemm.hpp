// The factories for the interfaces of `device_gemm.hpp`.
#pragma once

#include "ck/gemm.hpp"
#include "ck/library/tensor_operation_instance/device_operation_instance_factory.hpp"
#include "ck/tensor_operation/gpu/device/detail/adapter.hpp"
#include "ck/tensor_operation/gpu/device/detail/fused_signature.hpp"
#include "ck/tensor_operation/gpu/device/detail/scaled_signature.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm.hpp"

namespace ck::tensor_operation::device {
namespace detail {

template <class Operation>
struct GemmAdapter : Adapter<Operation> {
  using Adapter<Operation>::Adapter;

  static std::vector<const Instance*> instances() {
    if (!kGemmTypes<Operation>.known) return {};
    return instances_with(kBPacking<Operation>, kGemmTypes<Operation>.kind, gemm_instances);
  }
};

template <class Operation>
struct Gemm final : GemmAdapter<Operation> {
  using GemmAdapter<Operation>::GemmAdapter;
  /// The interface cannot name one, but a factory such as `add_gemm_tf32_tn_64x64` does.
  std::optional<DataType> compute_type;

  std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                    index_t m, index_t n, index_t k,
                                                    index_t stride_a, index_t stride_b,
                                                    index_t stride_c, PassThrough, PassThrough,
                                                    PassThrough) override {
    GemmProblem problem =
        kGemmTypes<Operation>.problem(a, b, c, m, n, k, stride_a, stride_b, stride_c);
    problem.compute_type = compute_type;
    return this->make_argument(std::move(problem));
  }
};

template <class Operation>
struct GemmSplitK final : GemmAdapter<Operation> {
  using GemmAdapter<Operation>::GemmAdapter;
  std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                    index_t m, index_t n, index_t k,
                                                    index_t stride_a, index_t stride_b,
                                                    index_t stride_c, PassThrough, PassThrough,
                                                    PassThrough, index_t k_batch) override {
    GemmProblem problem =
        kGemmTypes<Operation>.problem(a, b, c, m, n, k, stride_a, stride_b, stride_c);
    problem.hints.split_k = k_batch;
    return this->make_argument(std::move(problem));
  }
};

template <class Operation>
struct GemmV2 final : GemmAdapter<Operation> {
  using GemmAdapter<Operation>::GemmAdapter;
  index_t GetKPerBlock() override { return std::max(this->traits().tile_k, 1); }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                    index_t m, index_t n, index_t k,
                                                    index_t stride_a, index_t stride_b,
                                                    index_t stride_c, index_t k_split, PassThrough,
                                                    PassThrough, PassThrough) override {
    GemmProblem problem =
        kGemmTypes<Operation>.problem(a, b, c, m, n, k, stride_a, stride_b, stride_c);
    problem.hints.split_k = k_split;
    return argument_with_packing(*this, std::move(problem));
  }
};

/// A scaled GEMM without scales. B's stride counts weights.
template <class Operation, class S, class A>
struct Int4GemmV2 final : Adapter<Operation> {
  using Adapter<Operation>::Adapter;

  static std::vector<const Instance*> instances() {
    if (!S::kHasInt4Weights) return {};
    return instances_for("scaled_gemm", kStoredType<A>);
  }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                    index_t m, index_t n, index_t k,
                                                    index_t stride_a, index_t stride_b,
                                                    index_t stride_c, index_t k_split, PassThrough,
                                                    PassThrough, PassThrough) override {
    return S::call(a, b, c, m, n, k, stride_a, stride_b, stride_c, k_split).argument(*this);
  }
};

template <class Operation, class S = SignatureOf<Operation>>
struct GemmMultipleDSplitK final : Adapter<Operation> {
  using Adapter<Operation>::Adapter;
  static auto instances() { return S::instances(false, S::kFused, kBPacking<Operation>); }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, typename S::Ds::Pointers ds, void* e, index_t m, index_t n,
      index_t k, index_t stride_a, index_t stride_b, typename S::Ds::Strides stride_ds,
      index_t stride_e, index_t k_split, typename S::AOp, typename S::BOp,
      typename S::CDEOp op) override {
    GemmProblem problem =
        S::problem({a}, {b}, ds, e, m, n, k, {stride_a}, {stride_b}, stride_ds, stride_e, op);
    problem.hints.split_k = k_split;
    return argument_with_packing(*this, std::move(problem));
  }
};

template <class Operation>
struct GemmStreamK final : GemmAdapter<Operation> {
  using GemmAdapter<Operation>::GemmAdapter;
  std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                    index_t m, index_t n, index_t k,
                                                    index_t stride_a, index_t stride_b,
                                                    index_t stride_c, PassThrough, PassThrough,
                                                    PassThrough, index_t stream_k_blocks) override {
    GemmProblem problem =
        kGemmTypes<Operation>.problem(a, b, c, m, n, k, stride_a, stride_b, stride_c);
    problem.hints.stream_k = 1;
    problem.hints.stream_k_blocks = stream_k_blocks;
    return this->make_argument(std::move(problem));
  }
};

template <class Operation>
struct GemmStreamKV2 final : GemmAdapter<Operation> {
  using GemmAdapter<Operation>::GemmAdapter;
  std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                    index_t m, index_t n, index_t k,
                                                    index_t stride_a, index_t stride_b,
                                                    index_t stride_c, index_t stream_k,
                                                    index_t grid_size, PassThrough, PassThrough,
                                                    PassThrough) override {
    GemmProblem problem =
        kGemmTypes<Operation>.problem(a, b, c, m, n, k, stride_a, stride_b, stride_c);
    problem.hints.stream_k = stream_k;
    problem.hints.stream_k_blocks = grid_size;
    return this->make_argument(std::move(problem));
  }
};

template <class Operation>
struct BatchedGemm final : GemmAdapter<Operation> {
  using GemmAdapter<Operation>::GemmAdapter;
  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, void* c, index_t m, index_t n, index_t k, index_t stride_a,
      index_t stride_b, index_t stride_c, index_t batch_stride_a, index_t batch_stride_b,
      index_t batch_stride_c, index_t batch, PassThrough, PassThrough, PassThrough) override {
    GemmProblem problem =
        kGemmTypes<Operation>.problem(a, b, c, m, n, k, stride_a, stride_b, stride_c);
    problem.a[0] = make_batch(problem.a[0], batch, batch_stride_a);
    problem.b[0] = make_batch(problem.b[0], batch, batch_stride_b);
    problem.c = make_batch(problem.c, batch, batch_stride_c);
    return this->make_argument(std::move(problem));
  }
};

/// `instance` behind `DeviceGemm`, for the `add_gemm_*` factories.
template <class ALayout, class BLayout, class A, class B, class C,
          class Operation = DeviceGemm<ALayout, BLayout, tensor_layout::gemm::RowMajor, A, B, C,
                                       PassThrough, PassThrough, PassThrough>>
std::unique_ptr<Operation> make_device_gemm(const Instance& instance, DataType compute_type) {
  auto gemm = std::make_unique<Gemm<Operation>>(instance);
  gemm->compute_type = compute_type;
  return gemm;
}

}  // namespace detail

namespace instance {

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemm<T...>>
    : detail::Factory<DeviceGemm<T...>, detail::Gemm<DeviceGemm<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmSplitK<T...>>
    : detail::Factory<DeviceGemmSplitK<T...>, detail::GemmSplitK<DeviceGemmSplitK<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmV2<T...>>
    : detail::Factory<DeviceGemmV2<T...>, detail::GemmV2<DeviceGemmV2<T...>>> {};

template <class ALayout, class BLayout, class CLayout, class A, class C, class... Ops>
struct DeviceOperationInstanceFactory<
    DeviceGemmV2<ALayout, BLayout, CLayout, A, pk_i4_t, C, Ops...>>
    : detail::Factory<DeviceGemmV2<ALayout, BLayout, CLayout, A, pk_i4_t, C, Ops...>,
                      detail::Int4GemmV2<
                          DeviceGemmV2<ALayout, BLayout, CLayout, A, pk_i4_t, C, Ops...>,
                          detail::ScaledSignature<ALayout, BLayout, CLayout, A, pk_i4_t, C>, A>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmV2BPreshuffle<T...>>
    : detail::Factory<DeviceGemmV2BPreshuffle<T...>,
                      detail::GemmV2<DeviceGemmV2BPreshuffle<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmV2R1<T...>>
    : detail::Factory<DeviceGemmV2R1<T...>, detail::GemmMultipleDSplitK<DeviceGemmV2R1<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmStreamK<T...>>
    : detail::Factory<DeviceGemmStreamK<T...>, detail::GemmStreamK<DeviceGemmStreamK<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemm_Streamk_V2<T...>>
    : detail::Factory<DeviceGemm_Streamk_V2<T...>,
                      detail::GemmStreamKV2<DeviceGemm_Streamk_V2<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceBatchedGemm<T...>>
    : detail::Factory<DeviceBatchedGemm<T...>, detail::BatchedGemm<DeviceBatchedGemm<T...>>> {};

}  // namespace instance
}  // namespace ck::tensor_operation::device
