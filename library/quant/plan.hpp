// How kernels run scaled GEMMs, sparse GEMMs and MoE layers. The problems are valid.
#pragma once

#include <string>

#include "sweep/plan.hpp"

namespace ck::quant {

/// Of a kernel that multiplies.
std::string name_of(const sweep::Kernel& kernel);

sweep::Plan plan(const ScaledGemmProblem& p, const sweep::Kernel& kernel, bool has_workspace);
sweep::Plan plan(const SparseGemmProblem& p, const sweep::Kernel& kernel, bool has_workspace);
sweep::Plan plan(const MoeProblem& p, const sweep::Kernel& kernel, bool has_workspace);
sweep::Plan plan(const PackWeightsProblem& p, const sweep::Kernel& kernel);
sweep::Plan plan(const CompressProblem& p, const sweep::Kernel& kernel);

}  // namespace ck::quant
