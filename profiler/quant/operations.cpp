// Scaled and sparse GEMMs, the routines that prepare their operands, and an MoE layer.
#include <algorithm>
#include <array>
#include <iterator>

#include "profiler/quant/ck_operations.hpp"
#include "profiler/quant/matrices.hpp"
#include "profiler/sweep/parameters.hpp"
#include "profiler/sweep/recipe.hpp"

namespace ck::profiler {
namespace {

using ck_tile::ceil_div;
using ck_tile::QuantType;
using std::int64_t;
using enum DataType;

constexpr Parameter kQuant{"", "--quant",
                           "The scales: a_grouped, b_grouped, row_col, tensor or ab_grouped "
                           "(default: tensor, or b_grouped if A has 16 bits)"};
constexpr Parameter kBlock = list_parameter(
    "", "--block", "M,N,K that share a scale (default 1,128,128, or 1,1,128 if A has 16 bits)");
constexpr Parameter kWeights{"", "--weights",
                             "For a 16-bit A: i8, f8, int4, int4_interleaved (default) or e2m1"};
constexpr Parameter kScaleType{"", "--dtype-scale",
                               "The scales' type: f32 (default), f16, bf16, f8_ocp or e8m0"};
constexpr Parameter kZeros{"", "--zeros", "The weights have a zero point beside each scale", true};
constexpr Parameter kBias{"", "--bias", "Add a bias to each column", true};
constexpr Parameter kGroupSize{"", "--group-size",
                               "Weights along K that share a scale; 0 for all (default 128)"};
constexpr Parameter kDense{"", "--dense", "Pass A with its zeros, instead of compressed", true};
constexpr Parameter kTokens{"", "--tokens", "The tokens"};
constexpr Parameter kHidden{"", "--hidden", "The features of a token"};
constexpr Parameter kInner{"", "--inner", "The features within an expert"};
constexpr Parameter kExperts{"", "--experts", "The experts"};
constexpr Parameter kTopk{"", "--topk", "The experts of each token"};
constexpr Parameter kInF8{"", "--f8", "The weights hold f8, with a scale for each row", true};

std::pair<DataType, WeightFormat> read_weights(const Arguments& arguments) {
  using enum WeightFormat;
  const std::array<std::pair<DataType, WeightFormat>, 5> kinds{
      {{i8, plain}, {device_f8(), plain}, {i4, int4}, {i4, int4_interleaved}, {e2m1, plain}}};
  return kinds.at(arguments.choice(kWeights, {"i8", "f8", "int4", "int4_interleaved", "e2m1"}, 3));
}

Problem read_scaled(const Arguments& arguments, DataType type) {
  const bool is_narrow = size_of(type) == 1;
  const Lengths block = arguments.has(kBlock) ? arguments.integers(kBlock, {1})
                                              : Lengths{1, is_narrow ? 128 : 1, 128};
  if (block.size() != 3) arguments.reject(kBlock, "expected M,N,K");
  const auto quant = arguments.choice(
      kQuant, {"a_grouped", "b_grouped", "row_col", "tensor", "ab_grouped"}, is_narrow ? 3 : 1);
  const auto [b_type, format] = is_narrow && !arguments.has(kWeights)
                                    ? std::pair{type, WeightFormat::plain}
                                    : read_weights(arguments);
  const Matrices sizes{arguments, type};
  ScaledGemmProblem p = unscaled(sizes, b_type, format, arguments.has(kPreshuffle));
  add_scales(p, sizes, static_cast<QuantType>(quant), block);
  for (auto* scale : {&p.a_scale, &p.b_scale}) {
    if (*scale) (*scale)->type = read_type(arguments, kScaleType, f32);
  }
  if (arguments.has(kZeros) && p.b_scale) p.b_zero = Shape(i8, p.b_scale->lengths).in();
  p.hints.split_k = static_cast<int>(arguments.integer(kSplitK, {}, 0));
  if (arguments.has(kBias)) p.bias = Shape(p.c.type, {sizes.n}).in();
  return p;
}

Shape packed_shape(const Arguments& arguments, DataType type, int64_t k, int64_t n) {
  return arguments.has(kPreshuffle) ? Shape(type, packed_lengths(k, n, type, Packing::preshuffled))
                                    : Shape(type, packed_lengths(k, n, type), {1, 0});
}

int group_size(const Arguments& arguments) {
  const auto given = static_cast<int>(arguments.integer(kGroupSize, {0}, 128));
  return given == 0 ? 1 << 30 : given;
}

Problem read_packing(const Arguments& arguments, DataType type) {
  const int64_t k = size(arguments, kK);
  const int64_t n = size(arguments, kN);
  const auto [stored, format] = read_weights(arguments);
  const auto group = static_cast<int>(arguments.integer(kGroupSize, {0}, 128));
  return PackWeightsProblem{
      Shape(type, {k, n}, {1, 0}).in(), packed_shape(arguments, stored, k, n), format,
      Shape(f32, {group == 0 ? std::min<int64_t>(k, 1) : ceil_div(k, group), n}), group};
}

Problem read_unpacking(const Arguments& arguments, DataType type) {
  const int64_t k = size(arguments, kK);
  const int64_t n = size(arguments, kN);
  const auto [stored, format] = read_weights(arguments);
  UnpackWeightsProblem p{packed_shape(arguments, stored, k, n).in(), Shape(type, {k, n}, {1, 0}),
                         format};
  p.block_k = group_size(arguments);
  p.b_scale = Shape(read_type(arguments, kScaleType, f32), {ceil_div(k, p.block_k), n}).in();
  if (arguments.has(kZeros)) p.b_zero = Shape(i8, p.b_scale->lengths).in();
  return p;
}

Problem read_sparse(const Arguments& arguments, DataType type) {
  const Matrices sizes{arguments, type};
  const bool is_dense = arguments.has(kDense);
  SparseGemmProblem p{
      sizes.a(is_dense ? Lengths{sizes.m, sizes.k} : sparse_value_lengths(sizes.m, sizes.k)),
      sizes.b(type, {sizes.k, sizes.n}), sizes.c()};
  if (!is_dense) p.positions = Shape(i32, sparse_position_lengths(sizes.m, sizes.k)).in();
  return p;
}

Problem read_compression(const Arguments& arguments, DataType type) {
  const int64_t m = size(arguments, kM);
  const int64_t k = size(arguments, kK);
  return CompressProblem{Shape(type, {m, k}).in(), Shape(type, sparse_value_lengths(m, k)),
                         Shape(i32, sparse_position_lengths(m, k)), Shape(i32, {2})};
}

Problem read_moe(const Arguments& arguments, DataType type) {
  const int64_t tokens = size(arguments, kTokens);
  const int64_t hidden = size(arguments, kHidden);
  const int64_t inner = size(arguments, kInner);
  const int64_t experts = size(arguments, kExperts);
  const DataType of_weights = arguments.has(kInF8) ? device_f8() : type;
  const InputTensor first = Shape(of_weights, {experts, inner, hidden}).in();
  MoeProblem p{Shape(type, {tokens, hidden}).in(),
               Shape(f32, {tokens, experts}).in(),
               first,
               first,
               Shape(of_weights, {experts, hidden, inner}).in(),
               Shape(type, {tokens, hidden}),
               static_cast<int>(size(arguments, kTopk))};
  if (arguments.has(kInF8)) {
    p.gate_scale = p.up_scale = Shape(f32, {experts, inner}).in();
    p.down_scale = Shape(f32, {experts, hidden}).in();
  }
  return p;
}

Problem read_routing(const Arguments& arguments, DataType type) {
  const Lengths pairs{size(arguments, kTokens), size(arguments, kTopk)};
  return RoutingProblem{Shape(type, {pairs[0], size(arguments, kExperts)}).in(), Shape(f32, pairs),
                        Shape(i32, pairs)};
}

Problem read_experts(const Arguments& arguments, DataType type) {
  const Lengths pairs{size(arguments, kTokens), size(arguments, kTopk)};
  const int64_t hidden = size(arguments, kHidden);
  const int64_t inner = arguments.integer(kInner, {0, INT32_MAX});
  const int64_t experts = size(arguments, kExperts);
  const auto [stored, format] =
      arguments.has(kWeights) ? read_weights(arguments) : std::pair{type, WeightFormat::plain};
  ExpertsProblem p{.x = Shape(type, {pairs[0], hidden}).in(),
                   .ids = Shape(i32, pairs).in(),
                   .weights = Shape(f32, pairs).in(),
                   .out = Shape(type, {pairs[0], hidden}),
                   .inner = static_cast<int>(inner),
                   .format = format,
                   .block_k = group_size(arguments)};
  const auto add = [&, stored = stored](int64_t rows, int64_t k, InputTensor& weights, auto& scale,
                                        auto& zero) {
    Lengths lengths{rows, ceil_div(k, values_in(stored))};
    if (arguments.has(kPreshuffle)) lengths = packed_lengths(k, rows, stored, Packing::preshuffled);
    lengths.insert(lengths.begin(), experts);
    weights = Shape(stored, lengths).in();
    const Lengths groups{experts, rows, ceil_div(k, p.block_k)};
    if (stored != type)
      scale = Shape(read_type(arguments, kScaleType, f32), groups, {0, 2, 1}).in();
    if (arguments.has(kZeros)) zero = Shape(i8, groups, {0, 2, 1}).in();
  };
  add(2 * inner, hidden, p.w1, p.w1_scale, p.w1_zero);
  add(hidden, inner, p.w2, p.w2_scale, p.w2_zero);
  return p;
}

}  // namespace

std::vector<Operation> quant_operations() {
  const Parameters matrices{&kM, &kN, &kK, &kStrideA, &kStrideB, &kStrideC, &kLayout, &kResultType};
  const Parameters narrow{&kWeights, &kGroupSize, &kScaleType, &kZeros, &kPreshuffle};
  std::vector<Operation> operations = operations_of({
      product_recipe<ScaledGemmProblem>(
          "GEMM of 8-bit operands or of narrow weights, with scales",
          matrices + Parameters{&kQuant, &kBlock, &kWeights, &kScaleType, &kZeros, &kPreshuffle,
                                &kBias, &kSplitK},
          read_scaled),
      recipe<PackWeightsProblem>("Weights, quantised and packed for scaled_gemm",
                                 {&kN, &kK, &kWeights, &kGroupSize, &kPreshuffle}, read_packing),
      product_recipe<SparseGemmProblem>("GEMM whose A is 2:4 sparse",
                                        matrices + Parameters{&kDense}, read_sparse),
      recipe<CompressProblem>("A 2:4 sparse matrix, compressed for sparse_gemm", {&kM, &kK},
                              read_compression),
      product_recipe<MoeProblem>("A whole mixture-of-experts layer",
                                 {&kTokens, &kHidden, &kInner, &kExperts, &kTopk, &kInF8},
                                 read_moe),
      recipe<UnpackWeightsProblem>("Packed weights, as floats", narrow + Parameters{&kN, &kK},
                                   read_unpacking),
      recipe<RoutingProblem>("Each token's experts and their weights",
                             {&kTokens, &kExperts, &kTopk}, read_routing),
      product_recipe<ExpertsProblem>(
          "The experts of a layer whose tokens are routed",
          Parameters{&kTokens, &kHidden, &kInner, &kExperts, &kTopk} + narrow, read_experts),
  });
  std::ranges::move(ck_scaled_operations(), std::back_inserter(operations));
  return operations;
}

}  // namespace ck::profiler
