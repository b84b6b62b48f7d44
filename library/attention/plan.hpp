// Attention's instances, as the catalogue of those outside the GEMMs sees them.
#pragma once

#include <string>

#include "sweep/plan.hpp"

namespace ck::attention {

std::string name_of(const sweep::Kernel& kernel);

// The problem is valid, and of the kernel's operation.
sweep::Plan plan_attention(const Problem& problem, const sweep::Kernel& kernel, bool has_workspace);
sweep::Plan plan_append(const AppendKvProblem& problem, const sweep::Kernel& kernel);

}  // namespace ck::attention
