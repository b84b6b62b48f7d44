// Sinks, caches in f8, MLA and mixed batches, with every instance that takes them.
#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "ck/select.hpp"
#include "library/attention/tokens.hpp"

namespace ck::test {
namespace {

using std::numbers::ln2;

TEST(Sinks, JoinTheDenominatorOnce) {
  for (const char* splits : {"/splits=1", "/splits=3"}) {
    const auto with_sink = [&](double sink, double out, double log_sum_exp) {
      expect(AttentionProblem{}, one_head(1, 256) + "/sinks=f32:1" + splits,
             {{"query", {0}}, {"value", {8}}, {"sinks", {sink}}},
             {{"out", tokens({out})}, {"log_sum_exp", {log_sum_exp}}}, 4 * kClose);
    };
    with_sink(std::log(768), 2, 10 * ln2);
    with_sink(-kInf, 8, 8 * ln2);
    with_sink(200, 0, 200);
    with_sink(0x1p40, 0, 0x1p40);
    with_sink(kInf, kNan, kNan);
    with_sink(kNan, kNan, kNan);
  }
}

TEST(Sinks, AreTheLogSumExpOfAQueryWithoutKeys) {
  expect(AttentionProblem{}, one_head(2, 1) + "/right=0/bottom_right=1/sinks=f16:1",
         {{"query", {0}}, {"value", {6}}, {"sinks", {0}}},
         {{"out", tokens({0, 3})}, {"log_sum_exp", {0, ln2}}}, kClose);
}

TEST(Sinks, FollowTheirHeadsInDecoding) {
  for (const char* splits : {"/splits=1", "/splits=2"}) {
    const SweepCase each(problem_of(
        AttentionProblem{},
        std::string("query=f16:2x6x1x16/key=f16:2x2x9x16/value=f16:2x2x9x16/out=f16:2x6x1x16/"
                    "log_sum_exp=f32:2x6x1/sinks=f32:6") +
            splits));
    for (const Instance* instance : takers_of(each.problem))
      EXPECT_EQ(each.why_wrong(*instance), "") << instance->name() << splits;
  }
}

constexpr const char* kF8Head =
    "query=f16:1x1x1x16/key=f8_ocp:1x1x4x16/value=f8_ocp:1x1x4x16/out=f16:1x1x1x16/"
    "key_lengths=i32:1/device_key_scale=f32:1/device_value_scale=f32:1/key_scale=0.5/value_scale=4";

// The weights are 1 : 2 : 4. The last token is stale.
TEST(F8Cache, IsMultipliedByBothKindsOfScale) {
  const auto weigh = [](double key_scale, double out) {
    expect(AttentionProblem{}, fmt::format("{}/scale={}", kF8Head, ln2 / 16),
           {{"query", {1}},
            {"key", tokens({0, 1, 2, kNan})},
            {"value", tokens({7, 14, 0, kNan})},
            {"key_lengths", {3}},
            {"device_key_scale", {key_scale}},
            {"device_value_scale", {0.5}}},
           {{"out", tokens({out})}}, kClose);
  };
  weigh(2, 10);
  for (const double bad : {0.0, -1.0, kNan}) weigh(bad, kNan);
}

// The products may be in f16, whose range is far narrower. The weights are 1 : 2 : 4.
TEST(F8Cache, TakesQueriesOfAnyMagnitudeInBf16) {
  for (const double unit : {0x1p-50, 1.0, 0x1p50}) {
    expect(AttentionProblem{},
           fmt::format("query=bf16:1x1x4x16/key=f8_ocp:1x1x3x16/value=f8_ocp:1x1x3x16/"
                       "out=bf16:1x1x4x16/scale={}",
                       ln2 / 16 / unit),
           {{"query", tokens({unit, 0x1p40 * unit, 0, kInf})},
            {"key", tokens({0, 1, 2})},
            {"value", tokens({7, 14, 0})}},
           {{"out", tokens({5, 0, 7, kNan})}}, kClose);
  }
}

TEST(F8Cache, IsFilledWithSaturatedQuotients) {
  expect(AppendKvProblem{},
         "key=f16:1x1x1x4/value=f16:1x1x1x2/key_cache=f8_ocp:1x1x1x4/value_cache=f8_ocp:1x1x1x2/"
         "cached_lengths=i32:1/key_scale=0.5/value_scale=4",
         {{"key", {1, 8.5, -1000, kInf}}, {"value", {1, 76}}, {"cached_lengths", {0}}},
         {{"key_cache", {2, 16, -448, kNan}}, {"value_cache", {0.25, 20}}});
  expect(AppendKvProblem{},
         "key=f16:1x1x1x2/value=f16:1x1x1x0/key_cache=f8_ocp:1x1x1x2/value_cache=f8_ocp:1x1x1x0/"
         "cached_lengths=i32:1/key_scale=1e-36",
         {{"key", {-1000, 0}}, {"cached_lengths", {0}}}, {{"key_cache", {-448, 0}}});
}

TEST(Mla, FindsItsValuesInTheKeys) {
  for (const char* cache : {"f16", "f8_ocp"}) {
    SweepCase each(problem_of(
        AttentionProblem{},
        fmt::format(
            "query=f16:2x20x2x576/key={0}:20x1x16x576/value={0}:20x1x16x512/"
            "out=f16:2x20x2x512/page_table=i32:2x10/key_lengths=i32:2/right=0/bottom_right=1",
            cache)));
    each.set("key_lengths", {150, 7});
    auto& p = std::get<AttentionProblem>(each.problem);
    p.value.data = p.key.data;
    p.value.strides = p.key.strides;
    for (const Instance* instance : takers_of(each.problem))
      EXPECT_EQ(each.why_wrong(*instance), "") << instance->name();
  }
}

TEST(MixedBatch, IsRightWhateverTheLengths) {
  const SweepCase each(problem_of(
      AttentionProblem{},
      "query=f16:1x4x40x32/key=f16:160x2x32x32/value=f16:160x2x32x32/out=f16:1x4x40x32/"
      "log_sum_exp=f32:1x4x40/query_starts=i32:5/page_table=i32:4x40/key_lengths=i32:4/right=0/"
      "bottom_right=1/sinks=f32:4"));
  for (const auto& [starts, lengths] :
       std::vector<std::pair<Values, Values>>{{{0, 1, 35, 39, 40}, {1280, 100, 700, 1}},
                                              {{0, 0, 5, 6, 7}, {0, 5, 0, 1279}},
                                              {{0, 10, 20, 30, 40}, {10, 64, 65, 33}}}) {
    each.set("query_starts", starts);
    each.set("key_lengths", lengths);
    for (const Instance* instance : takers_of(each.problem))
      EXPECT_EQ(each.why_wrong(*instance), "") << instance->name();
  }
}

TEST(MixedBatch, ListsMoreSequencesThanABlockHasThreads) {
  constexpr int kSequences = 300;
  const SweepCase each(problem_of(
      AttentionProblem{},
      fmt::format("query=f16:1x1x{0}x16/key=f16:{0}x1x600x16/value=f16:{0}x1x600x16/"
                  "out=f16:1x1x{0}x16/query_starts=i32:{1}/key_lengths=i32:{0}/max_query_length=1",
                  kSequences, kSequences + 1)));
  Values starts(kSequences + 1);
  std::iota(starts.begin(), starts.end(), 0);
  Values lengths(kSequences, 3);
  lengths[7] = lengths[290] = 600;
  each.set("query_starts", starts);
  each.set("key_lengths", lengths);
  EXPECT_EQ(each.why_wrong(select(each.problem)), "");
}

TEST(SplitKeys, KeepAnInfiniteValueInAnySplit) {
  constexpr int kKeys = 700;
  for (const int key : {0, kKeys - 1}) {
    Values values(kKeys, 1);
    values[key] = kInf;
    expect(AttentionProblem{}, tensors_of_a_head(1, kKeys) + "/splits=3",
           {{"query", {0}}, {"value", tokens(values)}}, {{"out", tokens({kInf})}});
  }
}

TEST(SplitKeys, TakeABatchWithoutSequences) {
  const SweepCase each(
      problem_of(AttentionProblem{},
                 tensors_of_a_head(8, 4096) + "/query_starts=i32:1/key_starts=i32:1/splits=4"));
  for (const Instance* instance : takers_of(each.problem))
    EXPECT_EQ(each.why_wrong(*instance), "") << instance->name();
}

TEST(BatchInvariance, ThrowsRatherThanDoWithoutItsWorkspace) {
  const Problem problem = problem_of(AttentionProblem{}, one_head(1, 2000));
  EXPECT_GT(prepare(problem, {.batch_invariant = true}).workspace_bytes(), 0);
  EXPECT_EQ(prepare(problem, {.workspace_limit = 0}).workspace_bytes(), 0);
  EXPECT_THROW(select(problem, {.has_workspace = false, .batch_invariant = true}),
               std::runtime_error);
}

}  // namespace
}  // namespace ck::test
