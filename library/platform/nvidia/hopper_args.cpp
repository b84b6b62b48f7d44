#include "gemm/hopper_args.hpp"

#include <algorithm>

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

/// Whether an operand is too large to stay in L2, and only one tile needs each part of it.
bool is_read_once(const Operand& operand, int readers, int64_t batches) {
  constexpr int64_t kLargeBytes = 16 << 20;
  const OperandView& view = operand.view;
  return readers == 1 && (batches == 1 || view.batch_stride != 0) &&
         view.rows * view.depth > kLargeBytes / size_of(operand.type) / batches;
}

/// As many as memory delivers while one kernel ends and the next starts.
int steps_to_prefetch(const Matrices& matrices, const ck_tile::TilePartition& partition) {
  constexpr int64_t kBytes = 4 << 20;
  const int parts =
      partition.whole_tiles > 0 ? 1 : std::max(1, partition.runs / partition.cut_tiles);
  return static_cast<int>(kBytes / ck_tile::HopperOperand::kDepthBytes /
                          (matrices.c.rows + matrices.c.cols) / matrices.batches / parts);
}

}  // namespace

ck_tile::HopperProblem make_hopper_problem(const GemmSpec& computed, const Matrices& matrices,
                                           const ck_tile::TilePartition& partition,
                                           void* partial_sums) {
  using ck_tile::HopperLayout;
  const HopperLayout layout(computed);
  const OutputView& c = matrices.c;
  const DataType c_type = computed.types.c;
  const bool a_read_once = is_read_once(matrices.a, partition.tile_cols, matrices.batches);
  const bool b_read_once = is_read_once(matrices.b, partition.tile_rows, matrices.batches);
  ck_tile::HopperProblem problem{
      .a = make_tensor_map(
          boxed(matrices.a.view, matrices.batches, computed.types.compute, layout.a)),
      .b = make_tensor_map(
          boxed(matrices.b.view, matrices.batches, computed.types.compute, layout.b)),
      .c = {},
      .c_remainder = {},
      .output = c,
      .partition = partition,
      .partial_sums = partial_sums,
      .a_batched = matrices.a.view.batch_stride != 0 ? 1 : 0,
      .b_batched = matrices.b.view.batch_stride != 0 ? 1 : 0,
      .store_with_tma = !computed.config.swap && tma_can_store(c, matrices.batches, c_type),
      .a_read_once = a_read_once,
      .b_read_once = b_read_once,
      // A kernel that is bound by memory has no idle bandwidth to prefetch with.
      .prefetch_steps = a_read_once || b_read_once ? 0 : steps_to_prefetch(matrices, partition)};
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
