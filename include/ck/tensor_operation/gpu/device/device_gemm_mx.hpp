// A GEMM of microscaled (MX) operands: 32 values along K share a power of two.
#pragma once

#include "ck/tensor_operation/gpu/device/detail/scaled_signature.hpp"

namespace ck::tensor_operation::device {

/// The scales are bytes with `shuffled_scale_lengths`, though their types here are `int32_t`. Those
/// of A are padded to a multiple of 32 rows. The strides of A and B count values.
template <class ALayout, class BLayout, class CLayout, class AType, class AScaleType, class BType,
          class BScaleType, class CType, index_t ScaleBlockSize, class AOp, class BOp, class COp>
struct DeviceGemmMX : detail::Interface {
  using Signature = detail::ScaledSignature<ALayout, BLayout, CLayout, AType, BType, CType>;
  template <class T>
  static constexpr bool kIsOperand = detail::kIsOneOf<T, f8_t, f8_ocp_t, f4x2_pk_t>;
  /// CK has no kernel for other layouts, and its clients shuffle their scales differently for them.
  static constexpr bool kIsAlongK = is_same_v<ALayout, tensor_layout::gemm::RowMajor> &&
                                    !is_same_v<BLayout, tensor_layout::gemm::RowMajor>;
  /// Both operands are dequantized to bf16.
  static constexpr detail::List kList{
      "scaled_gemm", DataType::bf16,
      Signature::kKnown && kIsAlongK && kIsOperand<AType> && kIsOperand<BType> &&
          ScaleBlockSize == 32 &&
          is_same_v<Tuple<AScaleType, BScaleType>, Tuple<std::int32_t, std::int32_t>> &&
          detail::kPassThrough<AOp, BOp, COp>};

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* a_scale, const void* b, const void* b_scale, void* c, index_t m,
      index_t n, index_t k, index_t stride_a, index_t stride_a_scale, index_t stride_b,
      index_t stride_b_scale, index_t stride_c, index_t k_batch, AOp /*a_op*/, BOp /*b_op*/,
      COp /*c_op*/) {
    const index_t blocks = k / ScaleBlockSize;
    detail::ScaledCall call =
        Signature::call(a, b, c, m, n, k, stride_a, stride_b, stride_c, k_batch);
    call.refuse(detail::why_not_multiple("K", k, 8 * ScaleBlockSize, "shuffled scales"));
    call.refuse(detail::why_not_multiple("N", n, 32, "shuffled scales"));
    if (stride_a_scale != blocks || stride_b_scale != blocks)
      call.refuse("shuffled scales are packed, so both of their strides must be K / 32");
    call.a_scale = make_packed(a_scale, DataType::e8m0, shuffled_scale_lengths(m, blocks));
    call.b_scale = make_packed(b_scale, DataType::e8m0, shuffled_scale_lengths(n, blocks));
    call.block_k = ScaleBlockSize;
    return call.argument(*this);
  }
};

}  // namespace ck::tensor_operation::device
