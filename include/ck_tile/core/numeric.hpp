// The scalar types, and conversions that give the same bits on every compiler.
// Host headers include this file, so it stays C++17.
#pragma once

#include "ck_tile/core/basics.hpp"

namespace ck_tile {

enum class DataType : uint8_t {
  f64,
  f32,
  tf32,  ///< A compute type only: f32 rounded to 10 mantissa bits.
  f16,
  bf16,
  i32,
  i8,
  f8_ocp,
  bf8_ocp,
  f8_fnuz,
  bf8_fnuz,
  // Only quantised GEMMs and MoE layers take these. A tensor of four-bit values counts bytes.
  i4,    ///< A nibble minus 8.
  e2m1,  ///< A sign, and 0, 0.5, 1, 1.5, 2, 3, 4 or 6. The earlier of two is the low nibble.
  e8m0,  ///< A scale: 2^(byte - 127), or NaN for 255.
};

/// How a kernel turns a result into an integer. NaN gives 0.
enum class ToInteger : uint8_t {
  nearest,    ///< Rounds to nearest even, and saturates.
  truncated,  ///< Rounds toward zero and saturates, as CK's requantization functors do.
  wrapped,    ///< Rounds toward zero, and i8 keeps the low byte, as the casts in CK's kernels do.
};

/// The bytes of an element, or of two that share a byte.
CK_TILE_HOST_DEVICE constexpr int size_of(DataType type) {
  switch (type) {
    case DataType::f64:
      return 8;
    case DataType::f32:
    case DataType::tf32:
    case DataType::i32:
      return 4;
    case DataType::f16:
    case DataType::bf16:
      return 2;
    default:
      return 1;
  }
}

CK_TILE_HOST_DEVICE constexpr int bits_of(DataType type) {
  return type == DataType::i4 || type == DataType::e2m1 ? 4 : 8 * size_of(type);
}

/// The values that one of a tensor's elements holds.
CK_TILE_HOST_DEVICE constexpr int values_in(DataType type) { return bits_of(type) == 4 ? 2 : 1; }

CK_TILE_HOST_DEVICE constexpr bool is_float8(DataType type) {
  return type >= DataType::f8_ocp && type <= DataType::bf8_fnuz;
}

namespace detail {

/// Drops the low `bits` bits of `value`, rounding to nearest even.
CK_TILE_HOST_DEVICE constexpr uint32_t shift_rounding(uint32_t value, int bits) {
  return (value + (1U << (bits - 1)) - 1 + (value >> bits & 1)) >> bits;
}

/// Narrows so that a second rounding, to fewer bits still, equals a direct one.
CK_TILE_HOST_DEVICE constexpr float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  const bool overshot = value < 0 ? nearest < value : nearest > value;
  return bit_cast<float>((bit_cast<uint32_t>(nearest) - (overshot ? 1 : 0)) | 1);
}

template <class T>
CK_TILE_HOST_DEVICE constexpr float float_for_narrowing(T value) {
  if constexpr (sizeof(T) < 4 || is_same_v<T, float>) {
    return static_cast<float>(value);
  } else {
    return round_to_odd(static_cast<double>(value));
  }
}

/// The encoding of a float with a narrower exponent than f32's.
template <DataType Type>
struct FloatFormat {
  static constexpr bool kHalf = Type == DataType::f16;
  static constexpr bool kFnuz = Type == DataType::f8_fnuz || Type == DataType::bf8_fnuz;
  static constexpr bool kE4M3 = Type == DataType::f8_fnuz || Type == DataType::f8_ocp;
  static constexpr bool kHasInfinity = !kFnuz && !kE4M3;
  static constexpr int kMantissaBits = kHalf ? 10 : 2 + int{kE4M3};
  static constexpr int kDroppedBits = 23 - kMantissaBits;
  static constexpr int kBias = (kE4M3 ? 7 : 15) + int{kFnuz};
  static constexpr uint32_t kSign = kHalf ? 0x8000 : 0x80;
  static constexpr uint32_t kNan = kFnuz ? kSign : kSign - 1;
  static constexpr uint32_t kLargest = (kHasInfinity ? kSign - (1U << kMantissaBits) : kNan) - 1;
  static constexpr uint32_t kRebias = (127U - kBias) << 23;
  /// The f32 whose last mantissa bit is worth one subnormal step of this format.
  static constexpr uint32_t kSubnormalAnchor = kRebias + ((kDroppedBits + 1U) << 23);

  CK_TILE_HOST_DEVICE static constexpr float decode(uint32_t bits) {
    const uint32_t magnitude = bits & (kSign - 1);
    const uint32_t sign = (bits & kSign) != 0 ? 0x80000000 : 0;
    uint32_t wide = (magnitude << kDroppedBits) + kRebias;
    if (magnitude < 1U << kMantissaBits) {
      wide = bit_cast<uint32_t>(bit_cast<float>(kSubnormalAnchor + magnitude) -
                                bit_cast<float>(kSubnormalAnchor));
    }
    if (magnitude > kLargest || bits == kNan) {
      wide = kHasInfinity && magnitude == kLargest + 1 ? 0x7f800000 : 0x7fc00000;
    }
    return bit_cast<float>(sign | wide);
  }

