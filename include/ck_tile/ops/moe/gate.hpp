// What an expert's GEMMs do with their sums.
#pragma once

#include "ck_tile/ops/epilogue/common.hpp"
#include "ck_tile/ops/moe/layer_args.hpp"
#include "ck_tile/ops/quant/output.hpp"

namespace ck_tile {

/// Calls `use(function of a gate's sum and an up projection's)`.
template <class Use>
CK_TILE_DEVICE void with_gate(const ExpertGemmArgs& args, Use use) {
  if (args.gate == Gate::gelu)
    return use([](float gate, float up) { return formula(StepKind::gelu, gate) * up; });
  const bool clamps = args.gate == Gate::clamped;
  const float limit = clamps ? args.limit : kInfinity<float>;
  const float offset = clamps ? 1.0F : -0.0F;
  const float linear =
      args.gate == Gate::fast_gelu ? float{kFastGeluLinear} : (clamps ? 1.702F : 1.0F);
  const float cubic = args.gate == Gate::fast_gelu ? float{kFastGeluCubic} : 0.0F;
  use([=](float gate, float up) {
    const float g = -arch::max_or_nan(-gate, -limit);
    const float u = arch::max_or_nan(-arch::max_or_nan(-up, -limit), -limit);
    // Without the bound, a cubic of 0 would turn an infinity into NaN.
    return g * sigmoid(g * (linear - cubic * arch::max_number(-g * g, -0x1p60F))) * (u + offset);
  });
}

/// These two are of a column of C, or of its last.
CK_TILE_DEVICE int weights_row(const ExpertGemmArgs& args, int side, int col) {
  return args.weights[side].row_of(min(col, static_cast<int>(args.c.cols) - 1));
}
CK_TILE_DEVICE float expert_bias(const ExpertGemmArgs& args, int side, int expert, int col) {
  const GroupView& bias = args.weights[side].bias;
  if (bias.data == nullptr) return 0;
  return bias_at({bias.of_row(expert, weights_row(args, side, col)), 0, 0, 0, bias.type}, 0);
}

/// That of a row of 8-bit floats, which meets tokens of the same.
CK_TILE_DEVICE float expert_scale(const ExpertGemmArgs& args, int side, int expert, int col) {
  const char* scale = args.weights[side].view.scales.of_row(expert, weights_row(args, side, col));
  return scale == nullptr ? 1 : *reinterpret_cast<const float*>(scale);
}

}  // namespace ck_tile
