// Every instance refuses an invalid problem, and names the cause.
#include "library/sweep/sweep_case.hpp"

namespace ck::test {
namespace {

using Causes = std::initializer_list<std::pair<const char*, const char*>>;

void expect_causes(const Problem& blank, const std::string& valid, Causes causes) {
  ASSERT_EQ(why_invalid(problem_of(blank, valid)), "");
  for (const auto& [change, cause] : causes) expect_refused(blank, valid + "/" + change, cause);
}

TEST(InvalidQuant, ScaledGemm) {
  expect_causes(ScaledGemmProblem{}, "a=i8:4x200/b=i8:200x6/c=bf16:4x6",
                {{"a_scale=f32:4x3", "a_scale is [4 x 3], and must broadcast to [4 x 2]"},
                 {"b_scale=f32:6", "b_scale is [6]"},
                 {"b_scale=i8:1x1", "b_scale holds i8"},
                 {"block_k=72", "multiple of 16"},
                 {"a=i8:4x200000/b=i8:200000x6/block_k=131072", "the limit for i8 is 2^16"},
                 {"block_n=0", "must be positive"},
                 {"b=f16:200x6", "b holds f16"},
                 {"b=i4:100x6", "needs the format int4"},
                 {"b=e2m1:100x6/b_zero=i8:1x1", "only for weights of integers"},
                 {"b_factor=f32:5", "b_factor is [5]"},
                 {"a=f32:4x200", "a holds f32"},
                 {"c=i32:4x6", "c holds i32"},
                 {"c=bf16:5x6", "must be [4 x 6]"},
                 {"a=i8:200", "must have 2"},
                 {"bias=f32:4", "bias is [4]"},
                 {"a_scale=e8m0:1x2x4x16x2x2", "must be [1 x 1 x 4 x 16 x 2 x 2]"},
                 {"b_scale=f32:1x1x4x16x2x2", "must hold e8m0"},
                 {"b_scale=e8m0:1x1x4x16x2x2:0,0,64,4,1,2", "b_scale is not packed"},
                 {"b_format=int4", "are [100 x 6]"}});
}

TEST(InvalidQuant, BatchOfScaledGemms) {
  expect_causes(ScaledGemmProblem{}, "a=i8:3x4x200/b=i8:1x200x6/c=bf16:3x4x6",
                {{"b=i8:200x6", "b is [200 x 6], but c is a batch"},
                 {"bias=f32:3", "needs a dimension of 3 or 1 in front"},
                 {"a=i8:3x5x200", "must be [5 x 6]"},
                 {"a=i8:1x4x200/c=bf16:65537x4x6", "the limit is 2^16"}});
}

TEST(InvalidQuant, WeightsOfAnotherLayout) {
  expect_causes(ScaledGemmProblem{}, "a=f16:4x64/b=i8:32x6/c=f16:4x6/b_format=int4",
                {{"b_format=plain", "in the format plain are [64 x 6]"},
                 {"b=i8:1x4x16x16", "or [1 x 2 x 16 x 16] if preshuffled"},
                 {"b=i8:1x2x16x16:512,256,1,16", "b is not packed"},
                 {"b=f8:32x6", "must hold i4 or i8"},
                 {"block_k=8", "multiple of 16"},
                 {"a=f16:4x63/b_format=int4_interleaved", "needs a multiple of 8"}});
  expect_causes(PackWeightsProblem{}, "weights=f32:64x6/packed=i8:64x6",
                {{"group_size=40", "multiple of 16"},
                 {"group_size=32/scale=f32:1x6", "must be [2 x 6]"},
                 {"format=int4", "are [32 x 6]"}});
}

TEST(InvalidQuant, AnEmptyTensorIsPackedWithAnyStrides) {
  EXPECT_EQ(
      why_invalid(problem_of(PackWeightsProblem{}, "weights=f32:0x6/packed=i8:1x0x16x16:0,0,0,0")),
      "");
}

TEST(InvalidQuant, Sparse) {
  expect_causes(SparseGemmProblem{}, "a=f16:4x64/b=f16:64x6/c=f16:4x6",
                {{"positions=i32:1x1x32", "a is [4 x 64], and must be [4 x 32]"},
                 {"a=f16:4x32/positions=i32:4x8", "must be [1 x 1 x 32]"},
                 {"b=bf16:64x6", "must hold f16"}});
  expect_causes(CompressProblem{}, "a=f16:4x5/values=f16:4x4/positions=i32:1x1x32",
                {{"values=f16:4x3", "must be [4 x 4]"}, {"violation=i32:1", "must be [2]"}});
}

TEST(InvalidQuant, Moe) {
  expect_causes(MoeProblem{},
                "x=f16:3x8/logits=f32:3x2/gate=f16:2x4x8/up=f16:2x4x8/down=f16:2x8x4/out=f16:3x8",
                {{"topk=3", "from 1 to the 2 experts"},
                 {"down=f16:2x4x8", "must be [2 x 8 x 4]"},
                 {"logits=f32:3x3", "must be [3 x 2]"},
                 {"up=f8:2x4x8", "must hold f16"},
                 {"down_scale=f32:1x1", "have scales"}});
}

TEST(InvalidQuant, BothHalvesOfMoe) {
  expect_causes(RoutingProblem{}, "logits=f32:3x8/weights=f32:3x3/ids=i32:3x3",
                {{"groups=3", "must divide the 8 experts"},
                 {"groups=4/top_groups=1", "only 2 experts can be chosen"},
                 {"bias=f32:7", "bias is [7]"}});
  expect_causes(
      ExpertsProblem{},
      "x=f16:3x8/ids=i32:3x2/weights=f32:3x2/w1=f16:2x8x8/w2=f16:2x8x4/out=f16:3x8/inner=4",
      {{"w2=f16:3x8x4", "must be [2 x 8 x 4]"},
       {"w1_bias=f32:2x4", "w1_bias is [2 x 4]"},
       {"w1_scale=f32:1x1x1", "only narrow weights have scales"}});
}

}  // namespace
}  // namespace ck::test