  /// Finite values overflow to infinity in f16, and saturate in the 8-bit formats.
  CK_TILE_HOST_DEVICE static constexpr uint32_t encode(float value) {
    const uint32_t wide = bit_cast<uint32_t>(value) & 0x7fffffff;
    const uint32_t sign = bit_cast<uint32_t>(value) >> 31 != 0 ? kSign : 0;
    if (wide >= 0x7f800000)
      return kHasInfinity && wide == 0x7f800000 ? sign | (kLargest + 1) : kNan;
    const uint32_t magnitude =
        wide < kRebias + (1U << 23)
            ? bit_cast<uint32_t>(bit_cast<float>(wide) + bit_cast<float>(kSubnormalAnchor)) -
                  kSubnormalAnchor
            : min(shift_rounding(wide - kRebias, kDroppedBits), kLargest + uint32_t{kHalf});
    return kFnuz && magnitude == 0 ? 0 : sign | magnitude;
  }
};

}  // namespace detail

/// A 16- or 8-bit float. Arithmetic goes through `float`.
template <DataType Type>
struct SmallFloat {
  using Bits = conditional_t<size_of(Type) == 2, uint16_t, uint8_t>;
  Bits bits;

  SmallFloat() = default;
  template <class T, class = decltype(static_cast<float>(T{}))>
  CK_TILE_HOST_DEVICE constexpr SmallFloat(T value)
      : bits(static_cast<Bits>(
            detail::FloatFormat<Type>::encode(detail::float_for_narrowing(value)))) {}

  CK_TILE_HOST_DEVICE constexpr operator float() const {
    return detail::FloatFormat<Type>::decode(bits);
  }
  CK_TILE_HOST_DEVICE constexpr SmallFloat& operator+=(float x) { return *this = *this + x; }
  CK_TILE_HOST_DEVICE constexpr SmallFloat& operator-=(float x) { return *this = *this - x; }
  CK_TILE_HOST_DEVICE constexpr SmallFloat& operator*=(float x) { return *this = *this * x; }
  CK_TILE_HOST_DEVICE constexpr SmallFloat& operator/=(float x) { return *this = *this / x; }
};

using half_t = SmallFloat<DataType::f16>;
using fp16_t = half_t;
using f8_ocp_t = SmallFloat<DataType::f8_ocp>;
using bf8_ocp_t = SmallFloat<DataType::bf8_ocp>;
using f8_fnuz_t = SmallFloat<DataType::f8_fnuz>;
using bf8_fnuz_t = SmallFloat<DataType::bf8_fnuz>;
/// The top half of an f32, as a plain integer: only `type_convert` treats it as a number.
using bf16_t = uint16_t;

/// An f32 whose low 13 mantissa bits are zero.
struct tf32_t {
  float value;
};

struct e8m0_t {
  uint8_t bits;

  CK_TILE_HOST_DEVICE constexpr explicit operator float() const {
    // The least is subnormal and the last is NaN: both set the mantissa's first bit.
    return bit_cast<float>(uint32_t{bits} << 23 | (((bits + 1) & 0xfe) == 0 ? 1U << 22 : 0));
  }
};

/// Converts between any two scalar types. Floats round to nearest even; a conversion to an integer
/// is a C++ cast, which truncates a float and wraps a wider integer.
template <class To, class From>
CK_TILE_HOST_DEVICE constexpr To type_convert(From value) {
  if constexpr (is_same_v<To, From>) {
    return value;
  } else if constexpr (is_same_v<From, bf16_t>) {
    return type_convert<To>(bit_cast<float>(uint32_t{value} << 16));
  } else if constexpr (is_same_v<From, tf32_t>) {
    return type_convert<To>(value.value);
  } else if constexpr (is_same_v<To, bf16_t> || is_same_v<To, tf32_t>) {
    constexpr int kDropped = is_same_v<To, bf16_t> ? 16 : 13;
    const float wide = detail::float_for_narrowing(value);
    const uint32_t kept = wide != wide ? 0x7fffffffU >> kDropped
                                       : detail::shift_rounding(bit_cast<uint32_t>(wide), kDropped);
    if constexpr (is_same_v<To, bf16_t>) {
      return static_cast<bf16_t>(kept);
    } else {
      return bit_cast<tf32_t>(kept << kDropped);
    }
  } else {
    return static_cast<To>(value);
  }
}

namespace detail {

template <DataType Type>
struct Scalar {
  using type = SmallFloat<Type>;
};
template <class T>
struct DataTypeOf;
template <DataType Type>
struct DataTypeOf<SmallFloat<Type>> {
  static constexpr DataType kValue = Type;
};

#define CK_TILE_PAIR(Name, T)                          \
  template <>                                          \
  struct Scalar<DataType::Name> {                      \
    using type = T;                                    \
  };                                                   \
  template <>                                          \
  struct DataTypeOf<T> {                               \
    static constexpr DataType kValue = DataType::Name; \
  };
CK_TILE_PAIR(f64, double)
CK_TILE_PAIR(f32, float)
CK_TILE_PAIR(tf32, tf32_t)
CK_TILE_PAIR(bf16, bf16_t)
CK_TILE_PAIR(i32, int)
CK_TILE_PAIR(i8, int8_t)
CK_TILE_PAIR(e8m0, e8m0_t)
#undef CK_TILE_PAIR

}  // namespace detail

/// The C++ type of a `DataType`, and the way back.
template <DataType Type>
using scalar_t = typename detail::Scalar<Type>::type;
template <class T>
inline constexpr DataType data_type_v = detail::DataTypeOf<T>::kValue;

/// The type in which products of `type` are summed.
CK_TILE_HOST_DEVICE constexpr DataType accumulator_of(DataType type) {
  if (type == DataType::f64) return type;
  return type == DataType::i8 ? DataType::i32 : DataType::f32;
}

}  // namespace ck_tile
