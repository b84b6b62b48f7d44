// Scaled and sparse GEMMs, the routines that prepare their operands, and an MoE layer.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "profiler/gemm/parameters.hpp"
#include "profiler/sweep/parameters.hpp"
#include "profiler/sweep/recipe.hpp"

namespace ck::profiler {
namespace {

using ck_tile::ceil_div;
using ck_tile::QuantType;
using std::int64_t;
using enum DataType;

constexpr Parameter kResultType{"", "--dtype-c",
                                "The type of C (default: bf16, or A's if it has 16 bits)"};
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
constexpr Parameter kScaleTile{"scaleTile", "--scale-tile",
                               "The code of the block that shares a scale (default 0)"};
constexpr Parameter kGroupSize{"", "--group-size",
                               "Weights along K that share a scale; 0 for all (default 128)"};
constexpr Parameter kDense{"", "--dense", "Pass A with its zeros, instead of compressed", true};
constexpr Parameter kTokens{"", "--tokens", "The tokens"};
constexpr Parameter kHidden{"", "--hidden", "The features of a token"};
constexpr Parameter kInner{"", "--inner", "The features within an expert"};
constexpr Parameter kExperts{"", "--experts", "The experts"};
constexpr Parameter kTopk{"", "--topk", "The experts of each token"};
constexpr Parameter kInF8{"", "--f8", "The weights hold f8, with a scale for each row", true};

int64_t size(const Arguments& arguments, const Parameter& parameter) {
  return arguments.integer(parameter, {0});
}

/// The matrices of a GEMM, of which only B may hold another type than A.
struct Matrices {
  const Arguments& arguments;
  DataType type;
  int64_t m = size(arguments, kM);
  int64_t n = size(arguments, kN);
  int64_t k = size(arguments, kK);
  std::size_t layout = arguments.choice(kLayout, {"tt", "tn", "nt", "nn"}, 1);

