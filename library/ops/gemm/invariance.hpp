// Which instances give a row of C the same bits, whatever the other rows are.
#pragma once

#include <cstddef>
#include <vector>

#include "runtime/family.hpp"

namespace ck::gemm {

/// For the instances that, without split-K, round as the best one for a usual batch does.
std::vector<Estimate> estimate_invariantly(GemmProblem gemm, std::size_t room);

}  // namespace ck::gemm
