// An f8 cache widens to f16 in a quarter of the instructions that bf16 takes. So queries in bf16
// become f16, each row times a power of two that brings its largest value near the top of that
// range. Only values under 2^-32 of the largest lose bits.
#pragma once

#include "ck_tile/ops/attention/fragment.hpp"

namespace ck_tile {

/// Converts a wave's 16 rows in shared memory, where `at(row, chunk)` finds them. Returns what each
/// row's scores must be multiplied by. All lanes must call it.
template <int RowChunks, class At>
CK_TILE_DEVICE PerSlot<float> narrow_queries(At at) {
  constexpr int kRowLanes = arch::kWaveSize * Fragment::kSlots / Fragment::kSize;
  const int lane = arch::lane_id();
  const int first = Fragment::kSlots == 2 ? lane % kRowLanes : lane / Fragment::kSize;
  return generate<Fragment::kSlots>([&](int slot) {
    const auto values_at = [&](int chunk) {
      return convert<float>(bit_cast<Array<bf16_t, 8>>(Chunk{at(Fragment::row(slot), chunk)}));
    };
    const auto larger = [](float a, float b) { return arch::max_number(a, b); };
    float largest = 0;
    CK_TILE_ROLLED
    for (int chunk = first; chunk < RowChunks; chunk += kRowLanes) {
      const auto values = values_at(chunk);
      CK_TILE_UNROLL
      for (int i = 0; i < values.kSize; ++i) largest = larger(largest, arch::abs(values[i]));
    }
    // Of the factor, with its bias. The largest value then lies between 2^14 and 2^15.
    const int exponent = max((bit_cast<int>(Fragment::across_row(largest, larger)) >> 23) - 14, 1);
    const Array<float, 1> inverse{bit_cast<float>((254 - exponent) << 23)};
    CK_TILE_ROLLED
    for (int chunk = first; chunk < RowChunks; chunk += kRowLanes)
      at(Fragment::row(slot), chunk) = pack_bounded<half_t>(values_at(chunk) * inverse);
    return bit_cast<float>(exponent << 23);
  });
}

}  // namespace ck_tile
