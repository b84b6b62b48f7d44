#include "profiler/quant/ck_operations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/quant/shapes.hpp"
#include "profiler/quant/matrices.hpp"
#include "profiler/sweep/recipe.hpp"

namespace ck::profiler {
namespace {

using ck_tile::QuantType;
using std::int64_t;
using enum DataType;

constexpr Parameter kScaleTile{"scaleTile", "--scale-tile",
                               "The code of the block that shares a scale (default 0)"};

/// One of CK's operations that runs as a scaled GEMM. With a 16-bit A, its B is int4.
struct Dialect {
  TypeCodes type_codes;
  std::optional<QuantType> quant = {};
  /// The M, N and K that share a scale, by the code of `kScaleTile`.
  std::vector<Lengths> blocks = {};
  bool is_preshuffled = false;
  bool is_batched = false;
  bool is_mx = false;

  bool has_a_scales() const { return quant && quant != QuantType::BQuantGrouped; }
};

/// CK's leading dimensions count 4-bit values, not bytes.
void halve_given_stride(const Arguments& arguments, const Parameter& parameter, int64_t& stride) {
  if (arguments.integer(parameter, {}, -1) < 0) return;
  if (stride % 2 != 0) arguments.reject(parameter, "the stride of 4-bit values must be even");
  stride /= 2;
}

ScaledGemmProblem with_int4_weights(const Matrices& sizes, bool is_preshuffled) {
  const auto format = sizes.k % 8 == 0 ? WeightFormat::int4_interleaved : WeightFormat::int4;
  ScaledGemmProblem p = unscaled(sizes, i4, format, is_preshuffled);
  if (is_preshuffled) return p;
  if (sizes.layout % 2 == 0) sizes.arguments.reject(kLayout, "an int4 B is column-major");
  halve_given_stride(sizes.arguments, kStrideB, p.b.strides[1]);
  return p;
}

ScaledGemmProblem read_mx(const Arguments& arguments, DataType type) {
  constexpr int kBlock = 32;
  const std::size_t layout = arguments.choice(kLayout, {"tt", "tn", "preshuffled"}, 1);
  if (layout == 0) arguments.reject(kLayout, "expected 1 (tn) or 2 (preshuffled)");
  const Matrices sizes{.arguments = arguments, .type = type, .layout = 1};
  if (sizes.k % kBlock != 0) arguments.reject(kK, "expected a multiple of 32");
  ScaledGemmProblem p = unscaled(sizes, type, WeightFormat::plain, layout == 2);
  if (type == e2m1) halve_given_stride(arguments, kStrideA, p.a.strides[0]);
  if (type == e2m1 && layout == 1) halve_given_stride(arguments, kStrideB, p.b.strides[1]);
  p.block_k = kBlock;
  p.a_scale = Shape(e8m0, shuffled_scale_lengths(sizes.m, sizes.k / kBlock)).in();
  p.b_scale = Shape(e8m0, shuffled_scale_lengths(sizes.n, sizes.k / kBlock)).in();
  return p;
}

ScaledGemmProblem read_operands(const Arguments& arguments, DataType type, const Dialect& dialect) {
  if (dialect.is_mx) return read_mx(arguments, type);
  const Matrices sizes{arguments, type};
  ScaledGemmProblem p = size_of(type) == 1
                            ? unscaled(sizes, type, WeightFormat::plain, dialect.is_preshuffled)
                            : with_int4_weights(sizes, dialect.is_preshuffled);
  if (!dialect.quant) return p;
  const int64_t tile = arguments.integer(kScaleTile, {0, std::ssize(dialect.blocks) - 1}, 0);
  add_scales(p, sizes, *dialect.quant, dialect.blocks[tile]);
  if (p.b_scale && p.b.type == i4) p.b_scale->type = f16;
  // Beside a preshuffled B, CK's scales of A have M fastest.
  if (dialect.is_preshuffled && p.a_scale) p.a_scale = Shape(f32, p.a_scale->lengths, {1, 0}).in();
  return p;
}

Problem read_ck_scaled(const Arguments& arguments, DataType type, const Dialect& dialect) {
  if (!arguments.has(kType)) type = dialect.type_codes.begin()->second.a;
  ScaledGemmProblem p = read_operands(arguments, type, dialect);
  if (arguments.is_positional())
    p.c.type = read_type(arguments, kResultType, read_code(arguments, kType, dialect.type_codes).c);
  arguments.integer(kSplitK, {}, 1);  // Checked, but the instance chooses.
  // With a stride, a D is a whole matrix of factors instead of a vector of scales.
  for (const auto& [stride, scale] :
       {std::pair{&kStrideD0, &p.b_scale}, {&kStrideD1, &p.a_scale}}) {
    if (arguments.integer(*stride, {}, 0) == 0) continue;
    scale->reset();
    p.epilogue.push_back({StepKind::multiply, static_cast<int>(p.ds.size())});
    p.ds.push_back(
        Matrices{arguments, type}.matrix(f32, p.c.lengths, stride == &kStrideD0, *stride).in());
  }
  if (!dialect.is_batched) return p;
  for_each_tensor(p, [&](std::string_view /*name*/, auto& matrix) {
    const int64_t stride =
        std::max(matrix.lengths[0] * matrix.strides[0], matrix.lengths[1] * matrix.strides[1]);
    matrix = make_batch(matrix, arguments.integer(kBatch, {0}, 1), stride);
  });
  return p;
}

std::string ck_scaled_summary(ScaledGemmProblem p, const Dialect& dialect,
                              const std::string& instance, const Speed& speed) {
  if (dialect.is_batched) p = quant::entry_of(p, 0);
  const bool is_preshuffled = p.b.lengths.size() > 2;
  const auto layout = [](const auto& matrix) {
    return matrix.strides[1] == 1 ? MatrixLayout::row_major : MatrixLayout::column_major;
  };
  const auto leading = [](const auto& matrix) {
    return matrix.strides[matrix.strides[1] == 1 ? 0 : 1] * values_in(matrix.type);
  };
  const GemmKind kind{p.a.type, p.b.type, p.c.type, layout(p.a),
                      is_preshuffled ? MatrixLayout::column_major : layout(p.b)};
  const int64_t k = quant::depth_of(p);
  const int64_t stride_b = is_preshuffled ? k : leading(p.b);
  const GemmShape shape{p.c.lengths[0], p.c.lengths[1], k, {leading(p.a), stride_b, leading(p.c)}};
  const char* hints = dialect.quant == QuantType::ABQuantGrouped ? "" : " KBatch = 1";
  return long_summary(kind, shape, dialect.has_a_scales(), hints, speed, instance);
}

/// Completes `operation`, whose positions start after StrideB, or for MX after K.
Operation ck_scaled_operation(Operation operation, const Dialect& dialect) {
  const Parameters tile = dialect.blocks.size() > 1 ? Parameters{&kScaleTile} : Parameters{};
  const Parameters sizes{&kM, &kN, &kK};
  const Parameters strides{&kStrideA, &kStrideB};
  operation.positions[0] = Parameters{&kType, &kLayout} + tile +
                           Parameters{&kVerify, &kInit, &kLog, &kTime} + sizes +
                           (dialect.is_mx ? Parameters{} : strides) + operation.positions[0];
  operation.flags = sizes + strides + Parameters{&kStrideC, &kLayout, &kResultType} + tile;
  if (dialect.is_batched) operation.flags.push_back(&kBatch);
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

}  // namespace

std::vector<Operation> ck_scaled_operations() {
  using enum QuantType;
  const DataType f8 = device_f8();
  const TypeCodes to_bf16{{7, {f8, f8, bf16}}};
  const TypeCodes to_either{{0, {f8, f8, f16}}, {1, {f8, f8, bf16}}};
  const std::vector<Lengths> blocks{{128, 128, 128}, {1, 128, 128}};
  const std::vector<Lengths> groups{{1, 1, 64}, {1, 1, 128}};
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
      ck_scaled_operation(
          {.name = "gemm_mx",
           .description = "GEMM of MXFP4 or MXFP8 operands, with shuffled scales",
           .positions = {{}, {&kStrideA, &kStrideB, &kStrideC}, Parameters{&kSplitK} + timing},
           .notes = "Layouts: 1 is tn, and 2 is preshuffled."},
          {.type_codes = {{0, {e2m1, e2m1, f16}}, {1, {f8, f8, f16}}, {2, {f8, f8, bf16}}},
           .is_mx = true}),
      ck_scaled_operation({.name = "batched_gemm_b_scale",
                           .description = "A batch of gemm_b_scale",
                           .positions = {{&kStrideC, &kBatch, &kSplitK}, timing}},
                          {{{8, with_int4_b(f16)}}, BQuantGrouped, groups, false, true}),
      ck_scaled_operation({.name = "gemm_b_scale",
                           .description = "GEMM of int4 weights, with a scale for each group",
                           .positions = {{&kStrideC, &kSplitK}, timing}},
                          {{{8, with_int4_b(f16)}}, BQuantGrouped, groups}),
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

std::unique_ptr<Workload> read_int4_gemm(const Arguments& arguments, const TypeCodes& codes,
                                         const Parameters& flags) {
  const Operation operation = ck_scaled_operation({"", "", {Parameters{}}}, {codes});
  for (const Parameter* flag : flags) {
    if (arguments.has(*flag) && flag != &kSplitK && std::ranges::count(operation.flags, flag) == 0)
      arguments.reject(*flag, "an int4 B does not take it; see scaled_gemm");
  }
  return operation.make_workload(arguments);
}

}  // namespace ck::profiler
