// How quantised operands are stored and scaled. Host headers include this file, so it stays C++17.
#pragma once

#include "ck_tile/core/basics.hpp"

namespace ck_tile {

enum class WeightFormat : uint8_t {
  plain,  ///< In the order that the type has. i4 needs one of the others.
  int4,   ///< Two neighbours along K in a byte, the earlier in the high nibble. Each is nibble - 8.
  /// The same, but each run e0 to e7 has the bytes (e2, e0), (e6, e4), (e3, e1) and (e7, e5).
  int4_interleaved,
};

/// The elements that a byte holds.
CK_TILE_HOST_DEVICE constexpr int per_byte(WeightFormat format) {
  return format == WeightFormat::plain ? 1 : 2;
}

/// CK's names for the ways to scale a product. In a problem, the scales' shapes say which it is.
enum class QuantType : uint8_t {
  AQuantGrouped,
  BQuantGrouped,
  RowColQuant,
  TensorQuant,
  ABQuantGrouped,
};

/// A byte of either int4 format.
struct pk_int4_t {
  int8_t data;

  pk_int4_t() = default;
  CK_TILE_HOST_DEVICE constexpr pk_int4_t(int8_t byte) : data(byte) {}
};

}  // namespace ck_tile
