#include "ck_tile/ops/moe/routing_args.hpp"
#include "ops/moe/plan.hpp"
#include "ops/quant/product.hpp"

namespace ck::moe {

Draft plan_routing(const RoutingProblem& p, const Kernel& kernel) {
  using Args = ck_tile::RoutingArgs;
  if (is_empty(p.ids)) return {};
  const auto experts = static_cast<int>(p.logits.lengths[1]);
  const Args args{matrix_view(p.logits),
                  bias_view(p.bias),
                  gemm::output_view(p.weights),
                  gemm::output_view(p.ids),
                  experts,
                  p.groups,
                  p.top_groups,
                  ck_tile::Divisor::of(experts / p.groups),
                  p.scoring,
                  p.renormalize,
                  static_cast<float>(p.scale)};
  const int64_t blocks = ceil_div(p.ids.lengths[0], Args::kTokensOfABlock);
  return {.microseconds = estimate_microseconds(1, bytes_of(p.logits), 0.2, blocks, 4),
          .record = one_launch(kernel.image, args, blocks)};
}

}  // namespace ck::moe
