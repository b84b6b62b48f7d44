#include "library/sweep/sweep_case.hpp"

namespace ck::test {
namespace {

TEST(InvalidSweep, IsRefusedWithItsCause) {
  const std::string norm = "x=f16:4x8/reduce_dims=1/y=f16:4x8/";
  expect_refused(NormProblem{}, norm + "gamma=f16:8",
                 "gamma is [8], and must broadcast to [4 x 8]");
  expect_refused(NormProblem{}, norm + "reduce_dims=2", "no dimension 2");
  expect_refused(NormProblem{}, norm + "reduce_dims=1,1", "reduced twice");
  expect_refused(NormProblem{}, norm + "epsilon=-1", "epsilon is -1");
  expect_refused(NormProblem{}, norm + "q=i8:4x8", "q and scale come together");
  expect_refused(NormProblem{}, norm + "x=f16:-4x8", "negative size");
  expect_refused(NormProblem{}, norm + "x=f16:4000000000x4000000000", "overflows");
  expect_refused(NormProblem{},
                 "x=f32:1/reduce_dims=0/old_mean=f32:1/old_variance=f32:1/running_mean=f32:1/"
                 "running_variance=f32:1/unbiased_running_variance=1",
                 "rows of at least 2");
  expect_refused(SoftmaxProblem{}, norm + "beta=1", "there is no addend");
  expect_refused(ReduceProblem{}, "x=f16:4x8/reduce_dims=1/y=f16:4x1/indices=i32:4x1",
                 "has no indices");
  expect_refused(TopkProblem{}, "x=f16:4/values=f16:5/indices=i32:5",
                 "k is 5, and a row has only 4");
  expect_refused(ElementwiseProblem{}, "op=add/inputs=f16:4/y=f16:4", "add takes 2 inputs, not 1");
  expect_refused(RopeProblem{}, "x=f16:4/cos=f16:3/sin=f16:3/y=f16:4", "cos has 3 pairs");
  expect_refused(DropoutProblem{}, "x=f16:4/random=i8:4/y=f16:4/probability=1", "below 1");
  expect_refused(PoolProblem{}, "x=f16:1x4/y=f16:1x2/window=2:0:1:0", "must be positive");
  const std::string average = "op=average/x=f16:1x4/y=f16:1x2/window=2:2:1:0/";
  expect_refused(PoolProblem{}, average + "divisor=0", "the divisor is 0");
  expect_refused(PoolProblem{}, average + "divisor=2/op=max", "a maximum has no");
  expect_refused(PoolProblem{}, average + "divisor=2/counted_pads=0", "give either");
  expect_refused(PoolProblem{}, average + "counted_pads=0,0", "for each of the window's lengths");
  expect_refused(PoolProblem{}, average + "counted_pads=-1", "at least 0");
  expect_refused(MoeSortingProblem{}, "topk_ids=i32:16777216x1", "below 2^24 and 256");
  expect_refused(MoeSortingProblem{},
                 "topk_ids=i32:4x2/weights=f32:4x2/experts=3/unit_size=4/token_ids=i32:16",
                 "a vector of at least 17");
}

TEST(InvalidGradient, IsRefusedWithItsCause) {
  const std::string rows = "dy=f16:4x8/reduce_dims=1/dx=f16:4x8/";
  expect_refused(NormBackwardProblem{}, rows + "x=f16:4x8/mean=f32:4x1", "come together");
  expect_refused(NormBackwardProblem{}, rows + "x=f16:4x8/kind=rms/mean=f32:4x1", "has no mean");
  expect_refused(NormBackwardProblem{}, rows + "x=f16:4x8/dgamma=f16:1x7", "dgamma is [1 x 7]");
  expect_refused(SoftmaxBackwardProblem{}, rows + "y=f16:4x7", "dy is [4 x 8]");
  expect_refused(ActivationBackwardProblem{}, rows + "x=f16:4x8/op=add", "add is no activation");
  expect_refused(ActivationBackwardProblem{}, rows + "x=f16:4x8/up=f16:4x8", "come together");
  const std::string loss = "logits=f16:4x8/target=i32:4x1/losses=f32:4x1/";
  expect_refused(CrossEntropyProblem{}, loss + "dim=2", "no dimension 2");
  expect_refused(CrossEntropyProblem{}, loss + "target=f32:4x1", "target holds f32");
  expect_refused(CrossEntropyProblem{}, loss + "label_smoothing=2", "must be from 0 to 1");
  expect_refused(CrossEntropyProblem{}, loss + "total=f32:4x1", "total is [4 x 1]");
}

}  // namespace
}  // namespace ck::test
