// Every fused instance, in every list that holds it.
#include <set>

#include "ck/select.hpp"
#include "library/fusion/fused_case.hpp"

namespace ck::test {
namespace {

using enum StepKind;
using Steps = std::vector<EpilogueStep>;
using EveryFusedGemm = OnDevice;

/// Each precompiled epilogue.
const std::vector<Steps> kCommon{
    {{add, 0}, {add, 1}, {gelu}}, {{add}}, {{add}, {relu}}, {{add}, {gelu}}, {{add}, {fast_gelu}}};
/// It gives another result if it is applied twice, or to the parts of a sum.
const Steps kMixed{{scale, 0, 0.125}, {add, 0, 2}, {relu}, {multiply, 1}, {add, 2}, {max, 3}};

bool interprets(const Instance* instance) {
  return instance->name().find("_add") == std::string::npos;
}

void expect_right(const Shape& shape, const std::vector<GemmHints>& hints = {{}},
                  bool with_workspace = true) {
  for (const GemmKind& kind : fused_kinds()) {
    FusedCase gemm(kind, shape, kMixed);
    gemm.add_d("n")
        .add_d("mn", DataType::f32, shape.misaligned_c)
        .add_d("nm")
        .add_d("m", DataType::i8);
    for (const Instance* instance : usable(fused_gemm_instances(kind))) {
      if (!interprets(instance)) continue;
      for (const GemmHints& hint : hints)
        EXPECT_EQ(gemm.fault(*instance, hint, with_workspace), "") << describe(kind);
    }
  }
}

TEST_F(EveryFusedGemm, EndsInsideATile) {
  expect_right(kEmulated ? Shape{144, 80, 48} : Shape{528, 560, 208}, {{.split_k = 1}}, false);
}

TEST_F(EveryFusedGemm, TakesOddSizesStridesAndAddresses) {
  expect_right({.m = 45, .n = 67, .k = 33, .pitch = 1, .misaligned_c = 1});
  expect_right({.m = 19, .n = 37, .k = 16, .misaligned_a = 1}, {{}}, false);
}

TEST_F(EveryFusedGemm, AppliesItsStepsOnceToTheWholeSum) {
  expect_right({.m = 21, .n = 75, .k = 336, .batch = 2},
               {{.split_k = 3}, {.stream_k = 1, .stream_k_blocks = 5}});
}

TEST_F(EveryFusedGemm, TakesSizesOfZeroAndOne) {
  for (const Shape& shape : std::vector<Shape>{{0, 5, 7}, {5, 0, 7}, {5, 7, 0}, {1, 1, 1}})
    expect_right(shape);
}

TEST_F(EveryFusedGemm, RunsTheEpiloguesThatAreCompiledIn) {
  std::set<const Instance*> idle;
  for (const GemmKind& kind : fused_kinds()) {
    for (const Instance* instance : usable(fused_gemm_instances(kind))) {
      if (!interprets(instance)) idle.insert(instance);
    }
    for (const Steps& steps : kCommon) {
      if (idle.empty()) break;
      FusedCase gemm(kind, kEmulated ? Shape{131, 141, 144} : Shape{531, 557, 400}, steps);
      gemm.add_d("n");
      if (steps.size() == 3) gemm.add_d("mn");
      std::erase_if(idle, [&](const Instance* instance) {
        if (!instance->why_unsupported(gemm.problem).empty()) return false;
        for (const int parts : {1, 2}) EXPECT_EQ(gemm.fault(*instance, {.split_k = parts}), "");
        return true;
      });
    }
  }
  EXPECT_THAT(idle, testing::IsEmpty());
}

TEST_F(EveryFusedGemm, HasEveryStepAndReadsEveryType) {
  for (const GemmKind& kind : sample_kinds()) {
    for (int code = 0; code < static_cast<int>(expression); ++code) {
      const auto step = static_cast<StepKind>(code);
      FusedCase gemm(kind, {9, 43, 16},
                     {{scale, 0, 0.25}, {step == sqrt ? abs : scale}, {step, 0, 0.5, 1.5, 3}});
      gemm.add_d("mn");
      for (const Instance* instance : usable(fused_gemm_instances(kind))) {
        if (interprets(instance)) {
          EXPECT_EQ(gemm.fault(*instance), "") << "step " << code;
        }
      }
    }
    for (int code = 0; code <= static_cast<int>(DataType::bf8_fnuz); ++code) {
      if (static_cast<DataType>(code) == DataType::tf32) continue;
      FusedCase gemm(kind, {9, 43, 16}, {{add, 0}, {multiply, 1}});
      gemm.add_d("mn", static_cast<DataType>(code)).add_d("1", static_cast<DataType>(code));
      EXPECT_EQ(gemm.fault(select(gemm.problem)), "") << "type " << code;
    }
  }
}

bool takes_second_operands(const GemmKind& kind) {
  return kind.b_packing == Packing::strided &&
         (kind.compute_type == DataType::f16 || kind.compute_type == DataType::bf16 ||
          kind.compute_type == DataType::f32);
}

TEST_F(EveryFusedGemm, MergesTwoAsOrTwoBs) {
  for (const GemmKind& kind : fused_kinds()) {
    if (!takes_second_operands(kind)) continue;
    for (const int which : {1, 2, 3}) {
      FusedCase gemm(kind, {.m = 19, .n = 70, .k = 75, .batch = 2}, {{scale, 0, 0.0625}});
      if ((which & 1) != 0) gemm.add_second(false, OperandOp::add);
      if ((which & 2) != 0) gemm.add_second(true, OperandOp::multiply);
      EXPECT_EQ(gemm.fault(*fused_gemm_instances(kind)[0], {.split_k = which}), "")
          << describe(kind);
    }
  }
}

TEST_F(EveryFusedGemm, TakesMoreGroupsThanOneLaunchHolds) {
  for (const GemmKind& kind : fused_kinds()) {
    for (const bool has_second : {false, true}) {
      if (has_second && !takes_second_operands(kind)) continue;
      std::deque<FusedCase> groups;
      GroupedGemmProblem problem;
      for (int i = 0; i < 11; ++i) {
        // One has no rows, one no depth, and some are aligned.
        const Shape shape{i == 3 ? 0 : 16 + 13 * (i % 2), i == 0 ? 144 : 16 + i % 3,
                          i == 5 ? 0 : 16 + i % 2};
        FusedCase& group =
            groups.emplace_back(kind, shape, Steps{{scale, 0, 0.125}, {add, 0}, {multiply, 1}});
        group.add_d("n", DataType::f32).add_d("mn");
        if (has_second) group.add_second(true, OperandOp::multiply);
        problem.groups.push_back(group.problem);
      }
      for (const Instance* instance : usable(fused_grouped_gemm_instances(kind))) {
        if (has_second && !instance->traits().general) continue;
        for (const FusedCase& group : groups) group.poison_output();
        instance->launch(problem);
        for (FusedCase& group : groups)
          EXPECT_EQ(group.why_output_wrong(), "") << instance->name() << ", " << describe(kind);
      }
    }
  }
}

}  // namespace
}  // namespace ck::test
