// How the output is cut into tiles, and the tiles' K steps are dealt to blocks.
#pragma once

#include "ck_tile/ops/gemm/config.hpp"

namespace ck_tile {

/// Counted in tiles.
struct TilePosition {
  int batch;
  int row;
  int col;
};

/// Consecutive K steps of one tile.
struct Work {
  static constexpr int kWhole = -1;
  int tile;
  int first_step;
  int steps;
  /// The run that it belongs to, or `kWhole` if it completes the tile alone.
  int run;
};

/// The first tiles are computed whole. The K steps of the others, laid end to end, are cut into
/// runs of equal length. Split-K is several runs to a tile; stream-K is one run to a block.
struct TilePartition {
  /// Keeps every count of tiles or steps, and a sum of two, within an int.
  static constexpr int64_t kCountLimit = 1 << 30;

  int tile_rows;
  int tile_cols;
  int steps;
  int whole_tiles;
  int cut_tiles = 0;
  /// At most `cut_tiles * steps`, so that none is empty.
  int runs = 0;
  /// Tiles are numbered down bands of this many rows, so that neighbours share operands in L2.
  int band_rows = 8;

  /// No tile is cut. The counts must be within `kCountLimit`.
  CK_TILE_HOST_DEVICE static constexpr TilePartition whole(TileShape tile, int64_t batches,
                                                           int64_t m, int64_t n, int64_t k) {
    const auto rows = static_cast<int>(ceil_div(m, tile.m));
    const auto cols = static_cast<int>(ceil_div(n, tile.n));
    return {rows, cols, static_cast<int>(ceil_div(k, tile.k)),
            static_cast<int>(batches * rows * cols)};
  }

  /// What is dealt to blocks: the whole tiles, then the runs.
  CK_TILE_HOST_DEVICE constexpr int items() const { return whole_tiles + runs; }

  CK_TILE_HOST_DEVICE constexpr TilePosition position(int tile) const {
    // The first tiles skip two divisions, which are on the way to a kernel's first load.
    const auto quotient = [](uint32_t a, uint32_t b) {
      return a < b ? 0 : static_cast<int>(a / b);
    };
    const int batch = quotient(tile, tile_rows * tile_cols);
    const int in_batch = tile - batch * tile_rows * tile_cols;
    const int first_row = quotient(in_batch, min(band_rows, tile_rows) * tile_cols) * band_rows;
    const int in_band = in_batch - first_row * tile_cols;
    const int height = min(band_rows, tile_rows - first_row);
    const int col = quotient(in_band, height);
    return {batch, first_row + in_band - col * height, col};
  }

  /// Where a tile starts in its matrix, whose sizes are within `kCountLimit`.
  CK_TILE_HOST_DEVICE constexpr Coord corner(int tile, TileShape shape) const {
    return {position(tile).row * shape.m, position(tile).col * shape.n};
  }

  /// The first and the last run that hold steps of a cut tile.
  CK_TILE_HOST_DEVICE constexpr int first_run(int tile) const {
    return run_holding(int64_t{tile - whole_tiles} * steps);
  }
  CK_TILE_HOST_DEVICE constexpr int last_run(int tile) const {
    return run_holding(int64_t{tile - whole_tiles + 1} * steps - 1);
  }

  /// Each pair of a run and a tile that meet has a slot of its own for a partial sum.
  CK_TILE_HOST_DEVICE constexpr int slot(int run, int tile) const {
    return run + tile - whole_tiles;
  }
  CK_TILE_HOST_DEVICE constexpr int slots() const { return runs == 0 ? 0 : runs + cut_tiles - 1; }

  /// Calls `body(work)` for each tile that `item` has steps of.
  template <class Body>
  CK_TILE_HOST_DEVICE void for_each_work(int item, Body body) const {
    const int run = item - whole_tiles;
    const int tile_steps = steps;
    Work work{item, 0, steps, Work::kWhole};
    int left = steps;
    if (run >= 0) {
      const int begin = run_begin(run);
      left = run_begin(run + 1) - begin;
      work.tile = whole_tiles + begin / steps;
      work.first_step = begin % steps;
    }
    do {
      work.steps = min(left, tile_steps - work.first_step);
      work.run = work.steps == tile_steps ? Work::kWhole : run;
      body(work);
      left -= work.steps;
      ++work.tile;
      work.first_step = 0;
    } while (left > 0);
  }

 private:
  CK_TILE_HOST_DEVICE constexpr uint64_t cut_steps() const { return int64_t{cut_tiles} * steps; }
  CK_TILE_HOST_DEVICE constexpr int run_begin(int run) const {
    return static_cast<int>(run * cut_steps() / runs);
  }
  CK_TILE_HOST_DEVICE constexpr int run_holding(int64_t step) const {
    return static_cast<int>(((step + 1) * runs - 1) / cut_steps());
  }
};

}  // namespace ck_tile
