// The factories for the interfaces of `device_gemm_multiple_d.hpp`.
#pragma once

#include "ck/library/tensor_operation_instance/gpu/gemm_reduce.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm_multiple_d.hpp"

namespace ck::tensor_operation::device {
namespace detail {

template <class Operation, class S = SignatureOf<Operation>>
struct GemmMultipleD final : Adapter<Operation> {
  using Adapter<Operation>::Adapter;
  static auto instances() { return S::instances(false); }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, typename S::Ds::Pointers ds, void* e, index_t m, index_t n,
      index_t k, index_t stride_a, index_t stride_b, typename S::Ds::Strides stride_ds,
      index_t stride_e, typename S::AOp, typename S::BOp, typename S::CDEOp op) override {
    return this->make_argument(
        S::problem({a}, {b}, ds, e, m, n, k, {stride_a}, {stride_b}, stride_ds, stride_e, op));
  }
};

template <class Operation, class... KBatch>
struct BatchedGemmMultiD final : Adapter<Operation> {
  using S = SignatureOf<Operation>;
  using Adapter<Operation>::Adapter;
  static auto instances() { return S::instances(false); }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, const typename S::Ds::Pointers& ds, void* e, index_t m,
      index_t n, index_t k, index_t batch, index_t stride_a, index_t stride_b,
      const typename S::Ds::Strides& stride_ds, index_t stride_e, index_t batch_stride_a,
      index_t batch_stride_b, const typename S::Ds::Strides& batch_stride_ds,
      index_t batch_stride_e, typename S::AOp, typename S::BOp, typename S::CDEOp op,
      KBatch... k_batch) override {
    GemmProblem problem =
        S::problem({a}, {b}, ds, e, m, n, k, {stride_a}, {stride_b}, stride_ds, stride_e, op);
    problem.a[0] = make_batch(problem.a[0], batch, batch_stride_a);
    problem.b[0] = make_batch(problem.b[0], batch, batch_stride_b);
    problem.c = make_batch(problem.c, batch, batch_stride_e);
    for (std::size_t i = 0; i < problem.ds.size(); ++i) {
      problem.ds[i] = make_batch(problem.ds[i], batch, batch_stride_ds[i]);
    }
    problem.hints.split_k = (0 + ... + k_batch);
    return this->make_argument(std::move(problem));
  }
};

template <class Operation, class S = SignatureOf<Operation>>
struct GemmMultipleABD final : Adapter<Operation> {
  using Adapter<Operation>::Adapter;
  static auto instances() { return S::instances(false); }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      typename S::As::Pointers as, typename S::Bs::Pointers bs, typename S::Ds::Pointers ds,
      void* e, index_t m, index_t n, index_t k, typename S::As::Strides stride_as,
      typename S::Bs::Strides stride_bs, typename S::Ds::Strides stride_ds, index_t stride_e,
      typename S::AOp, typename S::BOp, typename S::CDEOp op) override {
    return this->make_argument(
        S::problem(as, bs, ds, e, m, n, k, stride_as, stride_bs, stride_ds, stride_e, op));
  }
};

/// E is written where H will be, so it needs no workspace.
template <class Operation, class S, class Gamma, class Beta>
struct GemmLayernorm final : Adapter<Operation> {
  using Adapter<Operation>::Adapter;
  static auto instances() { return S::instances(false, true); }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, typename S::Ds::Pointers ds, const void* gamma,
      const void* beta, void* h, index_t m, index_t n, index_t k, index_t stride_a,
      index_t stride_b, typename S::Ds::Strides stride_ds, index_t stride_h, double epsilon,
      typename S::AOp, typename S::BOp, typename S::CDEOp op, PassThrough) override {
    GemmProblem problem =
        S::problem({a}, {b}, ds, h, m, n, k, {stride_a}, {stride_b}, stride_ds, stride_h, op);
    problem.norm = RowNorm{make_packed(gamma, data_type_v<Gamma>, {1, n}),
                           make_packed(beta, data_type_v<Beta>, {1, n}), epsilon};
    return this->make_argument(std::move(problem));
  }
};

}  // namespace detail

namespace instance {

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmMultipleD<T...>>
    : detail::Factory<DeviceGemmMultipleD<T...>, detail::GemmMultipleD<DeviceGemmMultipleD<T...>>> {
};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmMultipleDSplitK<T...>>
    : detail::Factory<DeviceGemmMultipleDSplitK<T...>,
                      detail::GemmMultipleDSplitK<DeviceGemmMultipleDSplitK<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceBatchedGemmMultiD<T...>>
    : detail::Factory<DeviceBatchedGemmMultiD<T...>,
                      detail::BatchedGemmMultiD<DeviceBatchedGemmMultiD<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceBatchedGemmV2MultiD<T...>>
    : detail::Factory<DeviceBatchedGemmV2MultiD<T...>,
                      detail::BatchedGemmMultiD<DeviceBatchedGemmV2MultiD<T...>, index_t>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmMultipleDSplitKBPreShuffle<T...>>
    : detail::Factory<DeviceGemmMultipleDSplitKBPreShuffle<T...>,
                      detail::GemmMultipleDSplitK<DeviceGemmMultipleDSplitKBPreShuffle<T...>>> {};

template <class... T>
struct DeviceOperationInstanceFactory<DeviceGemmMultipleABD<T...>>
    : detail::Factory<DeviceGemmMultipleABD<T...>,
                      detail::GemmMultipleABD<DeviceGemmMultipleABD<T...>>> {};

#define CK_LAYERNORM                                                                               \
  DeviceGemmMultipleDLayernorm<ALayout, BLayout, DsLayout, HLayout, A, B, Ds, Gamma, Beta, H, AOp, \
                               BOp, CDEOp, PassThrough>
template <class ALayout, class BLayout, class DsLayout, class HLayout, class A, class B, class Ds,
          class Gamma, class Beta, class H, class AOp, class BOp, class CDEOp>
struct DeviceOperationInstanceFactory<CK_LAYERNORM>
    : detail::Factory<CK_LAYERNORM, detail::GemmLayernorm<
                                        CK_LAYERNORM,
                                        detail::FusedSignature<ALayout, BLayout, DsLayout, HLayout,
                                                               A, B, Ds, H, AOp, BOp, CDEOp>,
                                        Gamma, Beta>> {};
#undef CK_LAYERNORM

}  // namespace instance
}  // namespace ck::tensor_operation::device
