// The formats and formulas, on values that were worked out on paper.
#include <fmt/core.h>

#include <cmath>

#include "ck/gemm.hpp"
#include "library/sweep/sweep_case.hpp"
#include "profiler/options.hpp"

namespace ck::test {
namespace {

using Values = std::vector<double>;

Values bytes(std::initializer_list<int> unsigned_values) {
  Values values;
  for (const int value : unsigned_values) values.push_back(static_cast<std::int8_t>(value));
  return values;
}

TEST(Int4, HasTheNibbleOrdersOfCk) {
  const Values weights{-8, -7, -6, -5, -4, -3, -2, 7};
  Values identity(64);
  for (std::size_t i = 0; i < 8; ++i) identity[9 * i] = 1;
  for (const auto& [format, packed] :
       {std::pair<std::string, Values>{"int4", bytes({0x01, 0x23, 0x45, 0x6f})},
        {"int4_interleaved", bytes({0x20, 0x64, 0x31, 0xf5})}}) {
    expect(PackWeightsProblem{}, "weights=i8:8x1/packed=i8:4x1/format=" + format,
           {{"weights", weights}}, {{"packed", packed}});
    for (const char* a : {"a=f16:8x8", "a=bf16:8x8"}) {
      expect(ScaledGemmProblem{}, a + ("/b=i8:4x1/c=f32:8x1/b_format=" + format),
             {{"a", identity}, {"b", packed}}, {{"c", weights}});
    }
  }
}

TEST(WeightOnly, WidensEveryByteExactly) {
  Values all;
  for (int value = -128; value < 128; ++value) all.push_back(value);
  for (const std::string a : {"a=f16:1x1", "a=bf16:1x1"})
    expect(ScaledGemmProblem{}, a + "/b=i8:1x256/c=f32:1x256", {{"a", {1}}, {"b", all}},
           {{"c", all}});
}

TEST(WeightOnly, WidensEveryE2m1WithTheEvenOneInTheLowNibble) {
  Values identity(256);
  for (std::size_t i = 0; i < 16; ++i) identity[17 * i] = 1;
  for (const std::string a : {"a=f16:16x16", "a=bf16:16x16"}) {
    expect(ScaledGemmProblem{}, a + "/b=e2m1:8x1/c=f32:16x1",
           {{"a", identity}, {"b", bytes({0x10, 0x32, 0x54, 0x76, 0x98, 0xba, 0xdc, 0xfe})}},
           {{"c", {0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6}}});
  }
}

TEST(WeightOnly, ScalesMayLieBeyondTheRangeOfF16) {
  for (const double scale : {0x1p-40, 0x1p40}) {
    expect(ScaledGemmProblem{},
           "a=f16:1x32/b=i8:32x1/c=f32:1x1/b_scale=f32:2x1/b_zero=i8:2x1/block_k=16",
           {{"a", {1}}, {"b", {127}}, {"b_scale", {scale, 2 * scale}}, {"b_zero", {-128, 7}}},
           {{"c", {16 * (255 + 2 * 120) * scale}}});
  }
}

TEST(PackWeights, RoundsToNearestEvenAndKeepsZerosFinite) {
  expect(PackWeightsProblem{}, "weights=f32:4x2/packed=i8:4x2/scale=f32:1x2",
         {{"weights", {-254, 0, 1, 0, 3, 0, 3.1, 0}}},
         {{"packed", {-127, 0, 0, 0, 2, 0, 2, 0}}, {"scale", {2, 0x1p-126}}});
}

TEST(PackWeights, PreshufflesAsThePlainGemmsDo) {
  const SweepCase each(problem_of(PackWeightsProblem{}, "weights=i8:37x21/packed=i8:2x3x16x16"));
  const auto& p = std::get<PackWeightsProblem>(each.problem);
  each.run(*takers_of(p).at(0));
  const Values packed = each.get("packed");
  ASSERT_EQ(preshuffled_bytes(p.weights), packed.size());
  each.fill_outputs();
  preshuffle_weights(p.weights, p.packed.data);
  EXPECT_EQ(each.get("packed"), packed);
}

TEST(ScaledGemm, WeighsAShortLastBlock) {
  expect(ScaledGemmProblem{},
         "a=f8:2x144/b=f8:144x1/c=bf16:2x1/a_scale=f32:2x2/b_scale=f32:2x1/bias=f32:1",
         {{"a", {1}}, {"b", {1}}, {"a_scale", {1, 2, 0, 4}}, {"b_scale", {0.5, 3}}, {"bias", {-1}}},
         {{"c", {64 + 96 - 1, 192 - 1}}});
}

TEST(ScaledGemm, SumsOfIntegersDoNotWrap) {
  expect(ScaledGemmProblem{}, "a=i8:1x139264/b=i8:139264x1/c=bf16:1x1",
         {{"a", {-128}}, {"b", {-128}}}, {{"c", {139264 * 0x1p14}}});
}

TEST(ScaledGemm, LeavesTheGapsOfViewsAlone) {
  const SweepCase each(problem_of(
      ScaledGemmProblem{},
      std::string(profiler::kEmulated
                      ? "a=f8:64x64:128,1/b=f8:64x64:1,128/c=bf16:64x64:128,1"
                      : "a=f8:512x512:1024,1/b=f8:512x512:1,1024/c=bf16:512x512:1024,1") +
          "/a_scale=f32:1x1/b_scale=f32:1x1"));
  for (const Instance* instance : takers_of(each.problem))
    EXPECT_EQ(each.why_wrong(*instance), "") << instance->name();
}

TEST(Compress, KeepsWhatIsNotZeroInOrder) {
  expect(CompressProblem{}, "a=f16:1x14/values=f16:1x8/positions=i32:1x1x32/violation=i32:2",
         {{"a", {1, 0, 2, 0, 0, 0, 0, 0, 0, 3, 0, 0, 4, 5}}},
         {{"values", {1, 2, 0, 0, 3, 0, 4, 5}},
          {"positions", {static_cast<std::int32_t>(0xeeee4de8)}},
          {"violation", {-1, -1}}});
}

TEST(Compress, ReportsTheFirstRunThatHasTooMany) {
  constexpr std::size_t kColumns = 700;
  Values a(40 * kColumns);
  for (const std::size_t run :
       {27 * kColumns + 696, 27 * kColumns + 644, 28 * kColumns, 39 * kColumns + 8})
    a[run] = a[run + 1] = a[run + 3] = NAN;
  expect(CompressProblem{},
         "a=bf16:40x700/values=bf16:40x350/positions=i32:3x11x32/violation=i32:2", {{"a", a}},
         {{"violation", {27, 644}}});
}

TEST(Compress, KeepsANanOfARunThatItCannotReport) {
  expect(CompressProblem{}, "a=f16:1x8/values=f16:1x4/positions=i32:1x1x32",
         {{"a", {1, 2, 3, 0, 4, 0, 5, 0}}}, {{"values", {NAN, 2, 4, 5}}});
}

TEST(SparseGemm, MultipliesADenseAThatBreaksThePattern) {
  const std::string fields = "a=f16:256x256/b=f16:256x256/c=f16:256x256";
  expect(SparseGemmProblem{}, fields, {{"a", {1}}, {"b", {1}}},
         {{"c", Values(std::size_t{256} * 256, 256)}});
  Values a(std::size_t{70} * 64);
  std::fill_n(a.end() - 3, 3, 1);
  Values c(std::size_t{70} * 8);
  std::fill_n(c.end() - 8, 8, 3);
  expect(SparseGemmProblem{}, "a=bf16:70x64/b=bf16:64x8/c=bf16:70x8", {{"a", a}, {"b", {1}}},
         {{"c", c}});
}

TEST(Moe, GatesAndWeighsTheChosenExperts) {
  // Expert e gives down(silu(16) * 16 (e + 1)) = 64 (e + 1), and the weights are 1/4 and 1/2.
  Values up(3 * std::size_t{256});
  for (std::size_t i = 0; i < up.size(); ++i) up[i] = std::floor(static_cast<double>(i) / 256) + 1;
  for (const char* type : {"bf16", "f8"}) {
    const std::string fields = fmt::format(
        "x=bf16:1x16/logits=f32:1x3/out=bf16:1x16/topk=2/gate={0}:3x16x16/up={0}:3x16x16/"
        "down={0}:3x16x16",
        type);
    const NamedValues inputs{
        {"x", {1}}, {"logits", {0, 0, std::log(2)}}, {"gate", {1}}, {"up", up}, {"down", {0x1p-6}}};
    expect(MoeProblem{}, fields, inputs, {{"out", {112}}});
    expect(MoeProblem{}, fields + "/renormalize=1", inputs, {{"out", {149}}});
  }
}

TEST(Moe, IsCapturedAndRoutesAnewInEachReplay) {
  const SweepCase each(problem_of(MoeProblem{},
                                  "x=bf16:40x32/logits=f32:40x6/gate=f8:6x16x32/up=f8:6x16x32/"
                                  "down=f8:6x32x16/out=bf16:40x32/topk=3"));
  expect_captured(each, "logits", "out");
}

TEST(Moe, SaysThatItNeedsItsWorkspace) {
  const SweepCase each(problem_of(
      MoeProblem{},
      "x=f16:1x8/logits=f32:1x1/gate=f16:1x8x8/up=f16:1x8x8/down=f16:1x8x8/out=f16:1x8"));
  for (const Instance* instance : takers_of(each.problem)) {
    EXPECT_THAT(
        [&] { instance->launch(each.problem); },
        testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("needs its workspace")));
  }
}

}  // namespace
}  // namespace ck::test
