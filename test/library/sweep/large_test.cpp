// Long rows, many rows and distant elements. The emulator runs smaller ones.
#include <fmt/core.h>

#include "library/sweep/sweep_case.hpp"
#include "profiler/options.hpp"

namespace ck::test {
namespace {

using profiler::kEmulated;

/// The automatic instance must be right, and give the same bits each time.
void expect_right(const Problem& blank, const std::string& fields, std::string_view output) {
  const SweepCase each(problem_of(blank, fields));
  const Instance& instance = *takers_of(each.problem).at(0);
  EXPECT_EQ(each.why_wrong(instance), "") << fields;
  each.run(instance);
  const std::vector<double> first = each.get(output);
  each.run(instance);
  EXPECT_TRUE(each.get(output) == first) << fields;
}

constexpr int kLongest = kEmulated ? 1 << 18 : 1 << 24;

TEST(LargeSweep, OneLongNorm) {
  expect_right(
      NormProblem{},
      fmt::format("x=f16:1x{0}/reduce_dims=1/q=i8:1x{0}/scale=f32:1x1/mean=f32:1x1", kLongest),
      "mean");
}

TEST(LargeSweep, OneLongSoftmax) {
  expect_right(SoftmaxProblem{},
               fmt::format("x=f16:{0}/reduce_dims=0/y=f32:{0}/log_sum_exp=f32:1", kLongest - 1),
               "log_sum_exp");
}

TEST(LargeSweep, LongColumns) {
  expect_right(
      ReduceProblem{},
      fmt::format("op=min/x=f16:{}x24/reduce_dims=0/y=f16:1x24/indices=i32:1x24", kLongest / 32),
      "indices");
}

TEST(LargeSweep, ALongTopk) {
  expect_right(
      TopkProblem{},
      fmt::format("x=f32:2x{}/dim=1/values=f32:2x50/indices=i32:2x50/softmax=1", kLongest / 4),
      "values");
}

TEST(LargeSweep, ManyTokens) {
  const int tokens = kLongest / 64;
  expect_right(
      MoeSortingProblem{},
      fmt::format("topk_ids=i32:{0}x8/weights=f32:{0}x8/experts=256/unit_size=32/token_ids=i32:{1}/"
                  "sorted_weights=f32:{1}/expert_ids=i32:{1}/total=i32:1",
                  tokens, moe_sorting_capacity(tokens, 8, 256, 32)),
      "token_ids");
}

TEST(LargeSweep, AFewLongRowsAreSplitAmongBlocks) {
  const Problem problem =
      problem_of(SoftmaxProblem{}, "x=f16:2x16777216/reduce_dims=1/y=f16:2x16777216");
  EXPECT_GT(takers_of(problem).at(0)->workspace_bytes(problem), 0);
}

TEST(LargeSweep, AKernelWithOneTurnForEachBlockRefusesMoreThanAGridHolds) {
  // 2^30 - 1 pieces, of which 2^22 - 1 blocks of 256 would miss the last 255.
  const Problem problem =
      problem_of(ElementwiseProblem{}, "inputs=f16:32767x32769x8/y=f16:32767x32769x8");
  const std::vector<const Instance*> takers = takers_of(problem);
  ASSERT_FALSE(takers.empty());
  for (const Instance* instance : takers)
    EXPECT_THAT(instance->name(), testing::Not(testing::EndsWith("_256x1")));
}

TEST(LargeSweep, OffsetsDoNotWrap) {
  // The gaps are never touched. The first stride fits 31 bits of bytes, and its multiples do not.
  for (const std::int64_t stride : {(1 << 30) - 64, 1 << 30}) {
    const ck_tile::DeviceMem memory((3 * stride + 64) * 2);
    const OutputTensor far{memory.GetDeviceBuffer(), DataType::f16, {4, 64}, {stride, 1}};
    for (const Problem& problem :
         {Problem{SoftmaxProblem{as_input(far), {1}, far, 64}},
          Problem{ElementwiseProblem{ElementwiseOp::sqrt, {as_input(far)}, far}}}) {
      for (const Instance* instance : takers_of(problem)) {
        profiler::upload(std::vector(256, 4.0), as_input(far));
        instance->launch(problem);
        EXPECT_THAT(profiler::download(far),
                    testing::Each(std::holds_alternative<SoftmaxProblem>(problem) ? 1 : 2))
            << instance->name();
      }
    }
  }
}

}  // namespace
}  // namespace ck::test
