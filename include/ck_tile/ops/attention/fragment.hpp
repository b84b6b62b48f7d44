// How a wave holds 16 rows of scores or of results: as the sums of one 16 x 16 matrix instruction
// after another. Hopper's `wgmma` holds them just as `mma.sync` does.
#pragma once

#include "ck_tile/core/values.hpp"

namespace ck_tile {

struct Fragment {
  using Square = arch::Mma<DataType::f16, 16>;
  static constexpr int kSize = 16;
  static constexpr int kSums = Square::kSums;
  /// A lane has values of this many rows, each in a slot.
  static constexpr int kSlots = Square::sum_at(0, 2).row == 0 ? 1 : 2;

  CK_TILE_DEVICE static constexpr int slot(int i) { return i / 2 % kSlots; }
  /// The n-th value of a slot.
  CK_TILE_DEVICE static constexpr int index(int slot, int n) {
    return (n / 2 * kSlots + slot) * 2 + n % 2;
  }
  CK_TILE_DEVICE static int row(int slot) { return Square::sum_at(arch::lane_id(), 2 * slot).row; }

  /// A value's column is the sum of these two, and the second is known at compile time.
  CK_TILE_DEVICE static int lane_column() { return Square::sum_at(arch::lane_id(), 0).col; }
  CK_TILE_DEVICE static constexpr int column(int i) {
    return i / kSums * kSize + Square::sum_at(0, i % kSums).col;
  }

  /// Combines a value of each lane that holds part of the same row.
  template <class Combine>
  CK_TILE_DEVICE static float across_row(float value, Combine combine) {
    CK_TILE_UNROLL
    for (int bit = 1; bit < arch::kWaveSize; bit *= 2) {
      if (Square::sum_at(bit, 0).row != 0) continue;
      value = combine(value, bit_cast<float>(arch::exchange(bit_cast<uint32_t>(value), bit)));
    }
    return value;
  }
};

template <class T>
using PerSlot = Array<T, Fragment::kSlots>;

/// Whether any row of the wave has a factor other than 1. All lanes must call it.
CK_TILE_DEVICE bool changes_any_row(PerSlot<float> factors) {
  return arch::ballot(factors[0] != 1 || factors[Fragment::kSlots - 1] != 1) != 0;
}

template <int N>
CK_TILE_DEVICE void scale_rows(Array<float, N>& values, PerSlot<float> factors) {
  CK_TILE_UNROLL
  for (int i = 0; i < N; ++i) values[i] *= factors[Fragment::slot(i)];
}

/// Rounds values that fit `T`, and packs them.
template <class T, int N>
CK_TILE_DEVICE auto pack_bounded(const Array<float, N>& values) {
  if constexpr (sizeof(T) >= 2) {
    return bit_cast<Bytes<sizeof(T) * N>>(convert<T>(values));
  } else {
    return zip([](Array<float, 4> four) { return arch::pack_float8<T>(four); },
               bit_cast<Array<Array<float, 4>, N / 4>>(values));
  }
}

}  // namespace ck_tile
