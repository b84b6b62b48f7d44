// GEMMs with a scale for each block of A and of B.
#pragma once

#include "ck/tensor_operation/gpu/device/detail/scaled_signature.hpp"

namespace ck::tensor_operation::device {
namespace detail {

struct StridedBlocks : Interface {
  /// A hint that goes unused: a GEMM of two 8-bit operands has no split-K.
  virtual void SetKBatch(BaseArgument* /*argument*/, int /*k_batch*/) const {}
};

struct PreshuffledBlocks : Preshuffled<Interface> {
  /// The values along K that stay together: 16 bytes of an 8-bit B.
  virtual int GetPreShuffleKPackGroup() { return 16; }
};

/// Each array of scales is packed in the layout of its operand, except that A's have M
/// fastest beside a preshuffled B. No instance has Ds. `KBatch` is nothing, or that hint's type.
template <class Base, class ALayout, class BLayout, class ELayout, class A, class B, class E,
          class Scales, class Ds, index_t BlockM, index_t BlockN, index_t BlockK, class AOp,
          class BOp, class CDEOp, class... KBatch>
struct BlockScaled : Base {
  static constexpr index_t NumDTensor = Ds::Size();
  static constexpr bool kPreshuffled = detail::kBPacking<Base> == Packing::preshuffled;
  using Signature =
      ScaledSignature<ALayout, std::conditional_t<kPreshuffled, tensor_layout::gemm::MFMA, BLayout>,
                      ELayout, A, B, E>;
  static constexpr List kList{"scaled_gemm", kStoredType<A>,
                              Signature::kKnown && NumDTensor == 0 &&
                                  kPassThrough<AOp, BOp, CDEOp> &&
                                  is_same_v<Scales, Tuple<float, float>>};

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, std::array<const void*, NumDTensor> /*ds*/, void* e, index_t m,
      index_t n, index_t k, index_t stride_a, index_t stride_b,
      std::array<index_t, NumDTensor> /*stride_ds*/, index_t stride_e, const void* a_scale,
      const void* b_scale, AOp /*a_op*/, BOp /*b_op*/, CDEOp /*cde_op*/, KBatch... /*k_batch*/) {
    using ck_tile::ceil_div;
    const auto scales = [](const void* data, std::int64_t height, std::int64_t width, bool by_row) {
      return by_row ? make_packed(data, DataType::f32, {height, width})
                    : make_matrix(data, DataType::f32, height, width, MatrixLayout::column_major,
                                  height);
    };
    using Row = tensor_layout::gemm::RowMajor;
    const std::int64_t rows = ceil_div(std::int64_t{m}, BlockM);
    const std::int64_t columns = ceil_div(std::int64_t{n}, BlockN);
    const std::int64_t blocks = ceil_div(std::int64_t{k}, BlockK);
    ScaledCall call = Signature::call(a, b, e, m, n, k, stride_a, stride_b, stride_e, 0);
    call.a_scale = scales(a_scale, rows, blocks, is_same_v<ALayout, Row> && !kPreshuffled);
    call.b_scale = scales(b_scale, blocks, columns, is_same_v<BLayout, Row>);
    call.block_m = BlockM;
    call.block_n = BlockN;
    call.block_k = BlockK;
    return call.argument(*this);
  }
};

}  // namespace detail

// After `Base` come the types of the arguments from the output's functor on.
#define CK_BLOCK_SCALED(Name, Base, ...)                                                          \
  template <class ALayout, class BLayout, class DsLayout, class ELayout, class AType,             \
            class AScaleType, class BType, class BScaleType, class DsType, class EType,           \
            index_t ScaleBlockM, index_t ScaleBlockN, index_t ScaleBlockK, class AOp, class BOp,  \
            class CDEOp>                                                                          \
  struct Name : detail::BlockScaled<detail::Base, ALayout, BLayout, ELayout, AType, BType, EType, \
                                    Tuple<AScaleType, BScaleType>, DsType, ScaleBlockM,           \
                                    ScaleBlockN, ScaleBlockK, AOp, BOp, __VA_ARGS__> {}

CK_BLOCK_SCALED(DeviceGemmMultipleD_ABScale, StridedBlocks, CDEOp);
CK_BLOCK_SCALED(DeviceGemmMultipleD_ABScaleSplitK, StridedBlocks, CDEOp, index_t);
CK_BLOCK_SCALED(DeviceGemmMultipleD_BlockScale_BPreshuffle, PreshuffledBlocks, CDEOp);
CK_BLOCK_SCALED(DeviceGemmMultipleD_BlockScale_BPreshuffleSplitK, PreshuffledBlocks, CDEOp,
                index_t);

#undef CK_BLOCK_SCALED

}  // namespace ck::tensor_operation::device
