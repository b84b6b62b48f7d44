#include "library/sweep/sweep_case.hpp"

namespace ck::test {
namespace {

TEST(InvalidConv, IsRefusedWithItsCause) {
  const auto refused = [](const std::string& change, const char* cause) {
    expect_refused(ConvProblem{},
                   "x=f16:2x3x4x9/w=f16:2x5x4x3/y=f16:2x3x5x7/window=3:1:1:0/" + change, cause);
  };
  refused("w=f16:1x5x4x3", "the weights have 1");
  refused("y=f16:2x2x5x7", "a batch of 3");
  refused("x=f16:2x3x6x9", "6 channels in the input");
  refused("y=f16:2x3x6x7", "6 channels in the output");
  refused("x=f16:3x4x9", "the tensors need 4");
  refused("window=2:1:1:0", "the filter is [3], and the window [2]");
  refused("window=3:0:1:0", "must be positive");
  refused("window=3:1:1:-1", "not negative");
  refused("window=3:1:1:300000000", "2^28");
  refused("x=f16:2x200000000x4x9/y=f16:2x200000000x5x7", "2^30");
  refused("ds=f16:2x3x4x1", "must broadcast to [2 x 3 x 5 x 7]");
  refused("epilogue=add", "reads D0");
  refused("a_compute=i8", "a_compute must be a float type");
  refused("b_addend=f16:2x5x4x3:60,12,1,4", "b_addend needs");
}

TEST(InvalidConv, BackwardPassesCompareTheSameCounts) {
  expect_refused(ConvBackwardDataProblem{},
                 "dy=f16:1x1x5x7/w=f16:1x5x4x3/dx=f16:1x1x3x9/window=3:1:1:0",
                 "3 channels in the input");
  expect_refused(ConvBackwardWeightProblem{},
                 "dy=f16:1x2x5x7/x=f16:1x1x4x9/dw=f16:1x5x4x3/window=3:1:1:0", "a batch of 1");
}

TEST(InvalidContraction, IsRefusedWithItsCause) {
  const ContractionProblem blank;
  expect_refused(blank, "a=f32:2x3/b=f32:4x5/c=f32:2x4", "must share");
  expect_refused(blank, "a=f32:2x3/b=f32:4x3/c=f32:4x2", "must be [2 x 4]");
  expect_refused(blank, "a=f32:2x3/b=f32:4x3/c=f32:2x4x1", "c is [2 x 4 x 1]");
  expect_refused(blank, "a=f32:2x3/b=f32:4x3/c=f32:2x4/batch_rank=3", "do not make lists");
  expect_refused(blank, "a=f32:2x2x2x2x2x2x2x3/b=f32:3/c=f32:2x2x2x2x2x2x2", "do not make lists");
}

}  // namespace
}  // namespace ck::test
