// GEMMs of int4 weights with a scale for each block. B's strides count weights.
#pragma once

#include "ck/tensor_operation/gpu/device/detail/scaled_signature.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm.hpp"

namespace ck::tensor_operation::device {
namespace detail {

template <class S, class A, class Scale, index_t BlockN, index_t BlockK, class... Ops>
struct WeightScaled : Interface {
  static constexpr List kList{"scaled_gemm", kStoredType<A>,
                              S::kHasInt4Weights && kIsWideFloat<Scale> && kPassThrough<Ops...>};

  /// As in `DeviceGemmV2`: the client uploads B as it is.
  virtual bool GetPermuteB() { return false; }
  virtual index_t GetKPerBlock() { return 1; }

 protected:
  /// The scales are column-major, as B is.
  template <class... Operands>
  static ScaledCall scaled(const void* scales, index_t stride, Operands... operands) {
    ScaledCall call = S::call(operands...);
    call.block_n = BlockN;
    call.block_k = BlockK;
    call.b_scale = make_matrix(
        scales, kStoredType<Scale>, ck_tile::ceil_div(call.a.lengths[1], BlockK),
        ck_tile::ceil_div(call.c.lengths[1], BlockN), MatrixLayout::column_major, stride);
    return call;
  }
};

}  // namespace detail

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class BScaleType,
          class CType, index_t ScaleBlockN, index_t ScaleBlockK, class AOp, class BOp, class COp>
struct DeviceGemmV2BScale
    : detail::WeightScaled<detail::ScaledSignature<ALayout, BLayout, CLayout, AType, BType, CType>,
                           AType, BScaleType, ScaleBlockN, ScaleBlockK, AOp, BOp, COp> {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, void* c, index_t m, index_t n, index_t k, index_t stride_a,
      index_t stride_b, index_t stride_c, index_t stride_scale, const void* b_scale,
      index_t k_split, AOp /*a_op*/, BOp /*b_op*/, COp /*c_op*/) {
    return this
        ->scaled(b_scale, stride_scale, a, b, c, m, n, k, stride_a, stride_b, stride_c, k_split)
        .argument(*this);
  }
};

template <class ALayout, class BLayout, class CLayout, class AType, class BType, class BScaleType,
          class CType, index_t ScaleBlockN, index_t ScaleBlockK, class AOp, class BOp, class COp>
struct DeviceBatchedGemmV2BScale
    : detail::WeightScaled<detail::ScaledSignature<ALayout, BLayout, CLayout, AType, BType, CType>,
                           AType, BScaleType, ScaleBlockN, ScaleBlockK, AOp, BOp, COp> {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, void* c, index_t m, index_t n, index_t k, index_t stride_a,
      index_t stride_b, index_t stride_c, index_t stride_scale, index_t batch_stride_a,
      index_t batch_stride_b, index_t batch_stride_c, index_t batch_stride_scale,
      const void* b_scale, index_t batch, index_t k_batch, AOp /*a_op*/, BOp /*b_op*/,
      COp /*c_op*/) {
    detail::ScaledCall call = this->scaled(b_scale, stride_scale, a, b, c, m, n, k, stride_a,
                                           stride_b, stride_c, k_batch);
    call.a = make_batch(call.a, batch, batch_stride_a);
    call.b = make_batch(call.b, batch,
                        call.in_objects<BType>("the batch stride of B", batch_stride_b, batch));
    call.c = make_batch(call.c, batch, batch_stride_c);
    if (call.b_scale) call.b_scale = make_batch(*call.b_scale, batch, batch_stride_scale);
    return call.argument(*this);
  }
};

}  // namespace ck::tensor_operation::device
