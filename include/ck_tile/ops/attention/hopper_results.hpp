// Storing a row of attention from the accumulators of `wgmma`.
#pragma once

#include "ck_tile/arch/nvidia/wgmma.hpp"
#include "ck_tile/ops/attention/row_band.hpp"

namespace ck_tile {

/// Stores `Features` channels from `first` on. `result(i)` is the lane's i-th accumulator. All
/// lanes must call it.
template <int Features, AttentionSpec Spec, class Result>
CK_TILE_DEVICE void store_row(const AttentionArgs& args, const TileWork& work,
                              const FinishedRow<Spec>& row, int slot, int first, Result result) {
  const auto feature_of = [&](int i) {
    return first + Fragment::lane_column() + Fragment::column(i);
  };
  if (Spec.scoring != Scoring::quantized && work.is_split()) {
    auto* pairs =
        reinterpret_cast<Array<float, 2>*>(row.partial_results(args, work)) + feature_of(0) / 2;
    CK_TILE_UNROLL
    for (int n = 0; n < Features / 4; n += 2) {
      const int i = Fragment::index(slot, n);
      if (row.exists && feature_of(i) < args.value_size) {
        pairs[Fragment::column(i) / 2] =
            row.results(args, work, Array<int, 2>{feature_of(i), feature_of(i + 1)},
                        Array<float, 2>{result(i), result(i + 1)});
      }
    }
    return;
  }
  auto* chunks = reinterpret_cast<Chunk*>(work.row_in(args.out, row.query));
  CK_TILE_UNROLL
  for (int quad = 0; quad < Features / 32; ++quad) {
    const auto held = generate<8>([&](int n) { return Fragment::index(slot, quad * 8 + n); });
    const Chunk whole = arch::gather_chunk(round_results<Spec>(
        args, row.results(args, work, zip(feature_of, held), zip(result, held))));
    const int chunk = first / 8 + quad * 4 + arch::lane_id() % 4;
    if (row.exists && chunk * 8 < args.value_size) chunks[chunk] = whole;
  }
}

}  // namespace ck_tile
