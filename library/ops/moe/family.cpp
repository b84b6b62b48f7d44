#include "ops/families.hpp"
#include "ops/moe/plan.hpp"
#include "ops/moe/shapes.hpp"
#include "ops/quant/plan.hpp"

namespace ck::moe {
namespace {

Draft plan_any(const Problem& problem, const Kernel& kernel, Workspace& workspace) {
  if (const auto* p = std::get_if<MoeProblem>(&problem)) return plan_layer(*p, kernel, workspace);
  if (const auto* p = std::get_if<ExpertsProblem>(&problem))
    return plan_experts(*p, kernel, workspace);
  if (const auto* p = std::get_if<RoutingProblem>(&problem)) return plan_routing(*p, kernel);
  return plan_sorting(std::get<MoeSortingProblem>(problem), kernel, workspace);
}

constexpr auto kCheck = [](const auto& problem) -> decltype(check(problem)) { check(problem); };

}  // namespace

constexpr Family kFamily = table_family<Kernel, kCheck, plan_any, add_sorting_kernels,
                                        add_mixed_kernels, add_layer_kernels>();

}  // namespace ck::moe
