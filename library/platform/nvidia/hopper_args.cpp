#include "gemm/hopper_args.hpp"

#include <cstdlib>

#include "ck_tile/ops/gemm/hopper_layout.hpp"
#include "tensor_map.hpp"

namespace ck::gemm {
namespace {

using std::int64_t;

/// An operand that the whole batch shares is described once.
BoxedTensor boxed(const OperandView& view, int64_t batches, DataType type,
                  const ck_tile::HopperOperand& tile) {
  const int64_t leading = tile.mn_major ? view.k_stride : view.row_stride;
  const bool batched = view.batch_stride != 0;
  return {view.data,
          type,
          {tile.mn_major ? view.rows : view.depth, tile.mn_major ? view.depth : view.rows,
           batched ? batches : 1},
          {leading, batched ? view.batch_stride : leading},
          tile.box_row_bytes(),
          tile.box_rows() / tile.sharers};
}

bool tma_can_store(const OutputView& c, int64_t batches, DataType type) {
  return c.col_stride == 1 && c.row_stride >= c.cols && is_tma_stride(c.cols, type) &&
         is_tma_stride(c.row_stride, type) && is_tma_stride(c.batch_stride, type) &&
         (batches == 1 || c.batch_stride > 0) && ck_tile::is_aligned(c.data, ck_tile::kChunkBytes);
}

}  // namespace

ck_tile::HopperProblem make_hopper_problem(const GemmSpec& computed, const Matrices& matrices,
                                           const ck_tile::TilePartition& partition,
                                           void* partial_sums) {
  using ck_tile::HopperLayout;
  const HopperLayout layout(computed);
  const OutputView& c = matrices.c;
  const DataType c_type = computed.types.c;
  static const int prefetch = getenv("X_PREFETCH") ? atoi(getenv("X_PREFETCH")) : 4;
  ck_tile::HopperProblem problem{
      .a = make_tensor_map(boxed(matrices.a.view, matrices.batches, computed.types.compute, layout.a)),
      .b = make_tensor_map(boxed(matrices.b.view, matrices.batches, computed.types.compute, layout.b)),
      .c = {},
      .c_remainder = {},
      .output = c,
      .partition = partition,
      .partial_sums = partial_sums,
      .a_batched = matrices.a.view.batch_stride != 0 ? 1 : 0,
      .b_batched = matrices.b.view.batch_stride != 0 ? 1 : 0,
      .store_with_tma = !computed.config.swap && tma_can_store(c, matrices.batches, c_type),
      .prefetch_steps = prefetch};
  if (!problem.store_with_tma) return problem;

  BoxedTensor pieces{c.data,
                     c_type,
                     {c.cols, c.rows, matrices.batches},
                     {c.row_stride, matrices.batches > 1 ? c.batch_stride : c.row_stride},
                     HopperLayout::kPieceRowBytes,
                     HopperLayout::kPieceRows};
  if (layout.block.n >= layout.piece_cols) problem.c = make_tensor_map(pieces);
  pieces.box_row_bytes = layout.remainder_cols() * size_of(c_type);
  pieces.swizzled = false;
  if (pieces.box_row_bytes > 0) problem.c_remainder = make_tensor_map(pieces);
  return problem;
}

}  // namespace ck::gemm
