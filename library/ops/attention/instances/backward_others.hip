// The backward pass in f32, and the kernels around all passes.
#include "ops/attention/instances/backward_table.hpp"

namespace ck::attention {

void add_f32_backward_kernels(Kernels& kernels) {
  add_two_passes<DataType::f32, Scoring::adjusted, Tier::minimal, kGeneralBackward>(kernels);
  // A lane of a small wave has no registers for a longer step of the pass over the keys.
  constexpr int kColumns = kFourWaves / 8;
  add_two_passes<DataType::f32, Scoring::adjusted, Tier::full, portable(kColumns, 64),
                 portable(32, 64)>(kernels);
}

const BackwardHelpers& backward_helpers() {
  static const BackwardHelpers images{
      image_if_built<ck_tile::PrepareGradients>(), image_if_built<ck_tile::CopyFiniteKeys>(),
      image_if_built<ck_tile::SumGradientSplits>(), image_if_built<ck_tile::ClearUnusedGradients>(),
      image_if_built<ck_tile::SinkGradient>()};
  return images;
}

}  // namespace ck::attention
