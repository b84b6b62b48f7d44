// The scalars of the microscaling (MX) formats, under CK's names.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ck/utility/vector_type.hpp"

namespace ck {

/// A scale of 2^(data - 127), or NaN for 255.
struct e8m0_bexp_t {
  std::uint8_t data = 0;

  e8m0_bexp_t() = default;
  /// An integer is the byte itself.
  CK_TILE_HOST_DEVICE constexpr e8m0_bexp_t(int byte) : data(static_cast<std::uint8_t>(byte)) {}
  /// A float keeps its exponent, and so rounds toward zero.
  template <class T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
  CK_TILE_HOST_DEVICE constexpr explicit e8m0_bexp_t(T scale)
      : e8m0_bexp_t(ck_tile::bit_cast<int>(static_cast<float>(scale)) >> 23) {}

  CK_TILE_HOST_DEVICE constexpr explicit operator float() const {
    return static_cast<float>(ck_tile::e8m0_t{data});
  }
};

/// One e2m1 value.
struct f4_t {
  std::uint8_t data = 0;

  f4_t() = default;
  /// An integer is the code itself.
  CK_TILE_HOST_DEVICE constexpr f4_t(int code) : data(static_cast<std::uint8_t>(code & 15)) {}
  /// A float rounds to nearest even, and saturates.
  template <class T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
  CK_TILE_HOST_DEVICE constexpr explicit f4_t(T value) : f4_t(encode(static_cast<float>(value))) {}

  CK_TILE_HOST_DEVICE constexpr explicit operator float() const { return decode(data); }

 private:
  CK_TILE_HOST_DEVICE static constexpr float decode(int code) {
    const int exponent = code >> 1 & 3;
    const int halves = exponent == 0 ? code & 1 : (2 + (code & 1)) << (exponent - 1);
    return static_cast<float>(halves) * (code < 8 ? 0.5F : -0.5F);
  }
  CK_TILE_HOST_DEVICE static constexpr int encode(float value) {
    const float magnitude = value < 0 ? -value : value;
    int code = 0;
    for (; code < 7; ++code) {
      const float middle = (decode(code) + decode(code + 1)) / 2;
      if (magnitude < middle || (magnitude == middle && code % 2 == 0)) break;
    }
    return value < 0 ? code + 8 : code;
  }
};

/// Two e2m1 values. The earlier one is the low nibble.
struct f4x2_pk_t {
  std::uint8_t data = 0;

  f4x2_pk_t() = default;
  CK_TILE_HOST_DEVICE constexpr f4x2_pk_t(std::uint8_t byte) : data(byte) {}
  CK_TILE_HOST_DEVICE constexpr explicit f4x2_pk_t(const float2_t& pair)
      : data(static_cast<std::uint8_t>(f4_t(pair[0]).data | f4_t(pair[1]).data << 4)) {}

  CK_TILE_HOST_DEVICE constexpr explicit operator float2_t() const {
    return {f4_t(data), f4_t(data >> 4)};
  }

  /// The code of value 0 or 1.
  template <index_t I>
  CK_TILE_HOST_DEVICE constexpr std::uint8_t unpack(Number<I> /*position*/) const {
    static_assert(I == 0 || I == 1, "a byte holds two values");
    return data >> 4 * I & 15;
  }
};

// The library has no 6-bit formats, but CK's references compare types with these.
struct f6x16_pk_t;
struct f6x32_pk_t;
struct bf6x16_pk_t;
struct bf6x32_pk_t;

}  // namespace ck
