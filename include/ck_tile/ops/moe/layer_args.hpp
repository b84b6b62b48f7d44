// What the host passes to the kernels of an MoE layer.
#pragma once

#include "ck_tile/ops/moe/choices.hpp"
#include "ck_tile/ops/quant/mixed_args.hpp"

namespace ck_tile {

/// The rows of one projection, among those of each expert's matrix.
struct ExpertWeights {
  QuantizedView view;
  GroupView bias;
  int first_row = 0;
  int row_step = 1;

  CK_TILE_HOST_DEVICE int row_of(int col) const { return first_row + col * row_step; }
};

/// The rows that an entry of the sorted ids reads and writes. They are negative for padding.
struct Route {
  int from;
  int to;
};

/// A tile's entries of the sorted ids, and its first column of C.
struct ExpertTile {
  int first_entry;
  int expert;
  int col;
};

/// Either GEMM of the layer. A tile takes one unit of `moe_sorting`'s entries. The output has a row
/// for each pair of a token and a slot, so nothing is stored for padding.
struct ExpertGemmArgs {
  /// If `gated`, A has a row for each token, and the weights are the gate and the up projection.
  /// Otherwise it has one for each pair, and both weights are the same.
  bool gated;
  Gate gate;
  float limit;
  QuantizedView a;
  const float* a_scales;
  Array<ExpertWeights, 2> weights;
  /// Its rows are aligned, and padded to whole chunks.
  OutputView c;
  int tile_cols;
  const int* ids;
  const int* experts;
  const int* total;
  int tokens;
  int topk;

  CK_TILE_HOST_DEVICE Route route(int entry) const {
    const auto id = static_cast<uint32_t>(ids[entry]);
    const auto token = static_cast<int>(id & 0xffffff);
    const int pair = token * topk + static_cast<int>(id >> 24);
    return token < tokens ? Route{gated ? token : pair, pair} : Route{-1, -1};
  }
  CK_TILE_HOST_DEVICE float a_scale(Route route) const {
    return a_scales == nullptr || route.from < 0 ? 1 : a_scales[route.from];
  }
  /// The columns of C that a tile of this width computes.
  CK_TILE_HOST_DEVICE int width(int tile_n) const { return gated ? tile_n / 2 : tile_n; }

  /// Calls `body(tile)` for those of a block. Neighbouring blocks take the same columns of
  /// neighbouring units, and so share an expert's weights in the cache.
  template <class Body>
  CK_TILE_HOST_DEVICE void for_each_tile(TileShape shape, int block, int blocks, Body body) const {
    constexpr int kTokensInABand = 2048;
    const int units = *total / shape.m;
    const TilePartition partition{units, tile_cols, 0, 0, 0, 0, kTokensInABand / shape.m};
    for (int tile = block; tile < units * tile_cols; tile += blocks) {
      const TilePosition at = partition.position(tile);
      body(ExpertTile{at.row * shape.m, experts[at.row], at.col * width(shape.n)});
    }
  }
};

struct HopperExpertArgs {
  /// Each has boxes of half a tile.
  Array<TensorMap, 2> weights;
  ExpertGemmArgs gemm;
};

struct HopperMixedExpertArgs {
  HopperWeights weights;
  ExpertGemmArgs gemm;
};

struct CombineArgs {
  static constexpr int kThreads = 128;
  /// The second GEMM's output. A pair whose expert is out of range has nothing there.
  OutputView pairs;
  /// For each token and slot. The high words of the ids may be null.
  DView weights;
  DView ids;
  DView high_ids;
  int experts;
  OutputView out;
  int topk;
  bool renormalize;
};

}  // namespace ck_tile
