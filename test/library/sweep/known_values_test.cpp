// Results that were worked out by hand, and faults that other libraries have had.
#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "library/sweep/sweep_case.hpp"

namespace ck::test {
namespace {

using Values = std::vector<double>;

constexpr double kInf = HUGE_VAL;
const double kNan = std::nan("");

TEST(Elementwise, NarrowsToNearestEvenInTypedKernels) {
  for (const auto& [type, step] : {std::pair{"f16", 0x1p-10}, {"bf16", 0x1p-7}}) {
    for (const int length : {1200, 1203}) {
      const std::string fields = fmt::format("inputs=f32:{0}/y={1}:{0}", length, type);
      expect(ElementwiseProblem{}, fields, {{"inputs", {1 + step / 2, 1 + 1.5 * step, -kInf}}},
             {{"y", {1, 1 + 2 * step, -kInf, 1, 1 + 2 * step}}});
      const SweepCase each(problem_of(ElementwiseProblem{}, fields));
      for (const Instance* instance : takers_of(each.problem))
        EXPECT_EQ(each.why_wrong(*instance), "") << instance->name();
      if (const Instance* typed = find_instance("elementwise_f32_unaligned_256x1")) {
        EXPECT_EQ(typed->why_unsupported(each.problem), "");
      }
    }
  }
}

TEST(Norm, GivesKnownStatistics) {
  expect(NormProblem{},
         "x=f16:2x8/reduce_dims=1/epsilon=0/gamma=f16:1x8/beta=f16:1x8/y=f16:2x8/mean=f32:2x1/"
         "inv_std=f32:2x1",
         {{"x", {2, 4, 4, 4, 5, 5, 7, 9}}, {"gamma", {2}}, {"beta", {1}}},
         {{"y", {-2, 0, 0, 0, 1, 1, 3, 5}}, {"mean", {5, 5}}, {"inv_std", {0.5, 0.5}}}, 1e-6);
}

TEST(Norm, KeepsTheBiasedOrTheUnbiasedRunningVariance) {
  const std::string fields =
      "x=f32:1x8/reduce_dims=1/momentum=0.5/old_mean=f32:1x1/old_variance=f32:1x1/"
      "running_mean=f32:1x1/running_variance=f32:1x1";
  const NamedValues inputs{
      {"x", {2, 4, 4, 4, 5, 5, 7, 9}}, {"old_mean", {1}}, {"old_variance", {2}}};
  expect(NormProblem{}, fields, inputs, {{"running_mean", {3}}, {"running_variance", {3}}}, 1e-6);
  expect(NormProblem{}, fields + "/unbiased_running_variance=1", inputs,
         {{"running_mean", {3}}, {"running_variance", {1 + 16.0 / 7}}}, 1e-6);
}

TEST(Norm, RoundsTheFusedSumToNearest) {
  expect(NormProblem{},
         "kind=rms/x=bf16:2x64/reduce_dims=1/residual=bf16:2x64/sum=bf16:2x64/y=bf16:2x64",
         {{"x", {1}}, {"residual", {0.005859375}}},
         {{"sum", Values(128, 1.0078125)}, {"y", Values(128, 1)}});
}

TEST(Norm, KeepsItsDigitsWhateverTheOffset) {
  for (const char* fields : {"x=f32:3x4000/reduce_dims=1/y=f32:3x4000/inv_std=f32:3x1",
                             "x=f32:1x60000/reduce_dims=1/y=f32:1x60000/inv_std=f32:1x1",
                             "x=f32:3000x8/reduce_dims=0/y=f32:3000x8/inv_std=f32:1x8"}) {
    const SweepCase each(problem_of(NormProblem{}, fields));
    Values x = each.get("x");
    for (double& value : x) value += 3e6;
    each.set("x", x);
    for (const Instance* instance : takers_of(each.problem))
      EXPECT_EQ(each.why_wrong(*instance), "") << instance->name();
  }
}

TEST(Norm, OfOneElementIsBeta) {
  expect(NormProblem{}, "x=f32:3x1/reduce_dims=1/beta=f32:1x1/y=f32:3x1", {{"beta", {7}}},
         {{"y", {7, 7, 7}}});
}

TEST(Norm, MayOverwriteItsInputs) {
  for (const char* fields :
       {"x=f16:9x512/reduce_dims=1/residual=f16:9x512/sum=f16:9x512/y=f16:9x512",
        "x=f16:1x99000/reduce_dims=1/residual=f16:1x99000/sum=f16:1x99000/y=f16:1x99000"}) {
    const Problem shapes = problem_of(NormProblem{}, fields);
    for (const Instance* instance : takers_of(shapes)) {
      SweepCase each(shapes);
      each.run(*instance);
      const Values y = each.get("y");
      const Values sum = each.get("sum");
      auto& norm = std::get<NormProblem>(each.problem);
      if (!norm.y || !norm.sum || !norm.residual) FAIL();
      norm.y->data = const_cast<void*>(norm.x.data);
      norm.sum->data = const_cast<void*>(norm.residual->data);
      each.run(*instance);
      EXPECT_TRUE(each.get("x") == y && each.get("residual") == sum) << instance->name();
    }
  }
}

TEST(Quantize, ARowOfZerosHasAFiniteScale) {
  const NamedValues results{{"q", Values(64, 0)}, {"scale", {0x1p-126, 0x1p-126}}};
  expect(QuantizeProblem{}, "x=f16:2x32/reduce_dims=1/q=i8:2x32/scale=f32:2x1", {{"x", {0}}},
         results);
  expect(NormProblem{}, "kind=rms/x=f16:2x32/reduce_dims=1/q=i8:2x32/scale=f32:2x1", {{"x", {0}}},
         results);
}

TEST(Quantize, RoundsToNearestEvenAndSaturates) {
  expect(QuantizeProblem{}, "x=f16:1x8/reduce_dims=1/q=i8:1x8/scale=f32:1x1",
         {{"x", {381, -381, 5, -5, 6, 2, 0, 300}}},
         {{"q", {127, -127, 2, -2, 2, 1, 0, 100}}, {"scale", {3}}});
  expect(QuantizeProblem{}, "x=f16:1x8/reduce_dims=1/q=i8:1x8/given_scale=f32:1x1",
         {{"x", {1000, -1000, kInf, -kInf, kNan, 1, 2, 3}}, {"given_scale", {2}}},
         {{"q", {127, -128, 127, -128, 0, 0, 1, 2}}});
  for (const std::string type : {"f16", "f32", "f64"}) {
    expect(QuantizeProblem{}, "x=" + type + ":1x8/reduce_dims=1/q=i8:1x8/scale=f32:1x1",
           {{"x", {127, 0.99, -0.99, 1.99, 0.5, 1.5, -2.5, 126.5}}},
           {{"q", {127, 1, -1, 2, 0, 2, -2, 126}}});
  }
  expect(NormProblem{},
         "kind=rms/epsilon=0/x=f16:1x8/gamma=f16:1x8/reduce_dims=1/q=i8:1x8/scale=f32:1x1",
         {{"x", {1}}, {"gamma", {127, 0.99, -0.99, 1.99}}}, {{"q", {127, 1, -1, 2}}});
}

TEST(IntegerResults, RoundToNearestEven) {
  for (const std::string type : {"i8", "i32"}) {
    expect(ElementwiseProblem{}, "inputs=f32:5/y=" + type + ":5",
           {{"inputs", {0.75, -0.75, 2.5, 3.5, -1.5}}}, {{"y", {1, -1, 2, 4, -2}}});
    expect(ReduceProblem{}, fmt::format("x={0}:2x4/reduce_dims=1/divisor=4/y={0}:2x1", type),
           {{"x", {1, 1, 1, 0, -3, -3, -3, -1}}}, {{"y", {1, -2}}});
    expect(PoolProblem{}, fmt::format("op=average/x={0}:8/y={0}:2/window=4:4:1:0", type),
           {{"x", {1, 1, 1, 0, -3, -3, -3, -5}}}, {{"y", {1, -4}}});
  }
}

TEST(Elementwise, ReluKeepsNan) {
  for (const std::string type : {"f16", "f32", "f64"}) {
    expect(ElementwiseProblem{}, fmt::format("op=relu/inputs={0}:8/y={0}:8", type),
           {{"inputs", {kNan, -1, 2, -kInf}}}, {{"y", {kNan, 0, 2, 0}}});
  }
}

// The values are those of Python's math.tanh.
TEST(Elementwise, FastGeluHasTheAccuracyOfF64) {
  expect(ElementwiseProblem{}, "op=fast_gelu/inputs=f64:2/y=f64:2", {{"inputs", {1, -2}}},
         {{"y", {0.8411919906082768, -0.04540230591222494}}}, 1e-15);
}

TEST(Dropout, LeavesTheMeanAsItIs) {
  Values bytes(256);
  std::iota(bytes.begin(), bytes.end(), -128);
  for (const char* probability : {"0.001", "0.1", "0.99", "0.9999"}) {
    const SweepCase each(
        problem_of(DropoutProblem{},
                   std::string("x=f32:256/random=i8:256/y=f32:256/probability=") + probability));
    each.set("x", {1});
    each.set("random", bytes);
    for (const Instance* instance : takers_of(each.problem)) {
      each.run(*instance);
      const Values y = each.get("y");
      EXPECT_NEAR(std::accumulate(y.begin(), y.end(), 0.0), 256, 1e-4) << probability;
    }
  }
}

TEST(Softmax, DoesNotReadItsAddendIfBetaIsZero) {
  expect(SoftmaxProblem{}, "x=f32:4x100/reduce_dims=1/y=f32:4x100/addend=f32:4x100",
         {{"x", {3}}, {"addend", {kNan}}}, {{"y", Values(400, 0.01)}}, 1e-8);
  expect(ReduceProblem{}, "x=f16:4x104/reduce_dims=1/y=f32:4x1/addend=f32:4x1",
         {{"x", {3}}, {"addend", {kNan}}}, {{"y", Values(4, 312)}});
}

TEST(Softmax, OfAMaskedRowIsZero) {
  expect(SoftmaxProblem{}, "x=f16:2x8/reduce_dims=1/y=f16:2x8/log_sum_exp=f32:2x1",
         {{"x", {-kInf}}}, {{"y", Values(16, 0)}, {"log_sum_exp", {-kInf, -kInf}}});
}

TEST(Softmax, OfAMaskedRowIsNanOnRequest) {
  expect(SoftmaxProblem{}, "x=f16:2x8/reduce_dims=1/y=f16:2x8/masked_rows_are_zero=0",
         {{"x", {-kInf}}}, {{"y", Values(16, kNan)}});
}

TEST(Reduce, ReturnsTheFirstWinner) {
  const std::string fields = "op=max/x=f16:1x8/reduce_dims=1/y=f16:1x1/indices=i32:1x1";
  const NamedValues inputs{{"x", {1, 5, 2, 5, kNan, 0, kNan, 5}}};
  expect(ReduceProblem{}, fields + "/propagate_nan=0", inputs, {{"y", {5}}, {"indices", {1}}});
  expect(ReduceProblem{}, fields, inputs, {{"y", {kNan}}, {"indices", {4}}});
  expect(ReduceProblem{}, fields + "/propagate_nan=0", {{"x", {kNan}}},
         {{"y", {-kInf}}, {"indices", {0}}});
}

TEST(Topk, IsStableAndPutsNanFirst) {
  expect(TopkProblem{}, "x=f32:1x6/dim=1/values=f32:1x5/indices=i32:1x5",
         {{"x", {-0.0, 7, kNan, 0, 7, -kInf}}},
         {{"values", {kNan, 7, 7, 0, 0}}, {"indices", {2, 1, 4, 0, 3}}});
}

TEST(Rope, TurnsBothPairings) {
  const std::string fields = "x=f32:5/cos=f32:2/sin=f32:2/y=f32:5";
  const NamedValues inputs{{"x", {1, 2, 3, 4, 5}}, {"cos", {0, 1}}, {"sin", {1, 0}}};
  expect(RopeProblem{}, fields, inputs, {{"y", {-3, 2, 1, 4, 5}}});
  expect(RopeProblem{}, fields + "/interleaved=1", inputs, {{"y", {-2, 1, 3, 4, 5}}});
}

TEST(Pool, TreatsPaddingAsCkDoes) {
  const std::string fields = "x=f32:1x3/y=f32:1x3/window=2:2:1:2";
  const NamedValues inputs{{"x", {-4, -2, -6}}};
  expect(PoolProblem{}, fields + "/indices=i32:1x3", inputs,
         {{"y", {-kInf, -2, -6}}, {"indices", {-1, 1, 2}}});
  expect(PoolProblem{}, fields + "/op=average", inputs, {{"y", {0, -3, -3}}});
}

TEST(Pool, DividesAsItIsTold) {
  // The windows cover the places -1 to 1, 1 to 3, 3 to 5 and 5 to 7 of an image of 4.
  const std::string fields = "op=average/x=f32:1x4/y=f32:1x4/window=3:2:1:1";
  const NamedValues inputs{{"x", {6, 12, 18, 24}}};
  expect(PoolProblem{}, fields + "/counted_pads=0", inputs, {{"y", {9, 18, 24, 0}}}, 1e-6);
  expect(PoolProblem{}, fields + "/counted_pads=1", inputs, {{"y", {6, 18, 12, 0}}}, 1e-6);
  expect(PoolProblem{}, fields + "/divisor=-2", inputs, {{"y", {-9, -27, -12, 0}}});
}

TEST(Pool, CountsIndicesWithinEachImage) {
  expect(PoolProblem{},
         "x=f32:2x2x2:1,4,2/y=f32:2x1x1/window=2x2:1,1:1,1:0,0/indices=i32:2x1x1/"
         "indices_per_image=1",
         {{"x", {1, 2, 9, 3, 4, 8, 5, 6}}}, {{"y", {9, 8}}, {"indices", {2, 1}}});
}

TEST(MoeSorting, SkipsExpertsOutOfRange) {
  constexpr double kSlot = 1 << 24;
  constexpr double kPadding = 4 + 2 * kSlot;
  expect(MoeSortingProblem{},
         "topk_ids=i32:4x2/weights=f32:4x2/experts=8/unit_size=2/token_ids=i32:16/"
         "sorted_weights=f32:16/expert_ids=i32:8/total=i32:1/moe_buf=f16:4x3",
         {{"topk_ids", {0, -1, -1, -1, 7, 8, 3, 0}}, {"weights", {1, 2, 3, 4, 5, 6, 7, 8}}},
         {{"token_ids", {0, 3 + kSlot, 3, kPadding, 2, kPadding}},
          {"sorted_weights", {1, 8, 7, 0, 5, 0}},
          {"expert_ids", {0, 3, 7}},
          {"total", {6}},
          {"moe_buf", Values(12, 0)}});
}

}  // namespace
}  // namespace ck::test
