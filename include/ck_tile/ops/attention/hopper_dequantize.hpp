// Widens a step of an f8 cache to f16, in the buffer that TMA has brought it to.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/attention/config.hpp"
#include "ck_tile/ops/attention/hopper_buffers.hpp"

namespace ck_tile {

/// The buffer has `Boxes` boxes, and the bytes fill the first half of them. A key keeps its row in
/// each box, so `Warps` can share the keys. All lanes must call it.
template <AttentionSpec Spec, int Boxes, int Warps = 1>
CK_TILE_DEVICE void dequantize_step(char* buffer, int warp = 0) {
  using From = scalar_t<Spec.key_storage>;
  using To = scalar_t<Spec.value_type>;
  constexpr int kRows = Spec.config.keys;
  using Tile = TokenBoxes<Spec.value_type, kRows>;
  // Neighbouring lanes take so many rows, whose swizzle keeps them in different banks.
  constexpr int kLaneRows = 8;
  // A warp that is alone must hide its own latency, and has the registers for that.
  constexpr int kBatch = Warps == 1 ? 2 : 1;
  const int column = arch::lane_id() / kLaneRows;
  CK_TILE_ROLLED
  for (int row = warp * kLaneRows + arch::lane_id() % kLaneRows; row < kRows;
       row += Warps * kBatch * kLaneRows) {
    // Going backwards, a box is overwritten only after it has been read.
    CK_TILE_UNROLL
    for (int end = round_up(Boxes, 2); end > 0; end -= 2) {
      const auto at = [&](int i, int chunk) -> Chunk& {
        return Tile::chunk_at(buffer + i * kLaneRows * Tile::kRowBytes, row, chunk);
      };
      // Each of these is a quarter of what becomes one row of a box.
      const auto bytes = generate<2 * kBatch>([&](int i) {
        const int box = end - 2 + i % 2;
        return box < Boxes ? at(i / 2, 4 * box + column) : Chunk{};
      });
      arch::wave_barrier();
      CK_TILE_UNROLL
      for (int i = 0; i < 2 * kBatch; ++i) {
        const int box = end - 2 + i % 2;
        if (box == Boxes) continue;
        const auto wide =
            bit_cast<Array<Chunk, 2>>(convert<To>(bit_cast<Array<From, kChunkBytes>>(bytes[i])));
        at(i / 2, 8 * box + 2 * column) = wide[0];
        at(i / 2, 8 * box + 2 * column + 1) = wide[1];
      }
    }
  }
  arch::wave_barrier();
}

}  // namespace ck_tile
