// Puts shuffled scales in order, for the kernels that read only matrices of them.
#include "ops/copies.hpp"
#include "ops/quant/plan.hpp"
#include "ops/quant/quantized.hpp"
#include "ops/quant/shapes.hpp"

namespace ck::quant {
namespace {

using ck_tile::ceil_div;
using std::int64_t;

/// Returns the copy as [rows, blocks]. The rows are contiguous, as TMA wants them.
InputTensor in_order(InputTensor scale, int64_t rows, int64_t blocks, Copies& copies,
                     Workspace& workspace) {
  const int64_t pitch = 32 * scale.lengths[0];
  char* const data = workspace.take(pitch * 8 * scale.lengths[1]);
  scale.type = DataType::i8;
  copies.read(scale, {data, scale.type, scale.lengths, {32, 8 * pitch, pitch, 1, 4 * pitch, 16}});
  return {data, DataType::e8m0, {rows, blocks}, {1, pitch}};
}

}  // namespace

Draft plan_unshuffled(ScaledGemmProblem p, const Kernel& kernel, Workspace& workspace) {
  const int64_t blocks = ceil_div(depth_of(p), p.block_k);
  const int64_t rows = ceil_div(p.c.lengths[0], p.block_m);
  const int64_t columns = ceil_div(columns_of(p), p.block_n);
  Copies copies;
  if (p.a_scale && is_shuffled(p.a_scale))
    p.a_scale = in_order(*p.a_scale, rows, blocks, copies, workspace);
  if (p.b_scale && is_shuffled(p.b_scale))
    p.b_scale = transposed(in_order(*p.b_scale, columns, blocks, copies, workspace));
  return copies.around(plan(p, kernel, workspace), workspace);
}

}  // namespace ck::quant
