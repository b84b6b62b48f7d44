// The lists of `DeviceGemmReduce`, which has no factory.
#pragma once

#include "ck/library/tensor_operation_instance/gpu/gemm.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm_multiple_d.hpp"

namespace ck::tensor_operation::device {
namespace detail {

/// C = A B, plus a bias and D0 if `NumD` is 1, and the means of its rows and of their squares. The
/// matrices of a batch follow each other, and share the bias.
template <class S, index_t NumD, bool Divides = true>
struct GemmMeans final : Adapter<DeviceGemmReduce<NumD, 2>> {
  using Adapter<DeviceGemmReduce<NumD, 2>>::Adapter;
  static auto instances() { return S::instances(false, true); }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, [[maybe_unused]] const void* bias,
      std::array<const void*, NumD> ds, void* c, std::array<void*, 2> means, index_t m, index_t n,
      index_t k, index_t stride_a, index_t stride_b, index_t stride_c,
      std::array<index_t, NumD> stride_ds, std::array<void*, 3>, std::array<void*, NumD>,
      std::array<void*, 2>, std::array<void*, 2> divisions, index_t batch) override {
    typename S::Ds::Pointers addends{};
    typename S::Ds::Strides addend_strides{};
    if constexpr (NumD == 1) {
      addends = {bias, ds[0]};
      addend_strides = {0, stride_ds[0]};
    }
    GemmProblem problem = S::problem({a}, {b}, addends, c, m, n, k, {stride_a}, {stride_b},
                                     addend_strides, stride_c, {});
    const auto stack = [batch](auto& matrix, MatrixKind kind) {
      const int slow = kind.layout == MatrixLayout::row_major ? 0 : 1;
      if (batch != 1)
        matrix = make_batch(matrix, batch, matrix.lengths[slow] * matrix.strides[slow]);
    };
    stack(problem.a[0], S::As::kKinds[0]);
    stack(problem.b[0], S::Bs::kKinds[0]);
    for (std::size_t i = 0; i < problem.ds.size(); ++i) stack(problem.ds[i], S::Ds::kKinds[i]);
    stack(problem.c, S::E::kKinds[0]);
    std::vector<std::int64_t> rows = problem.c.lengths;
    rows.back() = 1;
    problem.row_mean = make_packed(means[0], DataType::f32, rows);
    problem.row_mean_square = make_packed(means[1], DataType::f32, rows);
    problem.sums_rows = !Divides;
    const auto divides_by_other = [&](const void* op) {
      return op != nullptr && static_cast<const element_wise::UnaryDivide*>(op)->divider_ != n;
    };
    const bool is_refused =
        Divides && std::any_of(divisions.begin(), divisions.end(), divides_by_other);
    return this->make_argument(std::move(problem), is_refused ? "it only divides by N" : "");
  }
};

}  // namespace detail

namespace instance {

template <class A, class B, class C, class ALayout, class BLayout, class CLayout>
std::vector<DeviceGemmReducePtr<1, 2>> get_device_gemm_add_add_mean_squaremean_instances() {
  using Signature =
      detail::FusedSignature<ALayout, BLayout, Tuple<Row, CLayout>, CLayout, A, B, Tuple<C, C>, C,
                             PassThrough, PassThrough, element_wise::AddAdd>;
  return detail::Factory<DeviceGemmReduce<1, 2>, detail::GemmMeans<Signature, 1>>::GetInstances();
}

// CK's clients declare these themselves, so the library exports them. Each appends the list for f16
// and one pair of layouts.
using AddGemmMeans = void(std::vector<DeviceGemmReducePtr<0, 2>>& operators);
using AddBiasedGemmMeans = void(std::vector<DeviceGemmReducePtr<1, 2>>& operators);
CK_API AddGemmMeans add_device_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_mk_kn_mn_instances;
CK_API AddGemmMeans add_device_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_mk_nk_mn_instances;
CK_API AddGemmMeans add_device_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_km_kn_mn_instances;
CK_API AddGemmMeans add_device_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_km_nk_mn_instances;

// These give sums in place of means.
CK_API AddGemmMeans
    add_device_batched_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_gmk_gkn_gmn_instances;
CK_API AddGemmMeans
    add_device_batched_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_gmk_gnk_gmn_instances;
CK_API AddGemmMeans
    add_device_batched_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_gkm_gkn_gmn_instances;
CK_API AddGemmMeans
    add_device_batched_gemm_reduce_xdl_cshuffle_f16_f16_f16_f32_f32_gkm_gnk_gmn_instances;

CK_API AddBiasedGemmMeans
    add_device_gemm_bias_add_mean_squaremean_xdl_cshuffle_f16_f16_f16_f16_f16_f32_f32_mk_kn_mn_instances;
CK_API AddBiasedGemmMeans
    add_device_gemm_bias_add_mean_squaremean_xdl_cshuffle_f16_f16_f16_f16_f16_f32_f32_mk_nk_mn_instances;
CK_API AddBiasedGemmMeans
    add_device_gemm_bias_add_mean_squaremean_xdl_cshuffle_f16_f16_f16_f16_f16_f32_f32_km_kn_mn_instances;
CK_API AddBiasedGemmMeans
    add_device_gemm_bias_add_mean_squaremean_xdl_cshuffle_f16_f16_f16_f16_f16_f32_f32_km_nk_mn_instances;

}  // namespace instance
}  // namespace ck::tensor_operation::device
