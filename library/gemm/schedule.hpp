// Deciding which tiles to cut along K.
#pragma once

#include <cstddef>

#include "ck/problem.hpp"
#include "ck_tile/ops/gemm/partition.hpp"

namespace ck::gemm {

/// `whole` with some of its tiles cut, as the hints ask or as pays when `workers` blocks or
/// clusters fill the device.
ck_tile::TilePartition cut_tiles(ck_tile::TilePartition whole, const ck_tile::GemmSpec& spec,
                                 const GemmHints& hints, int workers);

/// Never more than 256 MiB for a result of `cut_tiles`.
std::size_t partial_sum_bytes(const ck_tile::TilePartition& partition,
                              const ck_tile::GemmSpec& spec);

}  // namespace ck::gemm
