// The factories for the interfaces of `device_gemm_multiple_d.hpp`.
#pragma once

#include "ck/library/tensor_operation_instance/gpu/gemm.hpp"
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

/// C = A B + bias + D0, and the means of its rows and of their squares. The matrices of a batch
/// follow each other, and share the bias.
template <class S>
struct GemmMeans final : Adapter<DeviceGemmReduce<1, 2>> {
  using Adapter::Adapter;
  static auto instances() { return S::instances(false); }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, const void* bias, std::array<const void*, 1> ds, void* c,
      std::array<void*, 2> means, index_t m, index_t n, index_t k, index_t stride_a,
      index_t stride_b, index_t stride_c, std::array<index_t, 1> stride_ds, std::array<void*, 3>,
      std::array<void*, 1>, std::array<void*, 2>, std::array<void*, 2> divisions,
      index_t batch) override {
    GemmProblem problem = S::problem({a}, {b}, {bias, ds[0]}, c, m, n, k, {stride_a}, {stride_b},
                                     {0, stride_ds[0]}, stride_c, {});
    const auto stack = [batch](auto& matrix, MatrixKind kind) {
      const int slow = kind.layout == MatrixLayout::row_major ? 0 : 1;
      if (batch != 1)
        matrix = make_batch(matrix, batch, matrix.lengths[slow] * matrix.strides[slow]);
    };
    stack(problem.a[0], S::As::kKinds[0]);
    stack(problem.b[0], S::Bs::kKinds[0]);
    stack(problem.ds[0], S::Ds::kKinds[0]);
    stack(problem.ds[1], S::Ds::kKinds[1]);
    stack(problem.c, S::E::kKinds[0]);
    std::vector<std::int64_t> rows = problem.c.lengths;
    rows.back() = 1;
    problem.row_mean = make_packed(means[0], DataType::f32, rows);
    problem.row_mean_square = make_packed(means[1], DataType::f32, rows);
    const bool divides_by_n = std::all_of(divisions.begin(), divisions.end(), [&](const void* op) {
      return op == nullptr || static_cast<const element_wise::UnaryDivide*>(op)->divider_ == n;
    });
    return make_argument(std::move(problem), divides_by_n ? "" : "it only divides by N");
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

template <class A, class B, class C, class ALayout, class BLayout, class CLayout>
std::vector<DeviceGemmReducePtr<1, 2>> get_device_gemm_add_add_mean_squaremean_instances() {
  using Signature =
      detail::FusedSignature<ALayout, BLayout, Tuple<Row, CLayout>, CLayout, A, B, Tuple<C, C>, C,
                             PassThrough, PassThrough, element_wise::AddAdd>;
  return detail::Factory<DeviceGemmReduce<1, 2>, detail::GemmMeans<Signature>>::GetInstances();
}

}  // namespace instance
}  // namespace ck::tensor_operation::device
