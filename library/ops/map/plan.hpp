// The planners of the maps.
#pragma once

#include <vector>

#include "ops/map/kernels.hpp"
#include "ops/sweep/listing.hpp"
#include "ops/sweep/sweep.hpp"

namespace ck::map {

/// A launch for each sweep.
Draft plan_map(const std::vector<Sweep>& sweeps, const Kernel& kernel);
Draft plan_straddling_map(const Sweep& sweep, const Kernel& kernel);
/// For the kernels that only copy and scale. The sweep is that of an `ElementwiseProblem`.
Draft plan_copy(Sweep sweep, const Kernel& kernel);

}  // namespace ck::map