  Shape matrix(DataType of, const Lengths& lengths, bool is_row_major,
               const Parameter& stride) const {
    Shape shape = is_row_major ? Shape(of, lengths) : Shape(of, lengths, {1, 0});
    const int64_t leading = arguments.integer(stride, {}, -1);
    if (leading >= 0) shape.strides[is_row_major ? 0 : 1] = leading;
    return shape;
  }
  InputTensor a(const Lengths& lengths) const {
    return matrix(type, lengths, layout < 2, kStrideA).in();
  }
  InputTensor b(DataType of, const Lengths& lengths) const {
    return matrix(of, lengths, layout % 2 == 0, kStrideB).in();
  }
  Shape c() const {
    return matrix(read_type(arguments, kResultType, size_of(type) == 1 ? bf16 : type), {m, n}, true,
                  kStrideC);
  }
};

std::pair<DataType, WeightFormat> read_weights(const Arguments& arguments) {
  using enum WeightFormat;
  const std::array<std::pair<DataType, WeightFormat>, 5> kinds{
      {{i8, plain}, {device_f8(), plain}, {i4, int4}, {i4, int4_interleaved}, {e2m1, plain}}};
  return kinds.at(arguments.choice(kWeights, {"i8", "f8", "int4", "int4_interleaved", "e2m1"}, 3));
}

ScaledGemmProblem unscaled(const Matrices& sizes, DataType b_type, WeightFormat format,
                           bool is_preshuffled) {
  return {
      .a = sizes.a({sizes.m, sizes.k / values_in(sizes.type)}),
      .b = is_preshuffled
               ? Shape(b_type, packed_lengths(sizes.k, sizes.n, b_type, Packing::preshuffled)).in()
               : sizes.b(b_type, packed_lengths(sizes.k, sizes.n, b_type)),
      .c = sizes.c(),
      .b_format = format};
}

void add_scales(ScaledGemmProblem& p, const Matrices& sizes, QuantType quant,
                const Lengths& block) {
  const int64_t blocks = ceil_div(sizes.k, block[2]);
  if (quant == QuantType::RowColQuant || quant == QuantType::TensorQuant) {
    const bool is_one = quant == QuantType::TensorQuant;
    if (size_of(sizes.type) == 1) p.a_scale = Shape(f32, {is_one ? 1 : sizes.m, 1}).in();
    p.b_scale = Shape(f32, {1, is_one ? 1 : sizes.n}).in();
  } else {
    std::tie(p.block_m, p.block_n, p.block_k) = std::tie(block[0], block[1], block[2]);
    if (quant != QuantType::BQuantGrouped)
      p.a_scale = Shape(f32, {ceil_div(sizes.m, block[0]), blocks}).in();
    if (quant != QuantType::AQuantGrouped)
      p.b_scale = Shape(f32, {blocks, ceil_div(sizes.n, block[1])}).in();
  }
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

/// One of CK's operations that runs as a scaled GEMM. With a 16-bit A, its B is int4.
struct Dialect {
  TypeCodes type_codes;
  std::optional<QuantType> quant = {};
  /// The M, N and K that share a scale, by the code of `kScaleTile`.
  std::vector<Lengths> blocks = {};
  bool is_preshuffled = false;

  bool has_a_scales() const { return quant && quant != QuantType::BQuantGrouped; }
};

/// CK's B is column-major, and its stride counts weights, not bytes.
ScaledGemmProblem with_int4_weights(const Matrices& sizes, bool is_preshuffled) {
  const auto format = sizes.k % 8 == 0 ? WeightFormat::int4_interleaved : WeightFormat::int4;
  ScaledGemmProblem p = unscaled(sizes, i4, format, is_preshuffled);
  if (is_preshuffled) return p;
  if (sizes.layout % 2 == 0) sizes.arguments.reject(kLayout, "an int4 B is column-major");
  const int64_t stride = sizes.arguments.integer(kStrideB, {}, -1);
  if (stride >= 0 && stride % 2 != 0)
    sizes.arguments.reject(kStrideB, "the stride of an int4 B must be even");
  if (stride >= 0) p.b.strides[1] = stride / 2;
  return p;
}

Problem read_ck_scaled(const Arguments& arguments, DataType type, const Dialect& dialect) {
  if (!arguments.has(kType)) type = dialect.type_codes.begin()->second.a;
  const Matrices sizes{arguments, type};
  ScaledGemmProblem p = size_of(type) == 1
                            ? unscaled(sizes, type, WeightFormat::plain, dialect.is_preshuffled)
                            : with_int4_weights(sizes, dialect.is_preshuffled);
  if (arguments.is_positional())
    p.c.type = read_type(arguments, kResultType, read_code(arguments, kType, dialect.type_codes).c);
  arguments.integer(kSplitK, {}, 1);  // Checked, but the instance chooses.
  for (const Parameter* stride : {&kStrideD0, &kStrideD1}) {
    if (arguments.integer(*stride, {}, 0) != 0)
      arguments.reject(*stride, "expected 0, since the scales are vectors");
  }
  if (!dialect.quant) return p;
  const int64_t tile = arguments.integer(kScaleTile, {0, std::ssize(dialect.blocks) - 1}, 0);
  add_scales(p, sizes, *dialect.quant, dialect.blocks[tile]);
  // Beside a preshuffled B, CK's scales of A have M fastest.
  if (dialect.is_preshuffled && p.a_scale) p.a_scale = Shape(f32, p.a_scale->lengths, {1, 0}).in();
  return p;
}

std::string ck_scaled_summary(const ScaledGemmProblem& p, const Dialect& dialect,
                              const std::string& instance, const Speed& speed) {
  const auto layout = [](const auto& matrix) {
    return matrix.strides[1] == 1 ? MatrixLayout::row_major : MatrixLayout::column_major;
  };
  const auto leading = [](const auto& matrix) {
    return matrix.strides[matrix.strides[1] == 1 ? 0 : 1];
  };
  const GemmKind kind{p.a.type, p.b.type, p.c.type, layout(p.a),
                      dialect.is_preshuffled ? MatrixLayout::column_major : layout(p.b)};
  const int64_t k = p.a.lengths[1];
  const int64_t stride_b =
      dialect.is_preshuffled ? k : leading(p.b) * ck_tile::per_byte(p.b_format);
  const GemmShape shape{p.c.lengths[0], p.c.lengths[1], k, {leading(p.a), stride_b, leading(p.c)}};
  const char* hints = dialect.quant == QuantType::ABQuantGrouped ? "" : " KBatch = 1";
  return long_summary(kind, shape, dialect.has_a_scales(), hints, speed, instance);
}

/// Completes `operation`, whose positions start after StrideB.
Operation ck_scaled_operation(Operation operation, const Dialect& dialect) {
  const Parameters tile = dialect.blocks.size() > 1 ? Parameters{&kScaleTile} : Parameters{};
  const Parameters sizes{&kM, &kN, &kK, &kStrideA, &kStrideB};
  operation.positions[0] = Parameters{&kType, &kLayout} + tile +
                           Parameters{&kVerify, &kInit, &kLog, &kTime} + sizes +
                           operation.positions[0];
  operation.flags = sizes + Parameters{&kStrideC, &kLayout, &kResultType} + tile;
  if (!tile.empty()) {
    operation.notes =
        fmt::format("Scale tiles, as M, N and K: 0 is {}, and 1 is {}.",
                    fmt::join(dialect.blocks[0], "x"), fmt::join(dialect.blocks[1], "x"));
  }
  Operation made = operations_of(
      {{.operation = operation,
        .read = [dialect](const Arguments& arguments,
                          DataType type) { return read_ck_scaled(arguments, type, dialect); },
        .type_codes = dialect.type_codes,
        .summary =
            [dialect](const Problem& problem, const std::string& instance, const Speed& speed) {
              return ck_scaled_summary(std::get<ScaledGemmProblem>(problem), dialect, instance,
                                       speed);
            }}})[0];
  made.warm_ups = operation.warm_ups;
  made.repeats = operation.repeats;
  return made;
}

std::vector<Operation> ck_scaled_operations() {
  using enum QuantType;
  const DataType f8 = device_f8();
  const TypeCodes to_bf16{{7, {f8, f8, bf16}}};
  const TypeCodes to_either{{0, {f8, f8, f16}}, {1, {f8, f8, bf16}}};
  const std::vector<Lengths> blocks{{128, 128, 128}, {1, 128, 128}};
  const Parameters timing{&kWarmUps, &kRepeats, &kRotate};
  const auto block_scaled = [&](const char* name, const char* description, bool is_preshuffled) {
    return ck_scaled_operation({.name = name,
                                .description = description,
                                .positions = {{&kStrideC}, {&kSplitK}, timing},
                                .fit_earlier_form = fit_form_without_kbatch},
                               {to_bf16, ABQuantGrouped, blocks, is_preshuffled});
  };
  return {
      block_scaled("gemm_ab_scale", "GEMM with a scale for each block of A and of B", false),
      block_scaled("gemm_blockscale_wp", "As gemm_ab_scale, with preshuffled weights", true),
      ck_scaled_operation({.name = "gemm_b_scale",
                           .description = "GEMM of int4 weights, with a scale for each group",
                           .positions = {{&kStrideC, &kSplitK}, timing}},
                          {{{8, with_int4_b(f16)}}, BQuantGrouped, {{1, 1, 64}, {1, 1, 128}}}),
      ck_scaled_operation({.name = "gemm_universal_preshuffle",
                           .description = "GEMM of f8 with preshuffled weights",
                           .positions = {{&kStrideC, &kSplitK}, timing}},
                          {.type_codes = to_either, .is_preshuffled = true}),
      ck_scaled_operation(
          {.name = "gemm_multiply_multiply_weight_preshuffle",
           .description = "GEMM of f8 with preshuffled weights, and row and column scales",
           .positions = {{&kStrideD0, &kStrideD1, &kStrideC}, Parameters{&kSplitK} + timing}},
          {to_either, RowColQuant, {{1, 1, 1}}, true}),
  };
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

std::unique_ptr<Workload> read_int4_gemm(const Arguments& arguments, const TypeCodes& codes,
                                         const Parameters& flags) {
  const Operation operation = ck_scaled_operation({"", "", {Parameters{}}}, {codes});
  for (const Parameter* flag : flags) {
    if (arguments.has(*flag) && flag != &kSplitK && std::ranges::count(operation.flags, flag) == 0)
      arguments.reject(*flag, "an int4 B does not take it; see scaled_gemm");
  }
  return operation.make_workload(arguments);
}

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
