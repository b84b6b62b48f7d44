#pragma once

#include <vector>

#include "ck_tile/ops/gemm/config.hpp"

namespace ck::gemm {

/// The GEMM kernels of this build, in the order in which lists give them.
std::vector<ck_tile::GemmSpec> table();

}  // namespace ck::gemm
