#include "ops/moe/layer.hpp"

namespace ck::moe {

using quant::Quantized;

Experts experts_of(const ExpertsProblem& p) {
  const std::int64_t hidden = p.x.lengths[1];
  const Quantized w1{p.w1,       2 * std::int64_t{p.inner},
                     hidden,     p.format,
                     p.block_n,  p.block_k,
                     p.w1_scale, p.w1_zero,
                     p.w1_factor};
  const Quantized w2{p.w2,      hidden,     p.inner,   p.format,   p.block_n,
                     p.block_k, p.w2_scale, p.w2_zero, p.w2_factor};
  const int step = p.interleaved ? 2 : 1;
  return {.x = p.x,
          .ids = p.ids,
          .ids_high = p.ids_high,
          .weights = p.weights,
          .out = p.out,
          .gate = {w1, p.w1_bias, 0, step},
          .up = {w1, p.w1_bias, p.interleaved ? 1 : p.inner, step},
          .down = {w2, p.w2_bias},
          .kind = p.gate,
          .limit = p.limit};
}

Experts experts_of(const MoeProblem& p, const TopkProblem& routing) {
  const auto projection = [](const InputTensor& weights, std::optional<InputTensor> scale) {
    if (scale) {
      scale->lengths.push_back(1);
      scale->strides.push_back(0);
    }
    return Projection{
        {.data = weights, .rows = weights.lengths[1], .k = weights.lengths[2], .scale = scale}};
  };
  return {.x = p.x,
          .ids = as_input(routing.indices),
          .ids_high = {},
          .weights = as_input(routing.values),
          .out = p.out,
          .gate = projection(p.gate, p.gate_scale),
          .up = projection(p.up, p.up_scale),
          .down = projection(p.down, p.down_scale),
          .renormalize = p.renormalize};
}

}  // namespace ck::moe
