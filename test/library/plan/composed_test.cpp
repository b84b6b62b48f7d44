// Plans that are made of copies and slices.
#include <fmt/format.h>

#include <random>

#include "library/plan/plan_as_instance.hpp"
#include "library/select/fixture.hpp"
#include "library/sweep/sweep_case.hpp"
#include "profiler/selftest/fused_case.hpp"

namespace ck::test {
namespace {

using Composed = Selection;

TEST_F(Composed, AGemmIsSlicedToFitItsWorkspace) {
  std::mt19937 random(1);
  const auto draw = [&](int least, int most) {
    return least + static_cast<int>(random() % (most - least + 1));
  };
  int sliced = 0;
  for (int round = 0; round < 6; ++round) {
    const GemmCase gemm(kHalf, {.m = draw(130, 300),
                                .n = draw(130, 300),
                                .k = 2 * draw(20, 40) + 1,
                                .batch = round % 3 == 0 ? 3 : 1,
                                .pitch = 1,
                                .misaligned_b = round % 2});
    for (const Instance* instance : gemm_instances(kHalf)) {
      if (instance->traits().general || random() % 8 != 0) continue;
      if (!instance->why_unsupported(gemm.problem).empty()) continue;
      const Plan roomy = prepare(gemm.problem, {.instance = instance});
      const std::size_t limit = roomy.workspace_bytes() * draw(50, 80) / 100;
      const Plan plan = prepare(gemm.problem, {.instance = instance, .workspace_limit = limit});
      EXPECT_LE(plan.workspace_bytes(), limit);
      EXPECT_EQ(gemm.fault(PlanAsInstance(plan)), "") << instance->name();
      sliced += &plan.instance() == instance && plan.workspace_bytes() > 0 ? 1 : 0;
    }
  }
  EXPECT_GT(sliced, 3);
}

TEST_F(Composed, PreshuffledWeightsAreCopiedInSlicesOfColumns) {
  GemmKind kind = kHalf;
  kind.b_packing = Packing::preshuffled;
  for (const int batch : {1, 2}) {
    GemmCase gemm(kind, {.m = 40, .n = 301, .k = 72, .batch = batch});
    gemm.problem.b[0].strides.clear();
    for (const Instance* instance : usable(gemm_instances(kind))) {
      const bool copies = instance->name().find("hopper") != std::string::npos;
      const std::size_t limit = 1 << 15;  // Under half of the copy.
      const Plan plan = prepare(gemm.problem, {.instance = instance, .workspace_limit = limit});
      if (copies) {
        EXPECT_EQ(&plan.instance(), instance);
      }
      EXPECT_EQ(gemm.fault(PlanAsInstance(plan)), "") << instance->name();
    }
  }
}

TEST_F(Composed, AKernelThatReadsInPlaceBeatsManyThinSlices) {
  GemmProblem gemm = half_gemm(256, 4096, 4096);
  gemm.b[0].packing = Packing::preshuffled;
  const Plan plan = prepare(gemm, {.workspace_limit = 1 << 20});
  EXPECT_THAT(plan.instance().name(), testing::HasSubstr("preshuffled"));
}

TEST_F(Composed, ASliceOfOneRowOrColumnKeepsItsEpilogue) {
  using enum StepKind;
  int sliced = 0;
  for (const auto& [m, n] : {std::pair{65, 8}, {8, 65}}) {
    selftest::FusedCase gemm(kHalf, {.m = m, .n = n, .k = 63, .pitch = 1},
                             {{multiply, 0}, {multiply, 1}, {add, 2}, {add, 3}, {relu}});
    gemm.add_d("n").add_d("m").add_d("mn").add_d("n", DataType::f32);
    for (const Instance* instance : usable(fused_gemm_instances(kHalf))) {
      if (!instance->why_unsupported(gemm.problem).empty()) continue;
      const std::size_t whole = instance->workspace_bytes(gemm.problem);
      if (whole == 0) continue;
      const Plan plan = prepare(gemm.problem, {.instance = instance, .workspace_limit = whole - 1});
      sliced += &plan.instance() == instance && plan.workspace_bytes() > 0 ? 1 : 0;
      EXPECT_EQ(gemm.fault(PlanAsInstance(plan)), "") << instance->name();
    }
  }
  EXPECT_GT(sliced, 3);
}

TEST_F(Composed, SlicesThatStartAtOneAddressGetCopiesOfTheirOwn) {
  // The batches overlap: the second starts where the first's last, shorter slice does.
  const GemmKind kind{DataType::f16, DataType::f16, DataType::f16, MatrixLayout::column_major,
                      MatrixLayout::row_major};
  const auto restride = [](int operand, std::vector<int64_t>& strides) {
    if (operand == 0) strides = {64, 1, 201};
  };
  GemmCase gemm(kind, {.m = 96, .n = 32, .k = 32, .batch = 2, .restride = restride});
  int copied = 0;
  for (const Instance* instance : usable(gemm_instances(kind))) {
    const Plan plan = prepare(gemm.problem, {.instance = instance, .workspace_limit = 6000});
    copied += plan.workspace_bytes() > 0 ? 1 : 0;
    EXPECT_EQ(gemm.fault(PlanAsInstance(plan)), "") << instance->name();
  }
  EXPECT_GT(copied, 0);
}

TEST_F(Composed, HugeUnalignedOperandsGetAFastKernelAndABoundedWorkspace) {
  for (const auto& [m, n, k] : {std::array<int64_t, 3>{32771, 32771, 32771},
                                {1 << 20, 1001, 1001},
                                {1001, 1001, (1 << 20) + 1}}) {
    const GemmProblem problem = half_gemm(m, n, k);
    const Plan plan = prepare(problem);
    EXPECT_FALSE(plan.instance().traits().general) << describe(problem);
    EXPECT_LT(plan.workspace_bytes(), std::size_t{1} << 31) << describe(problem);
  }
}

TEST_F(Composed, MisalignedAttentionRunsOnAlignedCopies) {
  for (const char* lengths : {"", "/query_lengths=i32:2"}) {
    const SweepCase each(
        problem_of(
            AttentionProblem{},
            std::string(
                "query=f16:2x2x70x64/key=f16:2x1x90x64/value=f16:2x1x90x64/out=f16:2x2x70x64") +
                lengths),
        1);
    const bool has_lengths = *lengths != 0;
    if (has_lengths) each.set("query_lengths", {70, 9});
    for (const Instance* instance : takers_of(each.problem)) {
      const Plan plan = prepare(each.problem, {.instance = instance});
      EXPECT_EQ(each.why_wrong(PlanAsInstance(plan)), "") << instance->name();
      EXPECT_TRUE(has_lengths || instance->traits().automatic || &plan.instance() == instance);
    }
  }
}

/// A pass of a convolution whose tensors are packed with their channels first.
Problem channels_first(int pass, const std::string& image, const std::string& filter,
                       const std::string& result, const std::string& rest) {
  if (pass == 0)
    return problem_of(ConvProblem{}, fmt::format("x={}/w={}/y={}/{}", image, filter, result, rest));
  if (pass == 1) {
    return problem_of(ConvBackwardDataProblem{},
                      fmt::format("dy={}/w={}/dx={}/{}", result, filter, image, rest));
  }
  return problem_of(ConvBackwardWeightProblem{},
                    fmt::format("dy={}/x={}/dw={}/{}", result, image, filter, rest));
}

TEST_F(Composed, AConvolutionIsTransposedInSlicesOfImages) {
  struct Layer {
    const char* image;
    const char* filter;
    const char* result;
    const char* window;
  };
  for (const auto& [image, filter, result, window] :
       {Layer{"f16:1x7x16x37", "f16:1x24x16x3", "f16:1x7x24x37", "window=3:1:1:1"},
        Layer{"f16:1x5x8x7x7", "f16:1x16x8x3x3", "f16:1x5x16x4x4", "window=3x3:2,2:1,1:1,1"},
        Layer{"f16:1x6x16x9x12", "f16:1x8x16x1x1", "f16:1x6x8x5x5", "window=1x1:2,3:1,1:0,0"},
        Layer{"f16:2x4x8x3x4x5", "f16:2x8x8x1x3x3", "f16:2x4x8x3x4x5",
              "window=1x3x3:1,1,1:1,1,1:0,1,1"}}) {
    for (int pass = 0; pass < 3; ++pass) {
      const char* output = std::array{result, image, filter}.at(pass);
      for (const std::string& steps :
           {std::string(), fmt::format("/ds={}/epilogue=add,relu", output)}) {
        const SweepCase each(channels_first(pass, image, filter, result, window + steps), pass % 2);
        const Instance* transposing =
            find_instance(select(each.problem).operation() + "_via_channels_last");
        if (transposing == nullptr) GTEST_SKIP() << "built without maps";
        const std::size_t all = prepare(each.problem, {.instance = transposing}).workspace_bytes();
        int ran = 0;
        for (const std::size_t limit : {all, all * 9 / 10, all * 3 / 4}) {
          const Plan plan =
              prepare(each.problem, {.instance = transposing, .workspace_limit = limit});
          EXPECT_LE(plan.workspace_bytes(), limit);
          EXPECT_EQ(each.why_wrong(PlanAsInstance(plan)), "") << describe(each.problem);
          ran += &plan.instance() == transposing ? 1 : 0;
        }
        EXPECT_GE(ran, pass == 2 ? 1 : 2) << describe(each.problem);
      }
    }
  }
}

TEST_F(Composed, AFiltersGradientIsSummedOverSlices) {
  const SweepCase each(channels_first(2, "f16:1x9x8x200", "f16:1x8x8x3", "f16:1x9x8x200",
                                      "window=3:1:1:1/ds=f16:1x8x8x3/epilogue=multiply,relu"));
  const Instance* transposing = find_instance("conv_bwd_weight_via_channels_last");
  if (transposing == nullptr) GTEST_SKIP() << "built without maps";
  const Plan plan = prepare(each.problem, {.instance = transposing, .workspace_limit = 24 << 10});
  EXPECT_EQ(&plan.instance(), transposing);
  EXPECT_EQ(each.why_wrong(PlanAsInstance(plan)), "");
}

TEST_F(Composed, AGradientInF64IsNotSummedInF32) {
  const SweepCase each(
      channels_first(2, "f32:1x9x8x200", "f64:1x8x8x1", "f32:1x9x8x200", "window=1:1:1:0"));
  each.set("x", {1055});
  each.set("dy", {1057});
  each.run(PlanAsInstance(
      prepare(each.problem, {.instance = find_instance("conv_bwd_weight_via_channels_last"),
                             .workspace_limit = 40 << 10})));
  EXPECT_THAT(each.get("dw"), testing::Each(1055.0 * 1057 * 1800));
}

TEST_F(Composed, AnMoeLayerTakesItsTokensInSlices) {
  const SweepCase each(problem_of(MoeProblem{},
                                  "x=bf16:8195x16/logits=f32:8195x3/gate=bf16:3x16x16/"
                                  "up=bf16:3x16x16/down=bf16:3x16x16/out=bf16:8195x16/topk=1"));
  if (takers_of(each.problem).empty()) GTEST_SKIP() << "built without MoE layers";
  const std::size_t limit = prepare(each.problem).workspace_bytes() * 3 / 4;
  const Plan plan = prepare(each.problem, {.workspace_limit = limit});
  EXPECT_LE(plan.workspace_bytes(), limit);
  EXPECT_EQ(each.why_wrong(PlanAsInstance(plan)), "");
}

TEST_F(Composed, NoPlanAsksForMoreThanAGibibyteOrTwiceItsOperands) {
  for (const auto& [blank, fields] : std::vector<std::pair<Problem, const char*>>{
           {ConvProblem{},
            "x=f16:1x64x128x512x512/w=f16:1x128x128x3x3/y=f16:1x64x128x512x512/"
            "window=3x3:1,1:1,1:1,1"},
           {ConvBackwardWeightProblem{},
            "dy=f16:1x64x128x512x512/x=f16:1x64x128x512x512/dw=f16:1x128x128x3x3/"
            "window=3x3:1,1:1,1:1,1"},
           {MoeProblem{},
            "x=bf16:131072x512/logits=f32:131072x16/gate=bf16:16x1024x512/up=bf16:16x1024x512/"
            "down=bf16:16x512x1024/out=bf16:131072x512/topk=8"}}) {
    const Problem problem = problem_of(blank, fields);
    if (takers_of(problem).empty()) continue;
    const Plan plan = prepare(problem);
    EXPECT_LT(plan.workspace_bytes(), 1 << 30) << fields;
    EXPECT_FALSE(plan.instance().traits().general) << fields;
  }
}

}  // namespace
}  // namespace ck::test
