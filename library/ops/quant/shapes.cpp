#include "ops/quant/shapes.hpp"

#include "ops/gemm/fusion.hpp"
#include "ops/quant/require.hpp"
#include "platform/f8_encodings.hpp"
#include "runtime/fields.hpp"

namespace ck::quant {
namespace {

using ck_tile::ceil_div;
using std::int64_t;
using enum DataType;

/// Returns N.
int64_t check_result(const OutputTensor& c, int64_t m) {
  const int64_t n = lengths_of("c", c)[1];
  require_shape("c", c, {m, n});
  require_one_of("c", c.type, {bf16, f16, f32});
  require(m * n <= int64_t{1} << 37, "c has more than 2^37 elements");
  return n;
}

template <class Tensor>
void check_packed(const char* name, const Tensor& packed, int64_t k, int64_t n,
                  WeightFormat format) {
  const std::string_view format_name = enumerator_name(format);
  const Lengths strided = packed_lengths(k, n, weight_type(packed.type, format));
  const Lengths preshuffled =
      packed_lengths(k, n, weight_type(packed.type, format), Packing::preshuffled);
  require(packed.lengths == strided || packed.lengths == preshuffled,
          "{} is [{}], but {} x {} weights in the format {} are [{}], or [{}] if preshuffled", name,
          fmt::join(packed.lengths, " x "), k, n, format_name, fmt::join(strided, " x "),
          fmt::join(preshuffled, " x "));
  if (packed.lengths == preshuffled) require_packed(name, packed);
}

template <class Tensor>
void check_positions(const Tensor& positions, int64_t m, int64_t k) {
  require_tensor("positions", positions, i32, sparse_position_lengths(m, k));
  require_packed("positions", positions);
}

/// `lengths` are those of the matrix that it stands for, and `rows` is M or N among them.
void check_gemm_scale(const char* name, const std::optional<InputTensor>& scale,
                      const Lengths& lengths, int rows) {
  if (!scale || !is_shuffled(scale)) return check_group_scale(name, scale, lengths);
  require_tensor(name, *scale, e8m0, shuffled_scale_lengths(lengths[rows], lengths[1 - rows]));
  require_packed(name, *scale);
}

/// The fields of B, which two problems name alike.
template <class P>
void check_b(const P& p, int64_t k, int64_t n) {
  check_packed("b", p.b, k, n, p.b_format);
  check_blocks(p.block_n, p.block_k);
  const Lengths groups{ceil_div(k, p.block_k), ceil_div(n, p.block_n)};
  if constexpr (std::is_same_v<P, ScaledGemmProblem>) {
    check_gemm_scale("b_scale", p.b_scale, groups, 1);
  } else {
    check_group_scale("b_scale", p.b_scale, groups);
  }
  check_zero("b_zero", p.b_zero, p.b.type, groups);
  check_scale("b_factor", p.b_factor, {n});
}

void check_steps(const ScaledGemmProblem& p) {
  require(
      p.ds.size() < ck_tile::kMaxDs && p.epilogue.size() + (p.gate ? 1 : 0) < ck_tile::kMaxSteps,
      "an epilogue takes up to {} Ds and {} steps", ck_tile::kMaxDs - 1, ck_tile::kMaxSteps - 1);
  GemmProblem gemm = steps_of(p, make_packed<const void>(nullptr, p.c.type, {1, 1}));
  gemm.ds.pop_back();
  gemm.epilogue.erase(gemm.epilogue.begin());
  const std::string why = gemm::why_fusion_invalid(gemm);
  require(why.empty(), "{}", why);
}

void check_batch(const ScaledGemmProblem& p) {
  constexpr int64_t kLargestBatch = 1 << 16;
  const int64_t count = p.c.lengths[0];
  require(count <= kLargestBatch, "the batch has {} GEMMs, and the limit is 2^16", count);
  for_each_tensor(p, [&](std::string_view name, const auto& tensor) {
    const Lengths& lengths = tensor.lengths;
    require(lengths.size() > 1 && (lengths[0] == count || lengths[0] == 1),
            "{} is [{}], but c is a batch, so it needs a dimension of {} or 1 in front", name,
            fmt::join(lengths, " x "), count);
  });
}

}  // namespace

GemmProblem steps_of(const ScaledGemmProblem& p, const InputTensor& product) {
  GemmProblem gemm{.a = {make_packed(product.data, p.c.type, {p.c.lengths[0], 0})},
                   .b = {make_packed(product.data, p.c.type, {0, columns_of(p)})},
                   .c = p.c,
                   .ds = p.ds,
                   .epilogue = p.epilogue,
                   .gate = p.gate};
  gemm.epilogue.insert(gemm.epilogue.begin(), {StepKind::add, static_cast<int>(p.ds.size())});
  gemm.ds.push_back(product);
  return gemm;
}

void check_weight_type(const char* name, DataType type, WeightFormat format, int64_t k) {
  if (format != WeightFormat::plain) require_one_of(name, type, {i4, i8});
  require_one_of(name, type, {i8, stored_f8_for(type), i4, e2m1});
  require(type != i4 || format != WeightFormat::plain,
          "{} holds i4, which needs the format int4 or int4_interleaved", name);
  require(format != WeightFormat::int4_interleaved || k % 8 == 0,
          "K is {}, and the format int4_interleaved needs a multiple of 8", k);
}

void check_blocks(int block_rows, int block_k) {
  require(block_rows > 0, "a block has {} rows or columns, which must be positive", block_rows);
  require(block_k > 0 && block_k % 16 == 0,
          "a block or group is {} deep, and must be a positive multiple of 16", block_k);
}

void check_group_scale(const char* name, const std::optional<InputTensor>& scale,
                       const Lengths& lengths) {
  if (scale) require_one_of(name, scale->type, {f32, f16, bf16, f8_ocp, e8m0});
  require_shape(name, scale, lengths);
}

void check_zero(const char* name, const std::optional<InputTensor>& zero, DataType of_weights,
                const Lengths& lengths) {
  if (!zero) return;
  require(of_weights == i8 || of_weights == i4, "{} is only for weights of integers", name);
  require_tensor(name, *zero, i8, lengths, true);
}

void check(const ScaledGemmProblem& given) {
  if (is_batch(given)) check_batch(given);
  const ScaledGemmProblem p = is_batch(given) ? entry_of(given, 0) : given;
  const int64_t m = lengths_of("a", p.a)[0];
  check_result(p.c, m);
  const int64_t k = depth_of(p);
  const int64_t n = columns_of(p);
  require(std::max(k, n) <= kLargestSize, "K is {} and N is {}, and the limit is 2^30", k, n);
  const DataType f8 = is_mixed(p) ? stored_f8_for(p.a.type) : f8_for(p.a.type);
  require_one_of("a", p.a.type, {f8, i8, bf16, f16, e2m1});
  check_weight_type("b", p.b.type, p.b_format, k);
  check_b(p, k, n);
  check_blocks(p.block_m, p.block_k);
  require(p.a.type != i8 || p.block_k <= kLongestRun || p.block_k >= k,
          "a block is {} deep, and the limit for i8 is 2^16", p.block_k);
  check_gemm_scale("a_scale", p.a_scale, {ceil_div(m, p.block_m), ceil_div(k, p.block_k)}, 0);
  if (p.bias) require_one_of("bias", p.bias->type, {bf16, f16, f32});
  require_shape("bias", p.bias, {n});
  check_steps(p);
}

void check(const UnpackWeightsProblem& p) {
  const int64_t k = lengths_of("weights", p.weights)[0];
  require_one_of("weights", p.weights.type, {bf16, f16, f32});
  // A scaled GEMM also unpacks its A.
  if (size_of(p.b.type) != 2 || p.b_format != WeightFormat::plain || p.b.lengths.size() != 2)
    check_weight_type("b", p.b.type, p.b_format, k);
  check_b(p, k, p.weights.lengths[1]);
}

void check(const PackWeightsProblem& p) {
  const int64_t k = lengths_of("weights", p.weights)[0];
  const int64_t n = p.weights.lengths[1];
  require_one_of("weights", p.weights.type, {bf16, f16, f32, i8, f8_for(p.weights.type)});
  require_one_of("packed", p.packed.type, {i8, f8_for(p.packed.type), i4});
  check_weight_type("packed", p.packed.type, p.format, k);
  check_packed("packed", p.packed, k, n, p.format);
  require(p.group_size >= 0 && p.group_size % 16 == 0,
          "group_size is {}, and must be a multiple of 16, or 0 for whole columns", p.group_size);
  if (!p.scale) return;
  require_tensor("scale", *p.scale, f32,
                 {ceil_div(k, p.group_size == 0 ? kLargestSize : p.group_size), n});
}

void check(const SparseGemmProblem& p) {
  const int64_t m = lengths_of("a", p.a)[0];
  const int64_t k = lengths_of("b", p.b)[0];
  require_one_of("a", p.a.type, {f16, bf16});
  require_type("b", p.b.type, p.a.type);
  require_shape("b", p.b, {k, check_result(p.c, m)}, false);
  require_shape("a", p.a, p.positions ? sparse_value_lengths(m, k) : Lengths{m, k}, false);
  if (p.positions) check_positions(*p.positions, m, k);
}

void check(const CompressProblem& p) {
  const int64_t m = lengths_of("a", p.a)[0];
  const int64_t k = p.a.lengths[1];
  require_one_of("a", p.a.type, {f16, bf16});
  require_tensor("values", p.values, p.a.type, sparse_value_lengths(m, k));
  check_positions(p.positions, m, k);
  if (!p.violation) return;
  require_tensor("violation", *p.violation, i32, {2});
  require_packed("violation", *p.violation);
}

}  // namespace ck::quant
