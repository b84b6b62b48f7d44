#include "quant/shapes.hpp"

#include <initializer_list>

#include "sweep/fields.hpp"
#include "sweep/require.hpp"

namespace ck::quant {
namespace {

using ck_tile::ceil_div;
using std::int64_t;
using sweep::kF8;
using sweep::Lengths;
using sweep::require;
using sweep::require_packed;
using sweep::require_shape;
using sweep::require_tensor;
using sweep::require_type;
using enum DataType;

constexpr int64_t kLargestSize = 1 << 30;

void require_one_of(const char* name, DataType type, std::initializer_list<DataType> choices) {
  if (std::ranges::count(choices, type) > 0) return;
  std::vector<const char*> names;
  for (const DataType choice : choices) names.push_back(name_of(choice));
  require(false, "{} holds {}, and must hold {}", name, name_of(type), fmt::join(names, " or "));
}

template <class Tensor>
const Lengths& lengths_of(const char* name, const Tensor& tensor, std::size_t rank = 2) {
  sweep::require_rank(name, tensor, rank);
  require(std::ranges::max(tensor.lengths) <= kLargestSize, "{} is [{}], and the limit is 2^30",
          name, fmt::join(tensor.lengths, " x "));
  return tensor.lengths;
}

/// Returns N.
int64_t check_result(const OutputTensor& c, int64_t m) {
  const int64_t n = lengths_of("c", c)[1];
  require_shape("c", c, {m, n});
  require_one_of("c", c.type, {bf16, f16, f32});
  require(m * n <= int64_t{1} << 37, "c has more than 2^37 elements");
  return n;
}

void check_scale(const char* name, const std::optional<InputTensor>& scale,
                 const Lengths& lengths) {
  if (scale) require_tensor(name, *scale, f32, lengths, true);
}

template <class Tensor>
void check_packed(const char* name, const Tensor& packed, int64_t k, int64_t n,
                  WeightFormat format) {
  const std::string_view format_name = sweep::enumerator_name(format);
  require_one_of(name, packed.type, {i8, kF8});
  if (format != WeightFormat::plain) require_type(name, packed.type, i8);
  require(format != WeightFormat::int4_interleaved || k % 8 == 0,
          "K is {}, and the format {} needs a multiple of 8", k, format_name);
  const Lengths strided = packed_lengths(k, n, format);
  const Lengths preshuffled = packed_lengths(k, n, format, Packing::preshuffled);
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

}  // namespace

void check(const ScaledGemmProblem& p) {
  const int64_t m = lengths_of("a", p.a)[0];
  const int64_t k = p.a.lengths[1];
  const int64_t n = check_result(p.c, m);
  require_one_of("a", p.a.type, {kF8, i8, bf16, f16});
  if (size_of(p.a.type) == 1) {
    require_type("b", p.b.type, p.a.type);
    require(p.b_format == WeightFormat::plain, "int4 weights need an A of f16 or bf16");
  }
  check_packed("b", p.b, k, n, p.b_format);
  const int unit = 64 / size_of(p.a.type);
  require(p.block_m > 0 && p.block_n > 0, "block_m and block_n are {} and {}, and must be positive",
          p.block_m, p.block_n);
  require(p.block_k > 0 && p.block_k % unit == 0,
          "a block or group is {} deep, and must be a positive multiple of {}", p.block_k, unit);
  require(p.a.type != i8 || p.block_k <= kLongestRun || p.block_k >= k,
          "a block is {} deep, and the limit for i8 is 2^16", p.block_k);
  check_scale("a_scale", p.a_scale, {ceil_div(m, p.block_m), ceil_div(k, p.block_k)});
  check_scale("b_scale", p.b_scale, {ceil_div(k, p.block_k), ceil_div(n, p.block_n)});
  if (p.bias) require_one_of("bias", p.bias->type, {bf16, f16, f32});
  require_shape("bias", p.bias, {n});
}

void check(const PackWeightsProblem& p) {
  const int64_t k = lengths_of("weights", p.weights)[0];
  const int64_t n = p.weights.lengths[1];
  require_one_of("weights", p.weights.type, {bf16, f16, f32, i8, kF8});
  check_packed("packed", p.packed, k, n, p.format);
  require(p.group_size >= 0 && p.group_size % 32 == 0,
          "group_size is {}, and must be a multiple of 32, or 0 for whole columns", p.group_size);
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

void check(const MoeProblem& p) {
  const int64_t tokens = lengths_of("x", p.x)[0];
  const int64_t hidden = p.x.lengths[1];
  const int64_t experts = lengths_of("gate", p.gate, 3)[0];
  const int64_t inner = p.gate.lengths[1];
  require_one_of("x", p.x.type, {bf16, f16});
  require_one_of("logits", p.logits.type, {f32, bf16, f16});
  require_one_of("gate", p.gate.type, {p.x.type, kF8});
  require_type("up", p.up.type, p.gate.type);
  require_type("down", p.down.type, p.gate.type);
  require_type("out", p.out.type, p.x.type);
  require_shape("logits", p.logits, {tokens, experts}, false);
  require_shape("gate", p.gate, {experts, inner, hidden}, false);
  require_shape("up", p.up, {experts, inner, hidden}, false);
  require_shape("down", p.down, {experts, hidden, inner}, false);
  require_shape("out", p.out, {tokens, hidden});
  require(p.topk >= 1 && p.topk <= std::min<int64_t>(experts, 255),
          "topk is {}, and must be from 1 to the {} experts, and below 256", p.topk, experts);
  require(tokens * p.topk < 1 << 24 && experts <= 1 << 16 && std::max(hidden, inner) <= 1 << 17,
          "the limits are tokens * topk below 2^24, 2^16 experts, and 2^17 features");
  require(p.gate.type == kF8 || !(p.gate_scale || p.up_scale || p.down_scale),
          "only weights of {} have scales", name_of(kF8));
  check_scale("gate_scale", p.gate_scale, {experts, inner});
  check_scale("up_scale", p.up_scale, {experts, inner});
  check_scale("down_scale", p.down_scale, {experts, hidden});
}

}  // namespace ck::quant
