// The extreme values of the scalar types.
#pragma once

#include <limits>

#include "ck/utility/data_type.hpp"

namespace ck {

/// The members mean what those of `std::numeric_limits` do, so a float's `Min` is its smallest
/// normal value. `Infinity` is `Max` for a type that has none, and an integer's `QuietNaN` is 0.
template <class T>
struct NumericLimits {
  CK_TILE_HOST_DEVICE static constexpr T Min() { return kMin; }
  CK_TILE_HOST_DEVICE static constexpr T Max() { return kMax; }
  CK_TILE_HOST_DEVICE static constexpr T Lowest() { return kLowest; }
  CK_TILE_HOST_DEVICE static constexpr T Infinity() { return kInfinity; }
  CK_TILE_HOST_DEVICE static constexpr T QuietNaN() { return kNan; }

 private:
  // Device code may read these constants, but not call the functions that give them.
  using Standard = std::numeric_limits<T>;
  static_assert(Standard::is_specialized, "the type has no limits");
  static constexpr T kMin = Standard::min();
  static constexpr T kMax = Standard::max();
  static constexpr T kLowest = Standard::lowest();
  static constexpr T kInfinity = Standard::has_infinity ? Standard::infinity() : kMax;
  static constexpr T kNan = Standard::quiet_NaN();
};

template <ck_tile::DataType Type>
struct NumericLimits<ck_tile::SmallFloat<Type>> {
 private:
  using T = ck_tile::SmallFloat<Type>;
  using Format = ck_tile::detail::FloatFormat<Type>;
  CK_TILE_HOST_DEVICE static constexpr T of(std::uint32_t bits) { return Format::decode(bits); }

 public:
  CK_TILE_HOST_DEVICE static constexpr T Min() { return of(1U << Format::kMantissaBits); }
  CK_TILE_HOST_DEVICE static constexpr T Max() { return of(Format::kLargest); }
  CK_TILE_HOST_DEVICE static constexpr T Lowest() { return of(Format::kSign | Format::kLargest); }
  CK_TILE_HOST_DEVICE static constexpr T Infinity() {
    return of(Format::kLargest + (Format::kHasInfinity ? 1 : 0));
  }
  CK_TILE_HOST_DEVICE static constexpr T QuietNaN() { return of(Format::kNan); }
};

template <>
struct NumericLimits<bhalf_t> {
  CK_TILE_HOST_DEVICE static constexpr bhalf_t Min() { return 0x0080; }
  CK_TILE_HOST_DEVICE static constexpr bhalf_t Max() { return 0x7f7f; }
  CK_TILE_HOST_DEVICE static constexpr bhalf_t Lowest() { return 0xff7f; }
  CK_TILE_HOST_DEVICE static constexpr bhalf_t Infinity() { return 0x7f80; }
  CK_TILE_HOST_DEVICE static constexpr bhalf_t QuietNaN() { return 0x7fff; }
};

}  // namespace ck
