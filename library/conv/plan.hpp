// How a kernel runs a valid convolution or contraction.
#pragma once

#include <string>

#include "sweep/plan.hpp"

namespace ck::conv {

std::string name_of(const sweep::Kernel& kernel);
sweep::Plan plan(const Problem& problem, const sweep::Kernel& kernel, bool has_workspace);

}  // namespace ck::conv
