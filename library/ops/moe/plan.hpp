// The planners of the MoE family.
#pragma once

#include "ops/moe/kernels.hpp"
#include "runtime/draft.hpp"

namespace ck::moe {

Draft plan_sorting(const MoeSortingProblem& problem, const Kernel& kernel, Workspace& workspace);
Draft plan_routing(const RoutingProblem& problem, const Kernel& kernel);
Draft plan_experts(const ExpertsProblem& problem, const Kernel& kernel, Workspace& workspace);
Draft plan_layer(const MoeProblem& problem, const Kernel& kernel, Workspace& workspace);

}  // namespace ck::moe
