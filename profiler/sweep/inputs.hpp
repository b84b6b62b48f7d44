#pragma once

#include "ck/problem.hpp"

namespace ck::profiler {

/// Rewrites the inputs for which random numbers make no sense, such as indices and variances.
void make_inputs_plausible(const Problem& problem);

/// Writes `out` and `log_sum_exp`, for the other inputs as they are now.
void run_forward_pass(const AttentionBackwardProblem& problem);

}  // namespace ck::profiler
