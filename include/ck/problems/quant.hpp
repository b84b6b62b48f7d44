// GEMMs of quantised or sparse operands, and the routines that prepare those. See
// docs/quantization.md.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ck/problems/fields.hpp"
#include "ck/problems/gemm.hpp"
#include "ck/tensor.hpp"
#include "ck_tile/ops/quant/choices.hpp"

namespace ck {

using ck_tile::WeightFormat;

/// C[m, n] = bias[n] + b_factor[n] times the sum over k of A[m, k] a_scale[m / block_m, k /
/// block_k] (B[k, n] - b_zero[k / block_k, n / block_n]) b_scale[k / block_k, n / block_n].
/// For a batch, every tensor has one more dimension in front. That of an input may be 1 long.
struct ScaledGemmProblem {
  /// [M, K]: f16, bf16, i8 or f8; or [M, K / 2] of e2m1.
  InputTensor a = {};
  /// i8, f8, i4 or e2m1. Its lengths are `packed_lengths`.
  InputTensor b = {};
  /// [M, N]: bf16, f16 or f32.
  OutputTensor c = {};
  /// Matrices of f32, f16, bf16, f8_ocp or e8m0, which broadcast where their length is 1. A last
  /// block may be short. Packed e8m0 may also have `shuffled_scale_lengths`.
  std::optional<InputTensor> a_scale = {};
  std::optional<InputTensor> b_scale = {};
  int block_m = 1;
  int block_n = 1;
  /// A multiple of 16.
  int block_k = 128;
  /// The order of the nibbles of i4. With one, a B of i8 is read as i4.
  WeightFormat b_format = WeightFormat::plain;
  /// [N]: bf16, f16 or f32.
  std::optional<InputTensor> bias = {};
  /// For a B of integers: i8, within B's range. It broadcasts as `b_scale` does.
  std::optional<InputTensor> b_zero = {};
  /// [N] or [1] of f32, such as the tensor scale of NVFP4.
  std::optional<InputTensor> b_factor = {};

  // As in a `GemmProblem`. The steps come after the bias, and there are at most three Ds.
  std::vector<InputTensor> ds = {};
  std::vector<EpilogueStep> epilogue = {};
  std::optional<EpilogueStep> gate = {};
  GemmHints hints = {};
};
CK_FIELDS(ScaledGemmProblem, "scaled_gemm", a, b, c, a_scale, b_scale, block_m, block_n, block_k,
          b_format, bias, b_zero, b_factor, ds, epilogue, gate, hints)

/// The type of the weights that a tensor of this type holds in this format.
constexpr DataType weight_type(DataType type, WeightFormat format) {
  return format == WeightFormat::plain ? type : DataType::i4;
}

/// The lengths of a tensor that holds [k, n] weights. Strided, it is [bytes along K, N].
/// Preshuffled, it is packed, and its bytes are those that `preshuffle_weights` makes of that.
inline std::vector<std::int64_t> packed_lengths(std::int64_t k, std::int64_t n, DataType type,
                                                Packing packing = Packing::strided) {
  const std::int64_t bytes = ck_tile::ceil_div(k, ck_tile::values_in(type));
  if (packing == Packing::strided) return {bytes, n};
  return {ck_tile::ceil_div(n, 16), ck_tile::ceil_div(bytes, 16), 16, 16};
}
inline std::vector<std::int64_t> packed_lengths(std::int64_t k, std::int64_t n, WeightFormat format,
                                                Packing packing = Packing::strided) {
  return packed_lengths(k, n, weight_type(DataType::i8, format), packing);
}

/// The lengths of scales in the order of AMD's MX instructions. The scale of row (or column) r and
/// block b has the index (r / 32, b / 8, b % 4, r % 16, b / 4 % 2, r / 16 % 2).
inline std::vector<std::int64_t> shuffled_scale_lengths(std::int64_t rows, std::int64_t blocks) {
  return {ck_tile::ceil_div(rows, 32), ck_tile::ceil_div(blocks, 8), 4, 16, 2, 2};
}

/// Makes the B of a `ScaledGemmProblem`: weights / scale, rounded to nearest even and saturated.
struct PackWeightsProblem {
  /// [K, N].
  InputTensor weights = {};
  /// i8, f8 or i4, with either kind of `packed_lengths`.
  OutputTensor packed = {};
  WeightFormat format = WeightFormat::plain;
  /// f32 [groups, N]: a group's largest magnitude over 7, 127 or the largest f8, but at least
  /// the smallest normal f32. Without it, the weights are packed as they are.
  std::optional<OutputTensor> scale = {};
  /// A multiple of 16, or 0 for one group in each column.
  int group_size = 0;
};
CK_FIELDS(PackWeightsProblem, "pack_weights", weights, packed, format, scale, group_size)

/// The values that the B of a `ScaledGemmProblem` stands for. Its fields are as there.
struct UnpackWeightsProblem {
  InputTensor b = {};
  /// [K, N]: bf16, f16 or f32. It is fastest with K contiguous.
  OutputTensor weights = {};
  WeightFormat b_format = WeightFormat::plain;
  std::optional<InputTensor> b_scale = {};
  std::optional<InputTensor> b_zero = {};
  std::optional<InputTensor> b_factor = {};
  int block_n = 1;
  int block_k = 128;
};
CK_FIELDS(UnpackWeightsProblem, "unpack_weights", b, weights, b_format, b_scale, b_zero, b_factor,
          block_n, block_k)

/// C = A B, where each aligned run of four in a row of A has at most two elements that are not 0.
/// A dense A that breaks this pattern is multiplied in full, which is slow.
struct SparseGemmProblem {
  /// f16 or bf16: [M, K], or with `positions` the `values` of a `CompressProblem`.
  InputTensor a = {};
  /// [K, N], of A's type.
  InputTensor b = {};
  /// [M, N]: bf16, f16 or f32.
  OutputTensor c = {};
  std::optional<InputTensor> positions = {};
};
CK_FIELDS(SparseGemmProblem, "sparse_gemm", a, b, c, positions)

inline std::vector<std::int64_t> sparse_value_lengths(std::int64_t m, std::int64_t k) {
  return {m, ck_tile::ceil_div(k, 4) * 2};
}
inline std::vector<std::int64_t> sparse_position_lengths(std::int64_t m, std::int64_t k) {
  return {ck_tile::ceil_div(m, 16), ck_tile::ceil_div(k, 64), 32};
}

/// Keeps two elements of each run of four: the first that are not 0, and failing those the last.
/// Unless `violation` reports it, a run that has too many keeps a NaN, so that no product of it
/// looks right.
struct CompressProblem {
  /// [M, K]: f16 or bf16.
  InputTensor a = {};
  /// Of A's type, with `sparse_value_lengths`.
  OutputTensor values = {};
  /// Packed i32, with `sparse_position_lengths`.
  OutputTensor positions = {};
  /// Packed i32 [2]: the row and the column of the first run that has too many, or -1 twice.
  std::optional<OutputTensor> violation = {};
};
CK_FIELDS(CompressProblem, "compress_sparse", a, values, positions, violation)

}  // namespace ck
