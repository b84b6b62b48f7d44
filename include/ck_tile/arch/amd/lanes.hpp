// Exchanges between the lanes of a wave on AMD GPUs. Every lane must take part.
#pragma once

#include "ck_tile/arch/amd/wave.hpp"

namespace ck_tile::arch {

/// The value that `lane` gave.
CK_TILE_DEVICE uint32_t shuffle(uint32_t value, int lane) {
  return __builtin_amdgcn_ds_bpermute(lane * 4, static_cast<int>(value));
}

/// The value of the lane whose number differs from this one's by `bits`.
CK_TILE_DEVICE uint32_t exchange(uint32_t value, int bits) {
  return shuffle(value, lane_id() ^ bits);
}

/// A bit for each lane that votes yes.
CK_TILE_DEVICE uint64_t ballot(bool vote) {
#if defined(__GFX11__) || defined(__GFX12__)
  return __builtin_amdgcn_ballot_w32(vote);
#else
  return __builtin_amdgcn_ballot_w64(vote);
#endif
}

CK_TILE_DEVICE int count_lanes(uint64_t mask) { return __builtin_popcountl(mask); }

/// The largest value among each 32 neighbours.
CK_TILE_DEVICE uint32_t max_of_32_lanes(uint32_t value) {
  CK_TILE_UNROLL
  for (int bit = 1; bit < 32; bit *= 2) value = ck_tile::max(value, exchange(value, bit));
  return value;
}

}  // namespace ck_tile::arch
