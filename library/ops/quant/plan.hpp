// The planners of scaled and sparse GEMMs, and of the formats of their weights.
#pragma once

#include "ops/quant/kernels.hpp"
#include "runtime/table_instance.hpp"

namespace ck::quant {

Listing listing_of(const Kernel& kernel);

Draft plan(const ScaledGemmProblem& p, const Kernel& kernel, Workspace& workspace);
Draft plan(const SparseGemmProblem& p, const Kernel& kernel, Workspace& workspace);
Draft plan(const PackWeightsProblem& p, const Kernel& kernel, Workspace& workspace);
Draft plan(const UnpackWeightsProblem& p, const Kernel& kernel, Workspace& workspace);
Draft plan(const CompressProblem& p, const Kernel& kernel, Workspace& workspace);

/// One GEMM after the other.
Draft plan_batch(const ScaledGemmProblem& p, const Kernel& kernel, Workspace& workspace);
/// For a kernel that cannot read shuffled scales. They are copied to the workspace, in order.
Draft plan_unshuffled(ScaledGemmProblem p, const Kernel& kernel, Workspace& workspace);

/// For a problem and a kernel that dequantize.
Draft plan_mixed(ScaledGemmProblem p, const Kernel& kernel, Workspace& workspace);

inline bool has_steps(const ScaledGemmProblem& p) { return !p.epilogue.empty() || p.gate; }
/// For steps that the kernel lacks. The product goes to the workspace, in C's type.
Draft plan_steps_apart(const ScaledGemmProblem& p, const Kernel& kernel, Workspace& workspace);

}  // namespace ck::quant
