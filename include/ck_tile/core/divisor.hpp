#pragma once

#include "ck_tile/core/basics.hpp"

namespace ck_tile {

/// Divides by a multiplication and a shift (Granlund and Montgomery, 1994). Neither the divisor nor
/// the dividend may be negative, and both must fit the dividend's type.
struct Divisor {
  int64_t value;
  uint64_t long_magic;
  uint32_t magic;
  int shift;

  /// 0 divides as 1 does.
  static constexpr Divisor of(int64_t divisor) {
    const auto value = static_cast<uint64_t>(max<int64_t>(divisor, 1));
    int shift = 0;
    while (uint64_t{1} << shift < value) ++shift;
    const auto fraction =
        static_cast<uint64_t>((Wide{(uint64_t{1} << shift) - value} << 64) / value);
    return {static_cast<int64_t>(value), fraction + 1, static_cast<uint32_t>(fraction >> 32) + 1,
            shift};
  }

  CK_TILE_HOST_DEVICE constexpr int divide(int dividend) const {
    const auto n = static_cast<uint32_t>(dividend);
    return static_cast<int>((static_cast<uint32_t>(uint64_t{n} * magic >> 32) + n) >> shift);
  }
  CK_TILE_HOST_DEVICE constexpr int64_t divide(int64_t dividend) const {
    const auto n = static_cast<uint64_t>(dividend);
    return static_cast<int64_t>((static_cast<uint64_t>(Wide{n} * long_magic >> 64) + n) >> shift);
  }

  /// Takes the remainder out of `index`, and leaves the quotient.
  template <class Index>
  CK_TILE_HOST_DEVICE constexpr Index peel(Index& index) const {
    const Index dividend = index;
    index = divide(dividend);
    return dividend - index * static_cast<Index>(value);
  }

 private:
  using Wide = __uint128_t;
};

}  // namespace ck_tile
