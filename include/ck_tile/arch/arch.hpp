// The hardware vocabulary of the portable kernels. Each vendor's folder defines the same names.
#pragma once

#if defined(__CUDACC__)
#include "ck_tile/arch/nvidia/convert.hpp"
#include "ck_tile/arch/nvidia/lanes.hpp"
#include "ck_tile/arch/nvidia/math.hpp"
#include "ck_tile/arch/nvidia/memory.hpp"
#include "ck_tile/arch/nvidia/mma.hpp"
#include "ck_tile/arch/nvidia/wave.hpp"
#else
#include "ck_tile/arch/amd/convert.hpp"
#include "ck_tile/arch/amd/lanes.hpp"
#include "ck_tile/arch/amd/math.hpp"
#include "ck_tile/arch/amd/memory.hpp"
#include "ck_tile/arch/amd/mma.hpp"
#include "ck_tile/arch/amd/wave.hpp"
#endif

namespace ck_tile {
namespace detail {

template <class From>
CK_TILE_DEVICE Array<float, 2> widen(Array<From, 2> from) {
  return arch::to_floats(from);
}

/// With its bits moved, an 8-bit float is a 16-bit one but for a power of two. Both are moved at
/// once and with no comparison, whose masks would overflow AMD's scalar registers.
template <DataType Type>
  requires(is_float8(Type))
CK_TILE_DEVICE Array<float, 2> widen(Array<SmallFloat<Type>, 2> from) {
  using Format = FloatFormat<Type>;
  const uint32_t both = uint32_t{from[0].bits} << 8 | uint32_t{from[1].bits} << 24;
  if constexpr (Format::kHasInfinity && arch::kWidensF16Freely) {
    return arch::to_floats(bit_cast<Array<half_t, 2>>(both));
  } else {
    constexpr uint32_t kSigns = 0x80008000;
    constexpr uint32_t kMagnitudes = 0x7f007f00;
    // From the first magnitude that is not finite, this reaches the sign's place.
    constexpr uint32_t kToSign = Format::kHasInfinity ? 0x04000400 : 0x01000100;
    // Such a value gets ones below its sign, but an infinity must keep its empty mantissa.
    constexpr int kBitsToSet = Format::kHasInfinity ? 8 : 15;
    const auto scale = bit_cast<float>(Format::kRebias + (127U << 23));
    const uint32_t magnitudes = both & kMagnitudes;
    // In FNUZ, any magnitude but zero carries, and NaN is the negative zero.
    const uint32_t specials =
        kSigns & (Format::kFnuz ? both & ~(magnitudes + kMagnitudes) : magnitudes + kToSign);
    const Array<float, 2> wide = arch::to_floats(
        bit_cast<Array<bf16_t, 2>>((both & kSigns) | magnitudes >> (Format::kMantissaBits + 1) |
                                   (specials - (specials >> kBitsToSet))));
    return {wide[0] * scale, wide[1] * scale};
  }
}

}  // namespace detail

/// `type_convert` on each element, with the target's own instructions where it has them.
template <class To, class From, int N>
  requires(N % 2 == 0)
CK_TILE_DEVICE Array<To, N> convert(const Array<From, N>& from) {
  if constexpr (is_same_v<To, From>) {
    return from;
#if __CUDA_ARCH__ >= 890
  } else if constexpr (is_same_v<From, f8_ocp_t> && N % 4 == 0) {
    return convert<To>(arch::to_halves(from));
#endif
  } else {
    const auto pairs = bit_cast<Array<Array<From, 2>, N / 2>>(from);
    Array<Array<To, 2>, N / 2> to;
    CK_TILE_UNROLL
    for (int i = 0; i < N / 2; ++i) {
      if constexpr (is_same_v<From, int> || is_same_v<From, double>) {
        to[i] = {type_convert<To>(pairs[i][0]), type_convert<To>(pairs[i][1])};
      } else if constexpr (sizeof(From) == 1 && is_same_v<To, bf16_t>) {
        // Every value fits, so there is nothing to round.
        const auto halves = bit_cast<Array<bf16_t, 4>>(detail::widen(pairs[i]));
        to[i] = {halves[1], halves[3]};
      } else {
        to[i] = arch::from_floats<To>(detail::widen(pairs[i]));
      }
    }
    return bit_cast<Array<To, N>>(to);
  }
}

}  // namespace ck_tile
