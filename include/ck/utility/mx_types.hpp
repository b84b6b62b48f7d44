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

/// Two e2m1 values. The earlier one is the low nibble.
struct f4x2_pk_t {
  std::uint8_t data = 0;

  f4x2_pk_t() = default;
  CK_TILE_HOST_DEVICE constexpr f4x2_pk_t(std::uint8_t byte) : data(byte) {}
  /// Rounds to nearest even, and saturates.
  CK_TILE_HOST_DEVICE constexpr explicit f4x2_pk_t(const float2_t& pair)
      : data(static_cast<std::uint8_t>(encode(pair[0]) | encode(pair[1]) << 4)) {}

  CK_TILE_HOST_DEVICE constexpr explicit operator float2_t() const {
    return {decode(data & 15), decode(data >> 4)};
  }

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

}  // namespace ck
