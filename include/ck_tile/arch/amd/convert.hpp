// Conversions of a few values at a time on AMD GPUs.
#pragma once

#include "ck_tile/arch/amd/mma.hpp"

namespace ck_tile::arch {

/// On gfx11 the conversion reads only the lower half of the registers, so that many at once spill.
#if defined(__GFX11__)
inline constexpr bool kWidensF16Freely = false;
#else
inline constexpr bool kWidensF16Freely = true;
#endif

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

/// Four 8-bit floats with 4 exponent bits, from values that are in their range.
template <class To>
CK_TILE_DEVICE uint32_t pack_float8(Array<float, 4> from) {
#if defined(__HIP__) && (defined(__gfx942__) || defined(__gfx950__) || defined(__GFX12__))
  if constexpr (has_mma(data_type_v<To>, 16)) {
    const int low = __builtin_amdgcn_cvt_pk_fp8_f32(from[0], from[1], 0, false);
    return __builtin_amdgcn_cvt_pk_fp8_f32(from[2], from[3], low, true);
  }
#endif
  return bit_cast<uint32_t>(Array<To, 4>{from[0], from[1], from[2], from[3]});
}

/// The differences of two pairs of 16-bit floats, which must need no rounding.
template <class T>
CK_TILE_DEVICE uint32_t subtract_exactly(uint32_t a, uint32_t b) {
  const Array<float, 2> x = to_floats(bit_cast<Array<T, 2>>(a));
  const Array<float, 2> y = to_floats(bit_cast<Array<T, 2>>(b));
  const Array<float, 2> wide{x[0] - y[0], x[1] - y[1]};
  if constexpr (is_same_v<T, half_t>) return bit_cast<uint32_t>(from_floats<T>(wide));
  return bit_cast<uint32_t>(wide[0]) >> 16 | bit_cast<uint32_t>(wide[1]);
}

/// The rounded products of two pairs of 16-bit floats. Subnormal values count.
template <class T>
CK_TILE_DEVICE uint32_t multiply_pairs(uint32_t a, uint32_t b) {
  const Array<float, 2> x = to_floats(bit_cast<Array<T, 2>>(a));
  const Array<float, 2> y = to_floats(bit_cast<Array<T, 2>>(b));
  return bit_cast<uint32_t>(from_floats<T>({x[0] * y[0], x[1] * y[1]}));
}

CK_TILE_DEVICE uint32_t mask_and_set(uint32_t bits, uint32_t mask, uint32_t set) {
  return (bits & mask) | set;
}

/// Each hexadecimal digit of `picks` names a byte: 0 to 3 of `low`, 4 to 7 of `high`.
CK_TILE_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t picks) {
  const uint32_t pairs = (picks | picks << 8) & 0x00ff00ff;
  return __builtin_amdgcn_perm(high, low, (pairs | pairs << 4) & 0x0f0f0f0f);
}

}  // namespace ck_tile::arch
