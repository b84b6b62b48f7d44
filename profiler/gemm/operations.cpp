// CK's GEMM operations: the order of their arguments, and the meaning of their codes.
#include <fmt/format.h>

#include <utility>

#include "profiler/gemm/parameters.hpp"

namespace ck::profiler {
namespace {

using enum DataType;

constexpr GemmKind kF32{f32, f32, f32};
constexpr GemmKind kF16{f16, f16, f16};
constexpr GemmKind kBf16{bf16, bf16, bf16};
constexpr GemmKind kI8{i8, i8, i8};
constexpr GemmKind kF8F16{kF8, f16, f16};
constexpr GemmKind kF16F8{f16, kF8, f16};
constexpr GemmKind kF16I8{f16, i8, f16};
constexpr GemmKind kBf16I8{bf16, i8, bf16};
constexpr GemmKind kF16InF8{.a = f16, .b = f16, .c = f16, .compute_type = kF8};

Parameters flags_of(const GemmDialect& dialect) {
  Parameters common{&kType, &kTypeB, &kTypeC,   &kComputeType, &kLayout, &kM,
                    &kN,    &kK,     &kStrideA, &kStrideB,     &kStrideC};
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
  for (const auto& [code, kind] : dialect.type_codes) {
    notes += fmt::format("\n  {}  {}", code, describe_types(kind));
  }
  return notes;
}

/// Completes `operation`, whose positions lack the arguments that all GEMMs start with.
Operation gemm_operation(Operation operation, const GemmDialect& dialect) {
  operation.positions[0] = Parameters{&kType, &kLayout, &kVerify, &kInit,    &kLog,     &kTime,
                                      &kM,    &kN,      &kK,      &kStrideA, &kStrideB, &kStrideC} +
                           operation.positions[0];
  operation.ignores_extra_positions =
      dialect.is_classic_stream_k || dialect.grouping != Grouping::single;
  operation.flags = flags_of(dialect);
  operation.takes_lists = dialect.grouping != Grouping::single;
  operation.notes = notes_of(dialect);
  operation.make_workload = [dialect](const Arguments& arguments) {
    return read_gemm(arguments, dialect);
  };
  return operation;
}

}  // namespace

std::vector<Operation> gemm_operations() {
  const Parameters timing{&kWarmUps, &kRepeats};
  const Parameters rotating_timing{&kWarmUps, &kRepeats, &kRotate};
  const std::vector<int> long_sweep{1, 2, 4, 8, 12, 16, 19, 20, 32, 38};
  const std::vector<int> grouped_sweep{1};  // Groups are never cut along K.
  return {
      gemm_operation(
          {.name = "gemm",
           .description = "GEMM",
           .positions = {{}, timing},
           .retimes_winner = true},
          {.type_codes = {{0, kF32}, {1, kF16}, {2, kBf16}, {3, kI8}, {4, {kF8, kF8, kF8}}},
           .long_summary = true}),
      gemm_operation({.name = "gemm_splitk",
                      .description = "GEMM with split-K",
                      .positions = {{&kSplitK}, timing}},
                     {.type_codes = {{0, kF32}, {1, kF16}, {4, kF8F16}, {5, kF16F8}, {6, kF16InF8}},
                      .long_summary = true,
                      .shown_hints = ShownHints::split_k,
                      .split_k_sweep = long_sweep}),
      gemm_operation(
          {.name = "gemm_universal",
           .description = "GEMM with split-K and rotating inputs",
           .positions = {{&kSplitK}, rotating_timing}},
          {.type_codes = {{1, kF16}, {2, kBf16}, {4, kF8F16}, {5, kF16F8}, {7, {kF8, kF8, bf16}}},
           .long_summary = true,
           .shown_hints = ShownHints::split_k}),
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
           .positions = {{&kBatchStrideA, &kBatchStrideB, &kBatchStrideC, &kBatch}},
           .warm_ups = 5,
           .repeats = 50},
          {.type_codes = {{0, kF32}, {1, kF16}, {2, kBf16}, {3, kI8}}, .needs_batch = true}),
      gemm_operation({.name = "grouped_gemm",
                      .description = "GEMMs of different shapes",
                      .positions = {{}, {&kSplitK}, timing}},
                     {.type_codes = {{1, kF16}, {4, kF8F16}, {5, kF16F8}},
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
                     {.type_codes = {{0, kBf16I8}, {1, kF16}, {2, kF16F8}, {3, kF16I8}},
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
