// Matrix products: one, a batch, or groups of any sizes. See docs/gemm.md.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ck/problems/epilogue.hpp"
#include "ck/problems/fields.hpp"
#include "ck/tensor.hpp"

namespace ck {

/// Wishes about how the work is dealt to blocks. They change a result only by rounding, and an
/// instance follows them as far as the problem and the workspace allow.
struct GemmHints {
  /// Cut K into this many parts. Below 1, the instance chooses.
  int split_k = 0;
  /// At 1, spread the tiles that do not fill a wave of blocks evenly along K (stream-K); each
  /// step above adds a full wave of tiles to them. At 0, never; below 0, the instance chooses.
  int stream_k = -1;
  /// The blocks in a wave of stream-K. Below 1, as many as the device holds.
  int stream_k_blocks = 0;
};
CK_FIELDS(GemmHints, "", split_k, stream_k, stream_k_blocks)

/// C = A B, where A is [M, K], B is [K, N] and C is [M, N]. For a batch, all three have one more
/// dimension in front.
struct GemmProblem {
  /// One tensor each, or two that `a_op` or `b_op` merges. A second has the compute type.
  std::vector<InputTensor> a = {};
  std::vector<InputTensor> b = {};
  OutputTensor c = {};
  /// What A and B are rounded to before they are multiplied. By default, the wider of their types.
  std::optional<DataType> compute_type = {};
  GemmHints hints = {};

  // Any of these makes it a fused GEMM, as a second A or B does.
  /// Of C's rank. Each broadcasts where its length is 1.
  std::vector<InputTensor> ds = {};
  /// Applied in order to each complete sum.
  std::vector<EpilogueStep> epilogue = {};
  OperandOp a_op = OperandOp::multiply;
  OperandOp b_op = OperandOp::multiply;
  /// Of each row of C as it was rounded. They have C's lengths, but 1 for the last.
  std::optional<OutputTensor> row_mean = {};
  std::optional<OutputTensor> row_mean_square = {};
  /// It comes after those.
  std::optional<RowNorm> norm = {};
  /// With one, B and the Ds have 2 N columns. After the steps, C is this activation of the first N
  /// columns, times the other N.
  std::optional<EpilogueStep> gate = {};
  /// Leaves `row_mean` and `row_mean_square` undivided.
  bool sums_rows = false;
};
CK_FIELDS(GemmProblem, "", a, b, c, compute_type, hints, ds, epilogue, a_op, b_op, row_mean,
          row_mean_square, norm, gate, sums_rows)

/// Independent GEMMs of the same types and epilogue, without batch dimensions, run together.
struct GroupedGemmProblem {
  std::vector<GemmProblem> groups = {};
};
CK_FIELDS(GroupedGemmProblem, "", groups)

/// The types and layouts that a set of GEMMs has in common.
struct GemmKind {
  DataType a = DataType::f32;
  DataType b = DataType::f32;
  DataType c = DataType::f32;
  MatrixLayout a_layout = MatrixLayout::row_major;
  MatrixLayout b_layout = MatrixLayout::row_major;
  std::optional<DataType> compute_type = {};
  Packing b_packing = Packing::strided;
};
CK_FIELDS(GemmKind, "", a, b, c, a_layout, b_layout, compute_type, b_packing)

/// One group of an `IndirectGemmProblem`, laid out as CK's `GroupedGemmKernelArgument<0>` is.
/// The strides are leading dimensions; C is row-major.
struct GemmGroup {
  const void* a = nullptr;
  const void* b = nullptr;
  std::int64_t unused_pointer = 0;
  void* c = nullptr;
  std::int32_t m = 0;
  std::int32_t n = 0;
  std::int32_t k = 0;
  std::int32_t stride_a = 0;
  std::int32_t stride_b = 0;
  std::int32_t unused_stride = 0;
  std::int32_t stride_c = 0;
};

struct MatrixKind {
  DataType type = DataType::f32;
  MatrixLayout layout = MatrixLayout::row_major;
};
CK_FIELDS(MatrixKind, "", type, layout)

/// Grouped GEMMs that only the device knows, so that an earlier kernel can write the table.
/// A group with a negative size, or a null or misaligned pointer that it needs, is skipped.
struct IndirectGemmProblem {
  GemmKind kind = {};
  const GemmGroup* groups = nullptr;  ///< In device memory.
  std::int64_t group_count = 0;

  // As in a `GemmProblem`. With these, `groups` points to CK's
  // `GroupedGemmMultiABDKernelArgument` for that many As, Bs and Ds.
  std::vector<MatrixKind> ds = {};
  std::vector<EpilogueStep> epilogue = {};
  std::optional<MatrixLayout> second_a = {};
  std::optional<MatrixLayout> second_b = {};
  OperandOp a_op = OperandOp::multiply;
  OperandOp b_op = OperandOp::multiply;
  /// That of each group's C.
  ToInteger to_integer = ToInteger::nearest;
};
CK_FIELDS(IndirectGemmProblem, "", kind, groups, group_count, ds, epilogue, second_a, second_b,
          a_op, b_op, to_integer)

/// Groups that lie side by side along one dimension, as in `torch._grouped_mm`. The ranks say
/// which:
///   M: A is [M, K], B is [G, K, N] and C is [M, N];
///   N: A is [G, M, K], B is [K, N] and C is [M, N];
///   K: A is [M, K], B is [K, N] and C is [G, M, N].
/// It needs its workspace.
struct RaggedGemmProblem {
  /// Each is row-major or column-major, and C is row-major.
  InputTensor a = {};
  InputTensor b = {};
  OutputTensor c = {};
  /// [G] of i32: where each group ends. What follows the last group is ignored, and gives zeros in
  /// C. If the offsets descend, or leave the dimension, all of C is NaN.
  InputTensor offsets = {};
  std::optional<DataType> compute_type = {};
};
CK_FIELDS(RaggedGemmProblem, "", a, b, c, offsets, compute_type)

}  // namespace ck
