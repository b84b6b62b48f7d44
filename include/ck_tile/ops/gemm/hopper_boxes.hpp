// Where the boxes that a Hopper GEMM copies lie in its tensors.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/ops/gemm/args.hpp"

namespace ck_tile {

/// For tensors that are matrices. Another such class may give them other shapes, and extend the
/// problem with what it needs for that.
struct MatrixBoxes {
  using Problem = HopperProblem;

  /// The steps along K that a work has in its tensors.
  CK_TILE_DEVICE static Work steps_of(const Problem& /*problem*/, int /*batch*/, Work work) {
    return work;
  }

  template <class Tile>
  CK_TILE_DEVICE static void load_a(const Problem& /*problem*/, Tile& tile, int offset,
                                    const TensorMap& map, arch::BoxOrigin at, arch::Mbarrier& full,
                                    int sharers, uint64_t policy) {
    tile.load(offset, map, at, full, sharers, policy);
  }

  CK_TILE_DEVICE static arch::BoxOrigin in_b(const Problem& /*problem*/, arch::BoxOrigin at) {
    return at;
  }

  CK_TILE_DEVICE static void store(const Problem& /*problem*/, const TensorMap& map,
                                   arch::BoxOrigin at, const void* from) {
    arch::store_box(map, at, from);
  }
};

}  // namespace ck_tile
