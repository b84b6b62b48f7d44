// Exchanges between lanes on NVIDIA GPUs. ck_tile/arch/amd/lanes.hpp describes each name.
#pragma once

#include "ck_tile/arch/nvidia/wave.hpp"

namespace ck_tile::arch {

CK_TILE_DEVICE uint32_t shuffle(uint32_t value, int lane) { return __shfl_sync(~0U, value, lane); }
/// From that lane of this one's four. Only Hopper's kernels use it.
CK_TILE_DEVICE uint32_t shuffle_in_quad(uint32_t value, int lane) {
  return __shfl_sync(~0U, value, lane, 4);
}
CK_TILE_DEVICE uint32_t exchange(uint32_t value, int bits) {
  return __shfl_xor_sync(~0U, value, bits);
}
CK_TILE_DEVICE uint64_t ballot(bool vote) { return __ballot_sync(~0U, vote); }
CK_TILE_DEVICE int count_lanes(uint64_t mask) { return __popc(static_cast<uint32_t>(mask)); }
CK_TILE_DEVICE uint32_t max_of_32_lanes(uint32_t value) { return __reduce_max_sync(~0U, value); }

}  // namespace ck_tile::arch
