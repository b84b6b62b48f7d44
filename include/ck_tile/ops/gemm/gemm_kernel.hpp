// The portable GEMM kernel: plain, batched, split-K and stream-K.
#pragma once

#include "ck_tile/ops/gemm/partial_sums.hpp"
#include "ck_tile/ops/gemm/pipeline.hpp"

namespace ck_tile {

template <GemmSpec Spec>
class Gemm {
  using Loop = GemmPipeline<Spec>;
  using Output = scalar_t<Spec.types.c>;
  using Sum = typename Loop::Block::Warp::Sum;
  static constexpr int kRunLength = sizeof(Output) <= 2 ? 8 : 4;
  using Staging = StagedSums<typename Loop::Block, kRunLength>;
  static constexpr TileShape kTile = Spec.config.tile;
  static constexpr TileShape kBlock = block_tile(Spec.config);
  static constexpr int kBlocksPerTile = Spec.config.cluster.size();

 public:
  using Args = GemmArgs;
  static constexpr int kThreads = Loop::kThreads;
  union Shared {
    typename Loop::Shared loop;
    typename Staging::Shared staging;
    int earlier_arrivals;
  };

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    const int block = arch::cache_local_block_id();
    const int rank = block % kBlocksPerTile;
    const Coord corner{rank % Spec.config.cluster.m * kBlock.m,
                       rank / Spec.config.cluster.m * kBlock.n};
    const int stride = arch::block_count() / kBlocksPerTile;
    arch::await_earlier_kernels();
    for (int item = block / kBlocksPerTile; item < args.partition.items(); item += stride) {
      arch::reread(args).partition.for_each_work(item, [&](Work work) {
        compute([&]() -> const Args& { return arch::reread(args); }, work, corner, shared);
      });
    }
  }

  /// Does `work` on the part of its tile that starts at `corner`. It calls `get_args()` before and
  /// after the K loop, so that the arguments take no registers during it.
  template <class GetArgs>
  CK_TILE_DEVICE static void compute(GetArgs get_args, Work work, Coord corner, Shared& shared) {
    const Args& args = get_args();
    const TilePosition position = args.partition.position(work.tile);
    const int64_t row = int64_t{position.row} * kTile.m;
    const int64_t col = int64_t{position.col} * kTile.n;
    const int64_t k = int64_t{work.first_step} * kTile.k;
    const int64_t k_end = Spec.grouped ? args.views.a.depth : k + int64_t{work.steps} * kTile.k;
    const OperandView a =
        args.views.a.from<scalar_t<Spec.types.a>>(position.batch, row + corner.row, k, k_end);
    const OperandView b =
        args.views.b.from<scalar_t<Spec.types.b>>(position.batch, col + corner.col, k, k_end);
    if (kBlocksPerTile > 1 && (a.rows <= 0 || b.rows <= 0)) return;

    Loop::run(a, b, shared.loop, [&](const typename Loop::Sums& sums) {
      const Args& again = get_args();
      const TilePosition tile = again.partition.position(work.tile);
      const OutputView c = again.views.c.template from<Output>(
          tile.batch, int64_t{tile.row} * kTile.m, int64_t{tile.col} * kTile.n);
      const TileReduction<Sum, Output, Spec.config, kRunLength> reduction(again, work, c);
      const bool whole = Spec.grouped || work.run == Work::kWhole;
      Staging::drain(sums, shared.staging, [&](Coord in_block, const typename Staging::Run& run) {
        const Coord at{corner.row + in_block.row, corner.col + in_block.col};
        if (whole) {
          store_run<Output>(c, at, run);
        } else {
          reduction.contribute(at, run);
        }
      });
      if (!whole) reduction.finish(shared.earlier_arrivals);
    });
  }
};

}  // namespace ck_tile
