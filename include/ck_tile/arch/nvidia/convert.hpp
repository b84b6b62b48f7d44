// Conversions of a few values at a time on NVIDIA GPUs. ck_tile/arch/amd/convert.hpp describes
// each name.
#pragma once

#include "ck_tile/core/numeric.hpp"

namespace ck_tile::arch {

inline constexpr bool kWidensF16Freely = true;

template <class From>
CK_TILE_DEVICE Array<float, 2> to_floats(Array<From, 2> from) {
  Array<float, 2> to{};
  CK_TILE_UNROLL
  for (int i = 0; i < 2; ++i) {
    if constexpr (is_same_v<From, half_t>) {
      asm("cvt.f32.f16 %0, %1;" : "=f"(to[i]) : "h"(from[i].bits));
    } else {
      to[i] = type_convert<float>(from[i]);
    }
  }
  return to;
}

/// From sm_89 on.
template <int N>
CK_TILE_DEVICE Array<half_t, N> to_halves(const Array<f8_ocp_t, N>& from) {
  const auto words = bit_cast<Array<uint32_t, N / 4>>(from);
  Array<uint32_t, N / 2> pairs;
  CK_TILE_UNROLL
  for (int i = 0; i < N / 4; ++i) {
    asm("{.reg .b16 low, high; mov.b32 {low, high}, %2; cvt.rn.f16x2.e4m3x2 %0, low;"
        " cvt.rn.f16x2.e4m3x2 %1, high;}"
        : "=r"(pairs[2 * i]), "=r"(pairs[2 * i + 1])
        : "r"(words[i]));
  }
  return bit_cast<Array<half_t, N>>(pairs);
}

template <class To>
CK_TILE_DEVICE Array<To, 2> from_floats(Array<float, 2> from) {
  Bytes<2 * sizeof(To)> to{};
  if constexpr (is_same_v<To, half_t>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(to[0]) : "f"(from[1]), "f"(from[0]));
  } else if constexpr (is_same_v<To, bf16_t>) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(to[0]) : "f"(from[1]), "f"(from[0]));
#if __CUDA_ARCH__ >= 900
  } else if constexpr (is_same_v<To, f8_ocp_t>) {
    // Adding x * 0 turns an infinity into NaN, where the instruction would saturate it.
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;"
        : "=h"(to[0])
        : "f"(from[1] * 0 + from[1]), "f"(from[0] * 0 + from[0]));
#endif
  } else {
    to = bit_cast<decltype(to)>(Array<To, 2>{type_convert<To>(from[0]), type_convert<To>(from[1])});
  }
  return bit_cast<Array<To, 2>>(to);
}

template <class To>
CK_TILE_DEVICE uint32_t pack_float8(Array<float, 4> from) {
#if __CUDA_ARCH__ >= 900
  uint32_t packed = 0;
  asm("{.reg .b16 low, high; cvt.rn.satfinite.e4m3x2.f32 low, %2, %1;"
      " cvt.rn.satfinite.e4m3x2.f32 high, %4, %3; mov.b32 %0, {low, high};}"
      : "=r"(packed)
      : "f"(from[0]), "f"(from[1]), "f"(from[2]), "f"(from[3]));
  return packed;
#else
  return bit_cast<uint32_t>(Array<To, 4>{from[0], from[1], from[2], from[3]});
#endif
}

template <class T>
CK_TILE_DEVICE uint32_t subtract_exactly(uint32_t a, uint32_t b) {
  if constexpr (is_same_v<T, half_t>) {
    asm("sub.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  } else {
#if __CUDA_ARCH__ >= 900
    asm("sub.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
#else
    constexpr uint32_t kMinusOnes = 0xbf80bf80;
    asm("fma.rn.bf16x2 %0, %1, %2, %0;" : "+r"(a) : "r"(b), "r"(kMinusOnes));
#endif
  }
  return a;
}

template <class T>
CK_TILE_DEVICE uint32_t multiply_pairs(uint32_t a, uint32_t b) {
  if constexpr (is_same_v<T, half_t>) {
    asm("mul.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  } else {
#if __CUDA_ARCH__ >= 900
    asm("mul.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
#else
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(0x80008000));
#endif
  }
  return a;
}

CK_TILE_DEVICE uint32_t mask_and_set(uint32_t bits, uint32_t mask, uint32_t set) {
  // Given two constants, the compiler would use two instructions.
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(bits) : "r"(mask), "r"(set));
  return bits;
}

CK_TILE_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t picks) {
  return __byte_perm(low, high, picks);
}

}  // namespace ck_tile::arch
