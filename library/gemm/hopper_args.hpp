// Describing a GEMM to the Hopper kernels. Only the nvidia platform defines this.
#pragma once

#include "ck_tile/ops/gemm/args.hpp"
#include "gemm/matrices.hpp"

namespace ck::gemm {

/// The matrices are not empty, K included, and TMA can address A and B.
ck_tile::HopperProblem make_hopper_problem(const GemmSpec& computed, const Matrices& matrices,
                                           const ck_tile::TilePartition& partition,
                                           void* partial_sums, bool fused);

}  // namespace ck::gemm
