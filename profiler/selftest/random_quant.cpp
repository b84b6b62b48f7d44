#include <algorithm>
#include <array>

#include "ops/built.hpp"
#include "profiler/options.hpp"
#include "profiler/selftest/dice.hpp"
#include "profiler/selftest/random_problems.hpp"
#include "runtime/fields.hpp"

namespace ck::selftest {
namespace {

using ck_tile::ceil_div;
using ck_tile::values_in;
using profiler::kEmulated;
using profiler::Lengths;
using profiler::Shape;
using std::int64_t;
using enum DataType;
using enum WeightFormat;

class QuantDraw : Dice {
 public:
  QuantDraw(std::mt19937& random, bool is_crowded) : Dice(random), is_crowded_(is_crowded) {}

  Problem scaled() {
    const bool is_mixed = !one_in(3);
    const WeightFormat format = is_mixed ? any_format() : plain;
    const DataType stored = is_mixed ? mixed_type(format) : one_of({any_f8(), i8});
    const DataType type = !is_mixed ? stored : (one_in(6) ? one_of({f8_ocp, e2m1, i8}) : half_);
    if (type == e2m1) k_ = ck_tile::round_up(k_, 2);
    const bool is_gated = kHasGemms && one_in(12);
    if (is_gated) n_ = ck_tile::round_up(n_, 2);
    const DataType c_type = is_mixed && !one_in(4) ? half_ : one_of({bf16, bf16, f16, f32});
    ScaledGemmProblem p{.a = tensor(type, {m_, k_ / values_in(type)}).in(),
                        .b = packed(stored, format).in(),
                        .c = tensor(c_type, {m_, is_gated ? n_ / 2 : n_}),
                        .block_m = one_of({1, 1, 7, 128}),
                        .block_n = one_of({1, 1, 48, 128, 256}),
                        .block_k = is_mixed ? any_group() : one_of({64, 128, 128, 384}),
                        .b_format = format};
    const int64_t blocks = ceil_div(k_, p.block_k);
    const auto scale_type = [&] { return is_mixed ? any_scale_type() : f32; };
    if (size_of(type) == 2 ? one_in(4) : !one_in(5))
      p.a_scale = scales({ceil_div(m_, p.block_m), blocks}, scale_type());
    if (!one_in(5)) p.b_scale = scales({blocks, ceil_div(n_, p.block_n)}, scale_type());
    if (is_mixed && one_in(10))
      p.a_scale = Shape(e8m0, shuffled_scale_lengths(ceil_div(m_, p.block_m), blocks)).in();
    if (is_mixed && one_in(8))
      p.b_scale = Shape(e8m0, shuffled_scale_lengths(ceil_div(n_, p.block_n), blocks)).in();
    if (coin()) p.bias = untidy(one_of({c_type, c_type, bf16, f16, f32}), {n_}).in();
    if (is_mixed && has_zeros(stored)) p.b_zero = scales({blocks, ceil_div(n_, p.block_n)}, i8);
    if (is_mixed && one_in(4)) p.b_factor = scales({n_});
    if (is_gated) p.gate = {StepKind::silu};
    if (kHasGemms && one_in(4)) {
      p.ds = {tensor(c_type, {m_, n_}).in()};
      p.epilogue = {{one_of({StepKind::add, StepKind::add, StepKind::multiply})}, {StepKind::relu}};
    }
    p.hints.split_k = one_of({0, 0, 1, 3});
    if (is_crowded_ || !one_in(10)) return p;
    for_each_tensor(p, [&](std::string_view name, auto& tensor) {
      const profiler::Reach reach(tensor.lengths, tensor.strides);
      const int64_t stride = ck_tile::round_up(reach.below + reach.above + 1, one_of({1, 16}));
      tensor = make_batch(tensor, name != "c" && one_in(4) ? 1 : 2, stride);
    });
    return p;
  }

  Problem unpacking() {
    const WeightFormat format = any_format();
    const DataType stored = mixed_type(format);
    UnpackWeightsProblem p{packed(stored, format).in(),
                           tensor(one_of({bf16, f16, f32}), {k_, n_}, coin()), format};
    p.block_n = one_of({1, 1, 48});
    p.block_k = any_group();
    const Lengths groups{ceil_div(k_, p.block_k), ceil_div(n_, p.block_n)};
    if (!one_in(5)) p.b_scale = scales(groups, any_scale_type());
    if (has_zeros(stored)) p.b_zero = scales(groups, i8);
    if (one_in(3)) p.b_factor = scales({n_});
    return p;
  }

  Problem packing() {
    const WeightFormat format = any_format();
    const DataType stored = stored_type(format);
    PackWeightsProblem p{
        tensor(one_of({bf16, f16, f32, stored == i4 ? i8 : stored}), {k_, n_}).in(),
        packed(stored, format), format};
    p.group_size = one_of({0, 16, 32, 128});
    if (!one_in(4))
      p.scale = untidy(f32, {ceil_div(k_, p.group_size == 0 ? k_ + 1 : p.group_size), n_});
    return p;
  }

