// Attention: C = softmax(acc0_op(A B0', bias)) B1. Strides express any permutation.
#pragma once

#include <utility>

#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"
#include "ck/tensor_operation/gpu/device/masking_specialization.hpp"

namespace ck::tensor_operation::device {
namespace detail {

/// Whether a kernel computes `Op` of a score and these biases, for queries of type `T`.
template <class T, class Biases, class Op>
constexpr bool has_score_step() {
  if (std::is_same_v<Op, element_wise::ScaleAdd>)
    return std::is_same_v<Biases, Tuple<T>> || std::is_same_v<Biases, Tuple<float>>;
  return Biases::Size() == 0 && (kPassThrough<Op> || std::is_same_v<Op, element_wise::Scale>);
}

}  // namespace detail

/// A is [Gs, M, K], B0 [Gs, N, K], B1 [Gs, O, N], C [Gs, M, O] and the bias [Gs, M, N]. The Gs are
/// the batch and the heads, or the heads alone.
template <index_t NumDimG, index_t NumDimM, index_t NumDimN, index_t NumDimK, index_t NumDimO,
          class A, class B0, class B1, class C, class Acc0Biases, class Acc1Biases, class AOp,
          class B0Op, class Acc0Op, class B1Op, class COp, MaskingSpecialization Masking>
struct DeviceBatchedGemmSoftmaxGemmPermute : detail::Interface {
  static constexpr index_t NumAcc0Bias = Acc0Biases::Size();
  static constexpr index_t NumAcc1Bias = Acc1Biases::Size();
  static constexpr detail::List kList{
      "fmha_fwd", data_type_v<A>,
      (NumDimG == 1 || NumDimG == 2) && NumDimM == 1 && NumDimN == 1 && NumDimK == 1 &&
          NumDimO == 1 && std::is_same_v<Tuple<B0, B1, C>, Tuple<A, A, A>> && NumAcc1Bias == 0 &&
          detail::kPassThrough<AOp, B0Op, B1Op, COp> &&
          detail::has_score_step<A, Acc0Biases, Acc0Op>()};
  using Sizes = detail::Sizes;

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b0, const void* b1, void* c,
      const std::array<void*, NumAcc0Bias>& acc0_biases,
      const std::array<void*, NumAcc1Bias>& /*acc1_biases*/, const Sizes& a_lengths,
      const Sizes& a_strides, const Sizes& b0_lengths, const Sizes& b0_strides,
      const Sizes& b1_lengths, const Sizes& b1_strides, const Sizes& c_lengths,
      const Sizes& c_strides, const std::array<Sizes, NumAcc0Bias>& acc0_lengths,
      const std::array<Sizes, NumAcc0Bias>& acc0_strides,
      const std::array<Sizes, NumAcc1Bias>& /*acc1_lengths*/,
      const std::array<Sizes, NumAcc1Bias>& /*acc1_strides*/, AOp /*a_op*/, B0Op /*b0_op*/,
      [[maybe_unused]] Acc0Op acc0_op, B1Op /*b1_op*/, COp /*c_op*/) {
    AttentionProblem p;
    p.query = batched<A>(a, a_lengths, a_strides);
    p.key = batched<B0>(b0, b0_lengths, b0_strides);
    p.value = batched<B1>(b1, transposed(b1_lengths), transposed(b1_strides));
    p.out = batched<C>(c, c_lengths, c_strides);
    if constexpr (NumAcc0Bias > 0) {
      p.bias = batched<tuple_element_t<0, Acc0Biases>, const void>(acc0_biases[0], acc0_lengths[0],
                                                                   acc0_strides[0]);
    }
    p.scale = 1;
    if constexpr (kList.exists && !detail::kPassThrough<Acc0Op>) p.scale = acc0_op.scale_;
    if (Masking == MaskingSpecialization::MaskOutUpperTriangle) p.mask.right = 0;
    constexpr index_t kRank = NumDimG + 2;
    return detail::with_defect(MakeProblemArgument(p),
                               detail::why_miscounted({{"lengths of A", a_lengths, kRank},
                                                       {"lengths of B0", b0_lengths, kRank},
                                                       {"lengths of B1", b1_lengths, kRank},
                                                       {"lengths of C", c_lengths, kRank}}));
  }

 private:
  template <class T, class Pointee>
  static BasicTensor<Pointee> batched(Pointee* data, const Sizes& lengths, const Sizes& strides) {
    const BasicTensor<Pointee> tensor = detail::tensor_of<T>(data, lengths, strides);
    return NumDimG == 1 ? make_batch(tensor, 1, 0) : tensor;
  }

  static Sizes transposed(Sizes sizes) {
    if (sizes.size() >= 2) std::swap(sizes[sizes.size() - 2], sizes.back());
    return sizes;
  }
};

}  // namespace ck::tensor_operation::device
