// The cost model of the GEMM family.
#pragma once

#include <vector>

#include "ck/instance.hpp"

namespace ck {

struct Estimate {
  const Instance* instance;
  double microseconds;
};

namespace gemm {

/// Appends an estimate for each deterministic instance that is likely to accept the problem on the
/// current device.
void estimate(const Problem& valid_problem, bool has_workspace, std::vector<Estimate>& out);

}  // namespace gemm
}  // namespace ck