  Problem sparse() {
    const bool is_dense = one_in(3);
    SparseGemmProblem p{
        tensor(half_, is_dense ? Lengths{m_, k_} : sparse_value_lengths(m_, k_)).in(),
        tensor(half_, {k_, n_}, coin()).in(), tensor(one_of({half_, half_, f32}), {m_, n_})};
    if (!is_dense) p.positions = Shape(i32, sparse_position_lengths(m_, k_)).in();
    return p;
  }

  Problem compression() {
    CompressProblem p{tensor(half_, {m_, k_}).in(), tensor(half_, sparse_value_lengths(m_, k_)),
                      Shape(i32, sparse_position_lengths(m_, k_))};
    if (coin()) p.violation = Shape(i32, {2});
    return p;
  }

  Problem layer() {
    const auto [tokens, hidden, inner, experts] = layer_sizes();
    const DataType type = one_of({half_, any_f8()});
    MoeProblem p{tensor(half_, {tokens, hidden}).in(),
                 untidy(one_of({f32, half_}), {tokens, experts}).in(),
                 tensor(type, {experts, inner, hidden}).in(),
                 tensor(type, {experts, inner, hidden}).in(),
                 tensor(type, {experts, hidden, inner}).in(),
                 untidy(half_, {tokens, hidden}),
                 static_cast<int>(1 + below(std::min<int64_t>(experts, 5))),
                 coin()};
    if (type == half_) return p;
    if (!one_in(4)) p.gate_scale = scales({experts, inner});
    if (!one_in(4)) p.up_scale = scales({experts, inner});
    if (!one_in(4)) p.down_scale = scales({experts, hidden});
    return p;
  }

  Problem experts() {
    auto [tokens, hidden, inner, experts] = layer_sizes();
    const bool is_wide = one_in(5);
    const WeightFormat format =
        is_wide ? plain : one_of({plain, plain, plain, int4, int4_interleaved});
    const int unit = is_tidy_ ? 32 : (format == int4_interleaved ? 8 : 1);
    hidden = ck_tile::round_up(hidden, unit);
    inner = ck_tile::round_up(inner, unit);
    const DataType type = is_wide ? half_ : mixed_type(format);
    // With scales by row, f8 weights meet tokens of f8.
    const bool is_by_row = is_float8(type) && coin();
    const auto matrices = [&, experts = experts](int64_t rows, int64_t k) {
      Lengths lengths = packed_lengths(k, rows, weight_type(type, format), Packing::preshuffled);
      lengths.insert(lengths.begin(), experts);
      if (!is_wide && !is_by_row && coin()) return Shape(type, lengths).in();
      return tensor(type, {experts, rows, ceil_div(k, values_in(weight_type(type, format)))}).in();
    };
    const Lengths pairs{tokens, 1 + below(5)};
    ExpertsProblem p{.x = tensor(half_, {tokens, hidden}).in(),
                     .ids = untidy(i32, pairs).in(),
                     .weights = untidy(one_of({f32, half_}), pairs).in(),
                     .w1 = matrices(2 * inner, hidden),
                     .w2 = matrices(hidden, inner),
                     .out = untidy(half_, {tokens, hidden}),
                     .inner = static_cast<int>(inner),
                     .gate = one_of({Gate::silu, Gate::gelu, Gate::fast_gelu, Gate::clamped}),
                     .limit = 1.5,
                     .interleaved = coin(),
                     .format = format,
                     .block_n = is_by_row ? 1 : one_of({1, 1, 128}),
                     .block_k = is_by_row ? 1 << 20 : any_group()};
    if (one_in(3)) p.ids_high = untidy(i32, pairs).in();
    const auto complete = [&, experts = experts](int64_t rows, int64_t k, auto& bias, auto& scale,
                                                 auto& zero, auto& factor) {
      const Lengths groups{experts, ceil_div(rows, p.block_n), ceil_div(k, p.block_k)};
      if (coin()) bias = scales({experts, rows}, one_of({f32, half_}));
      if (!is_wide) scale = scales(groups, is_by_row ? f32 : any_scale_type());
      if (has_zeros(type)) zero = scales(groups, i8);
      if (!is_wide && !is_by_row && one_in(3)) factor = scales({experts, rows});
    };
    complete(2 * inner, hidden, p.w1_bias, p.w1_scale, p.w1_zero, p.w1_factor);
    complete(hidden, inner, p.w2_bias, p.w2_scale, p.w2_zero, p.w2_factor);
    return p;
  }

