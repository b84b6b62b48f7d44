// Conversions of pairs of values on AMD GPUs.
#pragma once

#include "ck_tile/core/numeric.hpp"

namespace ck_tile::arch {

template <class From>
CK_TILE_DEVICE Array<float, 2> to_floats(Array<From, 2> from) {
#if defined(__HIP__)
  if constexpr (is_same_v<From, half_t>) {
    return {bit_cast<_Float16>(from[0]), bit_cast<_Float16>(from[1])};
  }
#endif
  return {type_convert<float>(from[0]), type_convert<float>(from[1])};
}

template <class To>
CK_TILE_DEVICE Array<To, 2> from_floats(Array<float, 2> from) {
#if defined(__HIP__)
  if constexpr (is_same_v<To, half_t>) {
    return {bit_cast<To>(static_cast<_Float16>(from[0])),
            bit_cast<To>(static_cast<_Float16>(from[1]))};
  }
#endif
  return {type_convert<To>(from[0]), type_convert<To>(from[1])};
}

}  // namespace ck_tile::arch
