// Results that were worked out by hand, and faults that other libraries have had.
#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "library/attention/tokens.hpp"
#include "profiler/options.hpp"
#include "profiler/reference/philox.hpp"

namespace ck::test {
namespace {

using std::numbers::ln2;

TEST(Philox, GivesTheKnownAnswersOfRandom123) {
  using profiler::philox;
  using Words = profiler::PhiloxWords;
  EXPECT_EQ(philox({}, {}), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}),
            (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Attention, DecodesHeadsThatShareKeysUnderEachMask) {
  for (const std::string mask :
       {"", "/right=0", "/right=0/bottom_right=1", "/left=9/bottom_right=1"}) {
    const SweepCase each(problem_of(
        AttentionProblem{},
        "query=f16:2x6x1x16/key=f16:2x2x37x16/value=f16:2x2x37x16/out=f16:2x6x1x16:16,32,0,1/"
        "log_sum_exp=f32:2x6x1" +
            mask));
    for (const Instance* instance : takers_of(each.problem))
      EXPECT_EQ(each.why_wrong(*instance), "") << instance->name() << mask;
  }
}

TEST(Attention, AveragesTheValuesThatTheMaskShows) {
  const NamedValues inputs{{"query", {0}}, {"value", tokens({1, 3, 5, 11})}};
  for (const auto& [mask, out] :
       std::map<std::string, Values>{{"", {5, 5}},
                                     {"/right=0", {1, 2}},
                                     {"/right=0/bottom_right=1", {3, 5}},
                                     {"/left=1/right=0/bottom_right=1", {4, 8}},
                                     {"/left=0/right=1", {2, 4}},
                                     {"/left=0/bottom_right=1", {8, 11}}}) {
    expect(AttentionProblem{}, one_head(2, 4) + mask, inputs, {{"out", tokens(out)}});
  }
  expect(AttentionProblem{}, one_head(4, 2) + "/right=0/bottom_right=1", inputs,
         {{"out", tokens({0, 0, 1, 2})}, {"log_sum_exp", {-kInf, -kInf, 0, ln2}}}, kClose);
}

// Each way gives the values 7, 14 and 0 weights in the ratio 1 : 2 : 4, or the reverse.
TEST(Attention, WeighsByScaleBiasAlibiAndCap) {
  const auto weigh = [](const std::string& fields, NamedValues inputs, double out, double total) {
    inputs.insert({{"query", {0}}, {"value", tokens({7, 14, 0})}});
    expect(AttentionProblem{}, one_head(1, 3) + fields, inputs,
           {{"out", tokens({out})}, {"log_sum_exp", {std::log(total)}}}, kClose);
  };
  const NamedValues rising{{"query", {1}}, {"key", tokens({0, 1, 2})}};
  weigh(fmt::format("/scale={}", ln2 / 16), rising, 5, 7);
  weigh(fmt::format("/scale={}", -ln2 / 16), rising, 8, 1.75);
  weigh("/bias=f32:1x1x1x3", {{"bias", {0, ln2, 2 * ln2}}}, 5, 7);
  weigh("/alibi_slopes=f32:1x1", {{"alibi_slopes", {ln2}}}, 5, 1.75);
  weigh("/alibi_slopes=f32:1x1/right=2", {{"alibi_slopes", {ln2}}}, 8, 1.75);
  weigh(fmt::format("/soft_cap={}", ln2), {{"query", {1}}, {"key", tokens({-90, 0, 90})}}, 5, 3.5);
}

// Scaled, these scores are rounded by more than a weight's whole range.
TEST(Attention, WeighsHugeScoresAlike) {
  Values values(200, 1);
  std::fill_n(values.begin(), 50, 5);
  for (const std::string splits : {"/splits=1", "/splits=3"}) {
    for (const double size : {10000, 12288, 60000}) {
      expect(AttentionProblem{}, one_head(2, 200, 64) + splits,
             {{"query", {size}}, {"key", {size}}, {"value", tokens(values, 64)}},
             {{"out", tokens({2, 2}, 64)}});
    }
    expect(AttentionProblem{}, one_head(2, 200, 64) + "/bias=f32:1x1x2x200" + splits,
           {{"query", {0}}, {"bias", {-1e9}}, {"value", tokens(values, 64)}},
           {{"out", tokens({2, 2}, 64)}});
  }
}

TEST(Attention, SharesAKeyHeadAmongNeighbours) {
  expect(AttentionProblem{},
         "query=bf16:1x4x1x16/key=bf16:1x2x1x16/value=bf16:1x2x1x16/out=bf16:1x4x1x16",
         {{"value", tokens({3, 5})}}, {{"out", tokens({3, 3, 5, 5})}});
}

// These are the bytes of Philox's answer to zeros. Six are at most 127.
TEST(Attention, DropsByTheBytesOfPhilox) {
  Values bytes;
  for (const int byte : {0xd5, 0xe8, 0x27, 0x66, 0x8d, 0xc5, 0x69, 0xe1, 0x4c, 0xac, 0x57, 0xbc,
                         0xd8, 0xdb, 0x00, 0x9b}) {
    bytes.push_back(static_cast<std::int8_t>(byte));
  }
  expect(AttentionProblem{}, one_head(1, 16) + "/dropout=0.5/random=i8:1x1x1x16",
         {{"query", {0}}, {"value", {1}}},
         {{"out", tokens({0.75})}, {"random", bytes}, {"log_sum_exp", {4 * ln2}}}, kClose);
}

// A probability of 0.99 keeps 3 bytes of 256, and the only such byte here is 0x00.
TEST(Attention, DividesByTheShareThatDropoutKeeps) {
  expect(AttentionProblem{}, one_head(1, 16) + "/dropout=0.99", {{"query", {0}}, {"value", {3}}},
         {{"out", tokens({16})}});
}

// Each of these weights is less than half of the least f16.
TEST(Attention, KeepsWeightsThatF16WouldLose) {
  constexpr int kKeys = 2049;
  Values keys(kKeys, 0);
  Values values(kKeys, 0x1p15);
  keys[0] = 26;
  values[0] = 0;
  expect(AttentionProblem{}, one_head(1, kKeys) + fmt::format("/splits=1/scale={}", ln2 / 16),
         {{"query", {1}}, {"key", tokens(keys)}, {"value", tokens(values)}},
         {{"out", tokens({1})}});
}

TEST(Attention, GivesZeroForAFullyMaskedRow) {
  Values bias(64, 0);
  Values out(64, 2);
  Values log_sum_exp(64, 6 * ln2);
  for (const int row : {0, 37}) {
    bias[row] = log_sum_exp[row] = -kInf;
    out[row] = 0;
  }
  for (const char* splits : {"/splits=1", "/splits=2"}) {
    expect(AttentionProblem{}, one_head(64, 64, 64) + "/bias=f16:1x1x64x64" + splits,
           {{"query", {0}}, {"value", {2}}, {"bias", tokens(bias, 64)}},
           {{"out", tokens(out, 64)}, {"log_sum_exp", log_sum_exp}}, kClose);
  }
}

TEST(Attention, GivesZeroForASequenceWithoutKeys) {
  for (const int features : {68, 64}) {
    const std::string fields = one_head(6, 4, features) + "/query_starts=i32:5/key_starts=i32:5";
    const NamedValues inputs{{"query", {0}},
                             {"value", tokens({1, 3, 5, 7}, features)},
                             {"query_starts", {0, 1, 3, 4, 6}},
                             {"key_starts", {0, 0, 2, 2, 4}}};
    expect(AttentionProblem{}, fields, inputs,
           {{"out", tokens({0, 2, 2, 0, 6, 6}, features)},
            {"log_sum_exp", {-kInf, ln2, ln2, -kInf, ln2, ln2}}},
           kClose);
    expect(AttentionProblem{}, fields + "/min_query_length=1", inputs,
           {{"out", tokens({kNan, 2, 2, kNan, 6, 6}, features)}});
  }
}

TEST(SageAttention, RestoresItsInputs) {
  const std::string fields = fmt::format(
      "query=i8:1x1x1x16/key=i8:1x1x3x16/value=f8:1x1x3x16/out=bf16:1x1x1x16/scale={}/", ln2 / 16);
  const Values value = tokens({7, 14, 0});
  expect(
      SageAttentionProblem{},
      fields +
          "scale_mode=per_tensor/query_scale=f32:1x1x1/key_scale=f32:1x1x1/value_scale=f32:1x1x1",
      {{"query", {-128}},
       {"key", tokens({0, -4, -8})},
       {"value", value},
       {"query_scale", {1 / 256.0}},
       {"key_scale", {0.5}},
       {"value_scale", {3}}},
      {{"out", tokens({15})}});
  // The query's pairs are (-1, 2), and the keys' (0, 0), (1, 1) and (-8, -3).
  expect(SageAttentionProblem{}, fields + "precision=int4",
         {{"query", {0xf2 - 256}}, {"key", tokens({0x00, 0x11, 0x8d - 256})}, {"value", value}},
         {{"out", tokens({5})}});
}

// A weight of 2^-14 is 0 in e4m3, unless it is enlarged first.
TEST(SageAttention, KeepsSmallWeights) {
  expect(
      SageAttentionProblem{},
      fmt::format("query=i8:1x1x1x16/key=i8:1x1x2x16/value=f8:1x1x2x16/out=bf16:1x1x1x16/scale={}",
                  ln2 / 16),
      {{"query", {1}}, {"key", tokens({14, 0})}, {"value", tokens({0, 128})}},
      {{"out", tokens({0x1p-7})}});
}

// Hopper's 8-bit instruction would lose the ones beside so long a sum.
TEST(SageAttention, SumsManyKeysExactly) {
  const int keys = profiler::kEmulated ? 1 << 11 : 1 << 16;
  Values values(keys, 1);
  std::fill_n(values.begin(), keys / 32, 96);
  expect(SageAttentionProblem{},
         fmt::format("query=i8:1x1x1x16/key=i8:1x1x{0}x16/value=f8:1x1x{0}x16/out=bf16:1x1x1x16",
                     keys),
         {{"query", {0}}, {"value", tokens(values)}}, {{"out", tokens({127 / 32.0})}});
}

// The small weights underflow in e4m3, or all round the same way.
TEST(SageAttention, AveragesEqualValuesToThemselves) {
  const int count = profiler::kEmulated ? 1 << 11 : 1 << 16;
  for (const double lead : {0.1, 4.0, 7.0, 9.5, 11.0, 13.0}) {
    Values keys(count, 0);
    keys[0] = lead;
    for (const char* precision : {"int8", "f8"}) {
      SCOPED_TRACE(fmt::format("{} with a lead of {}", precision, lead));
      expect(SageAttentionProblem{},
             tensors_of_a_head(1, count) + "/scale=0.0625/precision=" + precision,
             {{"query", {1}}, {"key", tokens(keys)}, {"value", {1}}}, {{"out", tokens({1})}});
    }
  }
}

// The leading key comes late, among whole steps of keys.
TEST(SageAttention, FindsTheLargestScoreAtAnyScale) {
  constexpr int kKeys = 1300;
  constexpr int kLeader = 1100;
  for (const char* type : {"i8", "f8"}) {
    for (const double factor : {0x1p-9, 1.0, 3e9, -0x1p-9, -3e9}) {
      SCOPED_TRACE(fmt::format("{} with the scale {}", type, factor));
      Values keys(kKeys, std::copysign(96, -factor));
      Values values(kKeys, 1);
      keys[kLeader] = std::copysign(112, factor);
      values[kLeader] = 6;
      expect(SageAttentionProblem{},
             fmt::format("query={0}:1x1x1x16/key={0}:1x1x{1}x16/value=f8:1x1x{1}x16/"
                         "out=bf16:1x1x1x16/precision={2}/scale={3}",
                         type, kKeys, type[0] == 'i' ? "int8" : "f8", factor),
             {{"query", {96}}, {"key", tokens(keys)}, {"value", tokens(values)}},
             {{"out", tokens({6})}});
    }
  }
}

TEST(SageAttention, QuantisesZerosToZeros) {
  for (const char* precision : {"int8", "f8", "int4"}) {
    expect(SageAttentionProblem{},
           fmt::format("query=f16:1x1x5x32/key=f16:1x1x20x32/value=f16:1x1x20x32/out=f16:1x1x5x32/"
                       "precision={}",
                       precision),
           {{"query", {0}}, {"key", {3}}, {"value", {0, 2}}}, {{"out", {0, 2, 0, 2}}});
  }
}

TEST(GemmGemm, RoundsItsFirstResultAndAppliesTheStepsInOrder) {
  const std::string fields = "a=f16:1x1x8/b0=f16:1x2x8/b1=f16:1x2x8/out=f16:1x1x8/d1=f16:1x1x1";
  expect(
      GemmGemmProblem{}, fields,
      {{"a", {2048, 1, 0, 0, 0, 0, 0, 0}}, {"b0", tokens({1, 0}, 8)}, {"b1", {1}}, {"d1", {-2000}}},
      {{"out", tokens({48}, 8)}});
  expect(GemmGemmProblem{}, fields + "/d0=f16:1x1x2/relu=1",
         {{"a", {1}},
          {"b0", tokens({1, -1}, 8)},
          {"d0", {-9, 10}},
          {"b1", tokens({5, 3}, 8)},
          {"d1", {-7}}},
         {{"out", tokens({-1}, 8)}});
}

TEST(AppendKv, RotatesByThePlaceInTheCacheAndDropsWhatDoesNotFit) {
  const std::string fields =
      "key=f16:1x1x3x4/value=f16:1x1x3x1/key_cache=f16:1x1x3x4/value_cache=f16:1x1x3x1/"
      "cached_lengths=i32:1/cos=f32:3x2/sin=f32:3x2/query=f16:1x1x2x4/rotated_query=f16:1x1x2x4";
  // Each row turns by another quarter.
  const NamedValues inputs{{"key", {1, 2, 3, 4}},          {"query", {1, 2, 3, 4}},
                           {"value", {5, 6, 7}},           {"cached_lengths", {1}},
                           {"cos", tokens({1, 0, -1}, 2)}, {"sin", tokens({0, 1, 0}, 2)}};
  expect(AppendKvProblem{}, fields, inputs,
         {{"key_cache", {kNan, kNan, kNan, kNan, -3, -4, 1, 2, -1, -2, -3, -4}},
          {"value_cache", {kNan, 5, 6}},
          {"rotated_query", {-3, -4, 1, 2, -1, -2, -3, -4}}});
  expect(AppendKvProblem{}, fields + "/interleaved=1/queries_advance=0", inputs,
         {{"rotated_query", {-2, 1, -4, 3, -2, 1, -4, 3}}});
}

}  // namespace
}  // namespace ck::test