  Problem routing() {
    const int groups = one_of({1, 1, 3, 8, 32});
    const int64_t size = up_to(groups == 1 ? 600 : 40);
    const auto top_groups = static_cast<int>(1 + below(groups));
    const Lengths pairs{m_, 1 + below(std::min<int64_t>(size * top_groups, 40))};
    RoutingProblem p{untidy(one_of({f32, half_}), {m_, groups * size}).in(),
                     untidy(f32, pairs),
                     untidy(i32, pairs),
                     one_of({ExpertScore::softmax, ExpertScore::sigmoid}),
                     {},
                     groups,
                     top_groups,
                     coin(),
                     one_of({1.0, 2.5})};
    if (coin()) p.bias = untidy(one_of({f32, half_}), {groups * size}).in();
    return p;
  }

 private:
  /// Steps may need a fused GEMM.
  static constexpr bool kHasGemms = kBuildsFusedGemm;

  /// The tokens, the hidden and inner lengths, and the experts.
  std::array<int64_t, 4> layer_sizes() {
    return {is_crowded_ ? 900 + below(200) : length(kEmulated ? 90 : 400),
            length(kEmulated ? 150 : 600, 16), length(kEmulated ? 100 : 400, 16),
            is_crowded_ ? 70 : 1 + below(kEmulated ? 4 : 12)};
  }

  int any_group() { return one_of({16, 32, 32, 48, 64, 128, 128, 384}); }
  DataType any_scale_type() { return one_of({f32, f32, f16, bf16, f8_ocp, e8m0}); }
  bool has_zeros(DataType type) { return (type == i8 || type == i4) && coin(); }
  DataType mixed_type(WeightFormat format) {
    return format == plain ? one_of({i8, any_f8(), f8_ocp, e2m1, e2m1}) : stored_type(format);
  }

  /// In a tidy problem, it is a multiple of `unit`.
  int64_t length(int64_t most, int64_t unit = 1) {
    if (!is_crowded_ && one_in(25)) return 0;
    const int64_t drawn = 1 + below(!is_crowded_ && one_in(5) ? 20 : most);
    return is_tidy_ ? ck_tile::round_up(drawn, unit) : drawn;
  }

  WeightFormat any_format() {
    const WeightFormat format = one_of({plain, plain, int4, int4_interleaved});
    if (format == int4_interleaved) k_ = ck_tile::round_up(k_, 8);
    return format;
  }
  DataType stored_type(WeightFormat format) {
    return format == plain ? one_of({i8, any_f8()}) : one_of({i4, i8});
  }

  /// With `gap` more elements after each row, or each column.
  static Shape laid_out(DataType type, Lengths lengths, bool is_row_major, int64_t gap) {
    if (!is_row_major) std::ranges::reverse(lengths);
    lengths.back() += gap;
    Shape shape(type, lengths);
    shape.lengths.back() -= gap;
    if (is_row_major) return shape;
    std::ranges::reverse(shape.lengths);
    std::ranges::reverse(shape.strides);
    return shape;
  }
  Shape untidy(DataType type, const Lengths& lengths) {
    Shape shape = laid_out(type, lengths, coin(), below(3));
    const int64_t factor = one_of({1, 1, 2, -1});
    for (int64_t& stride : shape.strides) stride *= factor;
    return shape;
  }
  Shape tensor(DataType type, const Lengths& lengths, bool is_row_major = true) {
    if (!is_tidy_ && coin()) return untidy(type, lengths);
    const int64_t row = is_row_major ? lengths.back() : lengths[0];
    return laid_out(type, lengths, is_row_major, ck_tile::round_up(row, 16) - row + 16 * below(2));
  }
  Shape packed(DataType type, WeightFormat format) {
    const DataType of_weights = weight_type(type, format);
    return one_in(3) ? Shape(type, packed_lengths(k_, n_, of_weights, Packing::preshuffled))
                     : tensor(type, packed_lengths(k_, n_, of_weights), false);
  }
  InputTensor scales(const Lengths& lengths, DataType type = f32) {
    const Lengths own = broadcast(lengths, 4);
    return (own.size() == 2 && coin() ? tensor(type, own, coin()) : untidy(type, own)).in();
  }

  bool is_crowded_;
  bool is_tidy_ = !one_in(3);
  DataType half_ = one_of({f16, bf16});
  int64_t m_ = is_crowded_ ? 2200 + below(200) : length(kEmulated ? 150 : 600);
  int64_t n_ = is_crowded_ ? 2200 + below(200) : length(kEmulated ? 150 : 600, one_of({1, 8}));
  int64_t k_ = length(kEmulated || is_crowded_ ? 400 : 2500, one_of({1, 32}));
};

}  // namespace

Problem random_quant_problem(std::string_view operation, std::mt19937& random, bool is_crowded) {
  QuantDraw draw(random, is_crowded);
  if (operation == "scaled_gemm") return draw.scaled();
  if (operation == "pack_weights") return draw.packing();
  if (operation == "unpack_weights") return draw.unpacking();
  if (operation == "fused_experts") return draw.experts();
  if (operation == "moe_routing") return draw.routing();
  if (operation == "sparse_gemm") return draw.sparse();
  return operation == "fused_moe" ? draw.layer() : draw.compression();
}

}  // namespace ck::selftest
