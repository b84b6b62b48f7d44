// CK's GEMM operations: the order of their arguments, and the meaning of their codes.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "profiler/gemm/parameters.hpp"

namespace ck::profiler {
namespace {

using enum DataType;

constexpr Types kF32{f32};
constexpr Types kF16{f16};
constexpr Types kBf16{bf16};
constexpr Types kI8{i8};
constexpr Types kF16I8{f16, i8, f16};
constexpr Types kBf16I8{bf16, i8, bf16};

Parameters flags_of(const GemmDialect& dialect) {
  Parameters common{&kType, &kTypeB, &kTypeC,   &kComputeType, &kLayout, &kM,
                    &kN,    &kK,     &kStrideA, &kStrideB,     &kStrideC};
  if (dialect.fusion.steps == nullptr) {
    common = common + Parameters{&kEpilogue, &kCompileFor, &kSteps, &kDs};
    if (dialect.grouping == Grouping::single)
      common = common + Parameters{&kGate, &kRowMeans, &kLayerNorm};
  }
  if (dialect.grouping == Grouping::on_device) return common;
  if (dialect.grouping == Grouping::on_host) return common + Parameters{&kLayoutC, &kSplitK};
  return common + Parameters{&kLayoutC,      &kBatch,      &kBatchStrideA, &kBatchStrideB,
                             &kBatchStrideC, &kPreshuffle, &kSplitK} +
         (dialect.is_classic_stream_k ? Parameters{&kStreamKBlocks}
                                      : Parameters{&kStreamK, &kGridSize});
}

std::string notes_of(const GemmDialect& dialect) {
  std::string notes =
      "Types: f64, f32, tf32, f16, bf16, i8, i32, and f8 and bf8, with _ocp or _fnuz if need be.\n";
  if (dialect.grouping != Grouping::single) {
    notes += "Sizes and strides are lists such as 64,128,32; a single entry serves every group.\n";
  }
  notes += "Positional layout codes: 0 tt, 1 tn, 2 nt, 3 nn. Positional type codes:";
  for (const auto& [code, types] : dialect.type_codes) {
    notes += fmt::format("\n  {}  {}", code, describe_types(types));
  }
  return notes;
}

/// Completes `operation`, whose positions lack the arguments that all GEMMs start with.
Operation gemm_operation(Operation operation, const GemmDialect& dialect) {
  Parameters& first = operation.positions[0];
  if (std::ranges::count(first, &kStrideC) == 0) first.insert(first.begin(), &kStrideC);
  first = Parameters{&kType, &kLayout, &kVerify, &kInit,    &kLog,    &kTime,
                     &kM,    &kN,      &kK,      &kStrideA, &kStrideB} +
          first;
  operation.is_plain_gemm = dialect.fusion.steps == nullptr;
  operation.ignores_extra_positions |=
      dialect.is_classic_stream_k || dialect.grouping != Grouping::single;
  operation.flags = flags_of(dialect);
  for (const Parameter* own : {&kStrideD0, &kStrideD1, &kSumFactor, &kDFactor}) {
    if (std::ranges::count(first, own) > 0) operation.flags.push_back(own);
  }
  operation.takes_lists = dialect.grouping != Grouping::single;
  operation.notes = notes_of(dialect);
  operation.make_workload = [dialect, flags = operation.flags](const Arguments& arguments) {
    if (arguments.is_positional() && read_code(arguments, kType, dialect.type_codes).has_int4_b)
      return read_int4_gemm(arguments, dialect.type_codes, flags);
    return read_gemm(arguments, dialect);
  };
  return operation;
}

}  // namespace

std::vector<Operation> fused_gemm_operations() {
  const DataType f8 = device_f8();
  const TypeCodes halves{{1, kF16}};
  const TypeCodes with_i8{{0, kF16I8}, {1, kBf16I8}};
  const Parameters one_d{&kStrideD0, &kStrideC};
  const Parameters two_ds{&kStrideD0, &kStrideD1, &kStrideC};
  const auto fused = [](const char* name, const char* formula, const Parameters& last_positions,
                        const TypeCodes& codes, FixedFusion fusion) {
    return gemm_operation({.name = name,
                           .description = formula,
                           .positions = {last_positions},
                           .ignores_extra_positions = fusion.row_means},
                          {.type_codes = codes,
                           .needs_batch = std::ranges::count(last_positions, &kBatch) > 0,
                           .fusion = fusion});
  };
  return {
      fused("gemm_fastgelu", "fast_gelu(A B)", {}, halves, {"fast_gelu"}),
      fused("gemm_add", "A B + D0", one_d, with_i8, {"add"}),
      fused("gemm_add_relu", "relu(A B + D0)", one_d, with_i8, {"add,relu"}),
      fused("gemm_add_silu", "silu(A B + D0)", one_d, with_i8, {"add,silu"}),
      fused("gemm_add_fastgelu", "fast_gelu(A B + D0)", one_d,
            {{1, kF16}, {4, kF16I8}, {5, kBf16I8}}, {"add,fast_gelu"}),
      fused("gemm_bilinear", "alpha A B + beta D0", one_d + Parameters{&kSumFactor, &kDFactor},
            {{1, kF16}, {3, kI8}}, {"scale,add"}),
      fused("gemm_add_add_fastgelu", "fast_gelu(A B + D0 + D1)", two_ds, halves,
            {"add,add,fast_gelu"}),
      fused("gemm_add_multiply", "(A B + D0) * D1", two_ds, halves, {"add,multiply"}),
      fused("gemm_multiply_add", "A B * D0 + D1", two_ds, {{0, kF16}, {1, {f16, f8, f16}}},
            {"multiply,add"}),
      fused("gemm_add_relu_add_layernorm", "The layer norm of relu(A B + D0) + D1", two_ds, halves,
            {.steps = "add,relu,add", .layer_norm = true}),
      fused("gemm_reduce", "GEMM, and the means of its rows and of their squares", {}, halves,
            {.steps = "", .row_means = true}),
      fused("gemm_bias_add_reduce", "As gemm_reduce, for A B + bias + D0", {&kStrideC, &kStrideD0},
            halves, {.steps = "add,add", .has_bias = true, .row_means = true}),
      fused("batched_gemm_reduce", "A batch of GEMMs, with the means of gemm_reduce", {&kBatch},
            halves, {.steps = "", .row_means = true}),
      gemm_operation({.name = "gemm_multiply_multiply",
                      .description = "A B * D0 * D1, which scales columns and rows",
                      .positions = {two_ds, {&kSplitK, &kWarmUps, &kRepeats, &kRotate}}},
                     {.type_codes = {{7, {f8, f8, bf16}},
                                     {8, {i8, i8, bf16}},
                                     {9, {i8, i8, f16}},
                                     {10, {f8, f8, f16}}},
                      .long_summary = true,
                      .shown_hints = ShownHints::split_k,
                      .fusion = {.steps = "multiply,multiply", .has_scales = true}}),
      gemm_operation({.name = "batched_gemm_multi_d",
                      .description = "A batch of GEMMs, which --steps and --ds give an epilogue",
                      .positions = {{&kBatchStrideA, &kBatchStrideB, &kBatchStrideC, &kBatch}}},
                     {.type_codes = {{0, kF16}, {1, kI8}}, .needs_batch = true}),
      gemm_operation(
          {.name = "grouped_gemm_fastgelu",
           .description = "Grouped fast_gelu(A B)",
           .positions = {{}}},
          {.type_codes = halves, .grouping = Grouping::on_host, .fusion = {"fast_gelu"}}),
      gemm_operation(
          {.name = "grouped_gemm_multiply_tile_loop",
           .description = "Grouped A B * D0, whose shapes only the device knows",
           .positions = {{}, {&kWarmUps, &kRepeats}},
           .warm_ups = 10,
           .repeats = 50},
          {.type_codes = {{0, kBf16I8}}, .grouping = Grouping::on_device, .fusion = {"multiply"}}),
  };
}

std::vector<Operation> gemm_operations() {
  const DataType f8 = device_f8();
  const Parameters timing{&kWarmUps, &kRepeats};
  const Parameters rotating_timing{&kWarmUps, &kRepeats, &kRotate};
  const Parameters batch{&kBatchStrideA, &kBatchStrideB, &kBatchStrideC, &kBatch};
  const std::vector<int> long_sweep{1, 2, 4, 8, 12, 16, 19, 20, 32, 38};
  const std::vector<int> grouped_sweep{1};  // Groups are never cut along K.
  return {
      gemm_operation({.name = "gemm",
                      .description = "GEMM",
                      .positions = {{}, timing},
                      .retimes_winner = true},
                     {.type_codes = {{0, kF32}, {1, kF16}, {2, kBf16}, {3, kI8}, {4, {f8}}},
                      .long_summary = true}),
      gemm_operation({.name = "gemm_splitk",
                      .description = "GEMM with split-K",
                      .positions = {{&kSplitK}, timing}},
                     {.type_codes = {{0, kF32},
                                     {1, kF16},
                                     {4, {f8, f16, f16}},
                                     {5, {f16, f8, f16}},
                                     {6, {.a = f16, .a_compute = f8}}},
                      .long_summary = true,
                      .shown_hints = ShownHints::split_k,
                      .split_k_sweep = long_sweep}),
      gemm_operation({.name = "gemm_universal",
                      .description = "GEMM with split-K and rotating inputs",
                      .positions = {{&kSplitK}, rotating_timing},
                      .numbers_instances = true},
                     {.type_codes = {{1, kF16},
                                     {2, kBf16},
                                     {4, {f8, f16, f16}},
                                     {5, {f16, f8, f16}},
                                     {7, {f8, f8, bf16}},
                                     {8, with_int4_b(f16)},
                                     {9, with_int4_b(bf16)}},
                      .long_summary = true,
                      .shown_hints = ShownHints::split_k}),
      gemm_operation({.name = "gemm_universal_batched",
                      .description = "A batch of GEMMs, with split-K and rotating inputs",
                      .positions = {batch, {&kSplitK}, rotating_timing},
                      .fit_earlier_form = fit_form_without_kbatch},
                     {.type_codes = {{0, kBf16}, {1, {f8, f8, bf16}}},
                      .long_summary = true,
                      .shown_hints = ShownHints::split_k,
                      .needs_batch = true}),
      gemm_operation({.name = "gemm_universal_reduce",
                      .description = "GEMM with split-K through a workspace",
                      .positions = {{&kSplitK}, rotating_timing}},
                     {.type_codes = {{1, kF16}, {2, kBf16}, {5, kBf16I8}},
                      .long_summary = true,
                      .shown_hints = ShownHints::split_k,
                      .split_k_sweep = long_sweep}),
      gemm_operation({.name = "gemm_streamk",
                      .description = "GEMM with stream-K",
                      .positions = {{}, {&kStreamKBlocks}},
                      .warm_ups = 5,
                      .repeats = 50},
                     {.type_codes = {{0, kF32}, {1, kF16}},
                      .long_summary = true,
                      .is_classic_stream_k = true}),
      gemm_operation(
          {.name = "gemm_universal_streamk",
           .description = "GEMM with a choice of stream-K schedules",
           .positions = {{&kStreamK, &kGridSize}, rotating_timing},
           .warm_ups = 20,
           .repeats = 50},
          {.type_codes = {{1, kF16}}, .long_summary = true, .shown_hints = ShownHints::stream_k}),
      gemm_operation(
          {.name = "batched_gemm",
           .description = "A batch of GEMMs of one shape",
           .positions = {batch},
           .warm_ups = 5,
           .repeats = 50},
          {.type_codes = {{0, kF32}, {1, kF16}, {2, kBf16}, {3, kI8}}, .needs_batch = true}),
      gemm_operation({.name = "grouped_gemm",
                      .description = "GEMMs of different shapes",
                      .positions = {{}, {&kSplitK}, timing}},
                     {.type_codes = {{1, kF16}, {4, {f8, f16, f16}}, {5, {f16, f8, f16}}},
                      .grouping = Grouping::on_host,
                      .shown_hints = ShownHints::split_k,
                      .split_k_sweep = grouped_sweep}),
      gemm_operation({.name = "grouped_gemm_two_stage",
                      .description = "Grouped GEMM with split-K through a workspace",
                      .positions = {{}, {&kSplitK}, timing}},
                     {.type_codes = {{0, kF16}, {1, kBf16I8}, {2, kBf16}},
                      .grouping = Grouping::on_host,
                      .shown_hints = ShownHints::split_k,
                      .split_k_sweep = grouped_sweep}),
      gemm_operation({.name = "grouped_gemm_fixed_nk",
                      .description = "Grouped GEMM whose row counts only the device knows",
                      .positions = {{}, {&kSplitK}, timing}},
                     {.type_codes = {{0, kBf16I8}, {1, kF16}, {2, {f16, f8, f16}}, {3, kF16I8}},
                      .grouping = Grouping::on_device,
                      .shown_hints = ShownHints::split_k,
                      .split_k_sweep = grouped_sweep}),
      gemm_operation({.name = "grouped_gemm_tile_loop",
                      .description = "Grouped GEMM whose shapes only the device knows",
                      .positions = {{}, timing},
                      .warm_ups = 10,
                      .repeats = 50},
                     {.type_codes = {{0, kF16}}, .grouping = Grouping::on_device}),
  };
}

}  // namespace ck::profiler
