// The tile schedulers of the Hopper GEMM. Each calls `body(problem, task)` for one block's tiles.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/ops/gemm/hopper/args.hpp"

namespace ck_tile {

/// A block's part of a tile, and its K iterations.
struct HopperTask {
  int batch;
  Coord at;
  Work work;
};

/// This block's place in its cluster. `Spec` is `as_computed`, here and below.
template <GemmSpec Spec>
struct ClusterPlace {
  static constexpr Grid kCluster = Spec.config.cluster;

  CK_TILE_DEVICE static int index() { return arch::block_id() / kCluster.size(); }
  CK_TILE_DEVICE static int count() { return arch::block_count() / kCluster.size(); }
  CK_TILE_DEVICE static Coord rank() {
    const uint32_t in_cluster = static_cast<uint32_t>(arch::block_id()) % kCluster.size();
    return {static_cast<int>(in_cluster % kCluster.m), static_cast<int>(in_cluster / kCluster.m)};
  }
  /// Where the block's part starts in the cluster's tile.
  CK_TILE_DEVICE static Coord corner() {
    return {rank().row * block_tile(Spec.config).m, rank().col * block_tile(Spec.config).n};
  }

  CK_TILE_DEVICE static HopperTask task(const TilePartition& partition, Work work) {
    const TilePosition tile = partition.position(work.tile);
    return {tile.batch,
            {tile.row * Spec.config.tile.m + corner().row,
             tile.col * Spec.config.tile.n + corner().col},
            work};
  }
};

/// One GEMM or a batch, with split-K or stream-K.
template <GemmSpec Spec, class Problem, bool MaySplitK = true>
struct TileScheduler {
  using Args = Problem;
  using Cluster = ClusterPlace<Spec>;
  static constexpr bool kSplitsK = MaySplitK && !Spec.gated;

  CK_TILE_DEVICE static const HopperProblem* first(const Args& problem) { return &problem; }
  CK_TILE_DEVICE static int stages_keeping_b(const Args& args) { return args.stages_keeping_b; }

  template <class Body>
  CK_TILE_DEVICE static void for_each(const Args& problem, Body body) {
    const TilePartition& partition = problem.partition;
    for (int item = Cluster::index(); item < partition.items(); item += Cluster::count())
      partition.for_each_work(item,
                              [&](Work work) { body(problem, Cluster::task(partition, work)); });
  }
};

/// Groups, among the kernel's arguments or in a table that the kernel before this one wrote.
template <GemmSpec Spec>
struct GroupScheduler {
  using Args = conditional_t<Spec.indirect, HopperTable, HopperGroups>;
  using Cluster = ClusterPlace<Spec>;
  static constexpr bool kSplitsK = false;

  /// Null, if it cannot be read yet.
  CK_TILE_DEVICE static const HopperProblem* first(const Args& groups) {
    return Spec.indirect ? nullptr : &groups.problems[0];
  }
  CK_TILE_DEVICE static int stages_keeping_b(const Args& /*groups*/) { return 0; }

  template <class Body>
  CK_TILE_DEVICE static void for_each(const Args& groups, Body body) {
    if constexpr (Spec.indirect) arch::await_earlier_kernels();
    int tile = Cluster::index();
    CK_TILE_ROLLED
    for (int i = 0; i < groups.count; ++i) {
      const HopperProblem& problem = groups.problems[i];
      const int tiles = tiles_of(groups, i);
      for (; tile < tiles; tile += Cluster::count()) {
        const TilePartition& partition = problem.partition;
        body(problem, Cluster::task(partition, {tile, 0, partition.steps, Work::kWhole}));
      }
      tile -= tiles;
    }
  }

 private:
  CK_TILE_DEVICE static int tiles_of(const HopperTable& table, int i) { return table.tiles[i]; }
  CK_TILE_DEVICE static int tiles_of(const HopperGroups& groups, int i) {
    return groups.problems[i].partition.whole_tiles;
  }
};

}  // namespace ck_tile
