// Gradients and losses that were worked out on paper.
#include <cmath>
#include <numbers>

#include "library/sweep/sweep_case.hpp"

namespace ck::test {
namespace {

using std::numbers::ln2;

constexpr double kClose = 1e-5;
const double kNan = std::nan("");

// Each row has the mean 2 and the deviation 1, so it is normalized to -1, -1, 1, 1.
TEST(NormBackward, GivesAllGradientsOfALayerNorm) {
  expect(
      NormBackwardProblem{},
      "x=f32:2x4/dy=f32:2x4/reduce_dims=1/epsilon=0/gamma=f32:1x4/addend=f32:2x4/dx=f32:2x4/"
      "dgamma=f32:1x4/dbeta=f32:1x4",
      {{"x", {1, 1, 3, 3}}, {"dy", {4, 0, 0, 0, 0, 0, 0, 1}}, {"gamma", {2}}, {"addend", {10}}},
      {{"dx", {14, 6, 10, 10, 10, 10, 9, 11}}, {"dgamma", {-4, 0, 0, 1}}, {"dbeta", {4, 0, 0, 1}}},
      kClose);
}

TEST(NormBackward, SubtractsNoMeanInAnRmsNorm) {
  expect(NormBackwardProblem{},
         "kind=rms/x=f32:1x4/dy=f32:1x4/reduce_dims=1/epsilon=0/dx=f32:1x4/dgamma=f32:1x4",
         {{"x", {2, 2, 2, -2}}, {"dy", {8, 0, 0, 0}}},
         {{"dx", {3, -1, -1, 1}}, {"dgamma", {8, 0, 0, 0}}}, kClose);
}

TEST(NormBackward, MayOverwriteTheGradientOfItsResult) {
  const Problem shapes = problem_of(
      NormBackwardProblem{},
      "x=f16:9x512/dy=f16:9x512/reduce_dims=1/gamma=f16:1x512/dx=f16:9x512/dgamma=f16:1x512");
  for (const Instance* instance : takers_of(shapes)) {
    SweepCase each(shapes);
    each.run(*instance);
    const std::vector<double> dx = each.get("dx");
    const std::vector<double> dgamma = each.get("dgamma");
    auto& norm = std::get<NormBackwardProblem>(each.problem);
    if (!norm.dx) FAIL();
    norm.dx->data = const_cast<void*>(norm.dy.data);
    each.run(*instance);
    EXPECT_TRUE(each.get("dy") == dx && each.get("dgamma") == dgamma) << instance->name();
  }
}

TEST(SoftmaxBackward, GivesAKnownGradient) {
  expect(SoftmaxBackwardProblem{}, "y=f16:1x8/dy=f16:1x8/reduce_dims=1/dx=f16:1x8",
         {{"y", {0.5, 0.25, 0.25, 0, 0, 0, 0, 0}}, {"dy", {2, 4, 8, 9}}},
         {{"dx", {-1, 0, 1, 0, 0, 0, 0, 0}}});
}

TEST(ActivationBackward, GivesTheGradientsOfAGateAndItsBiases) {
  expect(
      ActivationBackwardProblem{},
      "op=relu/x=f32:2x2/dy=f32:2x2/reduce_dims=0/dx=f32:2x2/dbias=f32:1x2/up=f32:2x2/"
      "dup=f32:2x2/dup_bias=f32:1x2",
      {{"x", {1, -1, 2, 3}}, {"dy", {1, 2, 3, 4}}, {"up", {5}}},
      {{"dx", {5, 0, 15, 20}}, {"dbias", {20, 20}}, {"dup", {1, 0, 6, 12}}, {"dup_bias", {7, 12}}});
}

// The classes have the probabilities 1/2, 1/4, 1/8 and 1/8.
const std::vector<double> kLogits{2 * ln2, ln2, 0, 0};

TEST(CrossEntropy, AveragesTheRowsThatAreNotIgnored) {
  const std::string fields =
      "logits=f32:3x4/target=i32:3x1/losses=f32:3x1/total=f32:1x1/count=f32:1x1/averages=1";
  const NamedValues inputs{{"logits", kLogits}, {"target", {0, -100, 3}}};
  expect(CrossEntropyProblem{}, fields, inputs,
         {{"losses", {ln2, 0, 3 * ln2}}, {"total", {2 * ln2}}, {"count", {2}}}, kClose);
  expect(CrossEntropyProblem{}, fields + "/label_smoothing=1", inputs,
         {{"losses", {2.25 * ln2, 0, 2.25 * ln2}}}, kClose);
  expect(CrossEntropyProblem{}, fields, {{"logits", kLogits}, {"target", {4, -1, 1}}},
         {{"losses", {kNan, kNan, 2 * ln2}}, {"total", {kNan}}}, kClose);
}

TEST(CrossEntropyBackward, SubtractsTheTargetFromTheProbabilities) {
  expect(CrossEntropyBackwardProblem{},
         "logits=f32:2x4/target=i32:2x1/largest=f32:2x1/log_sum=f32:2x1/dloss=f32:1x1/"
         "count=f32:1x1/dlogits=f32:2x4",
         {{"logits", kLogits},
          {"target", {1, -100}},
          {"largest", {2 * ln2}},
          {"log_sum", {ln2}},
          {"dloss", {16}},
          {"count", {2}}},
         {{"dlogits", {4, -6, 1, 1, 0, 0, 0, 0}}}, kClose);
}

}  // namespace
}  // namespace ck::test
