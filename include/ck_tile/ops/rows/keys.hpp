// Floats as integer keys, so that ties and NaN have a fixed order.
#pragma once

#include "ck_tile/arch/arch.hpp"

namespace ck_tile {

/// NaN has the largest. Neither a key nor its complement is 0.
CK_TILE_DEVICE uint32_t ascending_key(float value) {
  const auto bits = bit_cast<uint32_t>(value + 0.0F);
  return value != value ? ~1U : bits ^ (bits >> 31 != 0 ? ~0U : 1U << 31);
}

/// Of 32 lanes, each with a key: the first place among those with the largest.
CK_TILE_DEVICE int place_of_best(uint32_t key, int place) {
  const bool is_best = key == arch::max_of_32_lanes(key);
  return static_cast<int>(~arch::max_of_32_lanes(is_best ? ~place : 0));
}

}  // namespace ck_tile
