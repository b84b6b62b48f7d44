#pragma once

#include "ck/problem.hpp"

namespace ck::profiler {

/// Rewrites the inputs for which random numbers make no sense, such as indices and variances.
void make_inputs_plausible(const Problem& problem);

}  // namespace ck::profiler
