// The Hopper GEMM's loader and main loop for narrow weights.
#pragma once

#include "ck_tile/ops/gemm/hopper/kernel.hpp"
#include "ck_tile/ops/quant/hopper_mixed_loop.hpp"

namespace ck_tile {

template <ScaledSpec Spec>
class MixedParts {
  static constexpr GemmSpec kComputed = as_computed(Spec.gemm);
  static constexpr HopperLayout kLayout{kComputed};
  static_assert(kComputed.config.cluster.n == 1, "a cluster shares only its tokens");
  using Ring = StageRing<kComputed>;
  using Tile = NarrowTile<Spec, 1>;

 public:
  using Boxes = MatrixBoxes;
  using Accumulators = typename Tile::Accumulators;

  CK_TILE_DEVICE static void load(Ring& ring, const HopperMixedProblem& problem,
                                  const HopperTask& task) {
    constexpr int kSharers = (1 << kComputed.config.cluster.m) - 1;
    constexpr int kTileDepth = HopperOperand::kDepthBytes / 2;
    const auto tokens = static_cast<int>(problem.output.cols);
    const int bytes = Tile::bytes(problem.extra) +
                      kLayout.b_tiles * Ring::BTile::bytes_loaded(tokens - task.at.col);
    const uint64_t policy = arch::cache_policy(problem.a_streamed);
    ring.produce(task.work.steps, [&](typename Ring::Stage& stage, arch::Mbarrier& full, int i) {
      const int step = task.work.first_step + i;
      full.arrive_expecting(bytes);
      Tile::load(stage, full, problem.extra, {0, {task.at.row}}, step, policy);
      CK_TILE_UNROLL
      for (int tile = 0; tile < kLayout.b_tiles; ++tile) {
        Ring::BTile::for_each_box(problem.b, tokens, ClusterPlace<kComputed>::rank().row, 0,
                                  {task.at.col, (step * kLayout.b_tiles + tile) * kTileDepth},
                                  [&](int offset, const TensorMap& map, arch::BoxOrigin box) {
                                    stage.b[tile].load(offset, map, box, full, kSharers,
                                                       arch::cache_policy(false));
                                  });
      }
    });
  }

  /// Brings the first weights into L2, while the kernel before this one ends.
  CK_TILE_DEVICE static void prefetch(const HopperMixedProblem& problem, const HopperTask& task) {
    arch::prefetch_map(problem.extra.data);
    if (problem.extra.view.scales.data != nullptr) arch::prefetch_map(problem.extra.scales);
    if (problem.extra.view.zeros.data != nullptr) arch::prefetch_map(problem.extra.zeros);
    CK_TILE_ROLLED
    for (int i = 0; i < min(task.work.steps, problem.prefetch_steps); ++i) {
      arch::prefetch_box(problem.extra.data, Tile::box_of(problem.extra, {0, {task.at.row}}, 0,
                                                          task.work.first_step + i));
    }
  }

  template <class Issued>
  CK_TILE_DEVICE static void run(Accumulators& acc, Ring& ring, const HopperMixedProblem& problem,
                                 const LoopRange& range, Issued /*issued*/) {
    const int warp_row = range.first_row + arch::wave_id() % 4 * 16;
    const auto rows = generate<2 * kLayout.bands>([&](int i) {
      return warp_row + i / 2 * arch::kWgmmaRows + i % 2 * 8 + arch::lane_id() / 4;
    });
    Tile(problem.extra, {0, {range.tile.at.row - warp_row}}, rows).multiply(acc, ring, range.steps);
  }
};

template <ScaledSpec Spec>
struct HopperMixedGemm
    : HopperKernel<as_computed(Spec.gemm),
                   TileScheduler<as_computed(Spec.gemm), HopperMixedProblem>, MixedParts<Spec>,
                   MixedParts<Spec>, CommonOnAccumulators<as_computed(Spec.gemm)>> {};

}  // namespace ck_tile
