// The gradients of norms, softmax and activations, and cross entropy with its own.
#pragma once

#include "ops/rows/plan.hpp"

namespace ck::rows {

// Each throws an `Inconsistency`.
void check(const NormBackwardProblem& problem);
void check(const SoftmaxBackwardProblem& problem);
void check(const ActivationBackwardProblem& problem);
void check(const CrossEntropyProblem& problem);
void check(const CrossEntropyBackwardProblem& problem);

Sweep sweep_of(const SoftmaxBackwardProblem& problem);
Sweep sweep_of(const ActivationBackwardProblem& problem);
Sweep sweep_of(const CrossEntropyBackwardProblem& problem);

Draft plan(const NormBackwardProblem& problem, const Kernel& kernel, Workspace& workspace);
Draft plan(const CrossEntropyProblem& problem, const Kernel& kernel, Workspace& workspace);

}  // namespace ck::rows
