// The planners of the attention family.
#pragma once

#include "ops/attention/kernels.hpp"
#include "runtime/draft.hpp"

namespace ck::attention {

Draft plan(const AttentionProblem& problem, const Kernel& kernel, Workspace& workspace);
Draft plan(const AttentionBackwardProblem& problem, const Kernel& kernel, Workspace& workspace);
Draft plan(const SageAttentionProblem& problem, const Kernel& kernel, Workspace& workspace);
Draft plan(const GemmGemmProblem& problem, const Kernel& kernel, Workspace& workspace);
Draft plan(const AppendKvProblem& problem, const Kernel& kernel, Workspace& workspace);

}  // namespace ck::attention
