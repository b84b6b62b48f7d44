// The portable GEMM of two 8-bit operands with scales. At the end of each block along K, it weighs
// the sums and sets them aside.
#pragma once

#include "ck_tile/ops/gemm/pipeline.hpp"
#include "ck_tile/ops/quant/args.hpp"
#include "ck_tile/ops/quant/output.hpp"

namespace ck_tile {

template <ScaledSpec Spec>
class ScaledGemm {
  static constexpr TileShape kTile = Spec.gemm.config.tile;
  using Loop = GemmPipeline<Spec.gemm>;
  /// Its sums lie where the loop's do, and are floats.
  using Block = BlockGemm<WarpGemm<GemmTypes{DataType::f16}>, kTile, Loop::kThreads>;
  using Staging = StagedSums<Block, 4>;
  /// Those of the tile's rows, then of its columns.
  using Scales = Array<float, Loop::kThreads>;
  static_assert(kTile.m + kTile.n <= Loop::kThreads && Spec.gemm.config.prefetch == 1);

 public:
  using Args = ScaledGemmArgs;
  static constexpr int kThreads = Loop::kThreads;
  static constexpr int kMinBlocks = 1;
  struct Shared {
    union {
      typename Loop::Shared loop;
      typename Staging::Shared staging;
    };
    Array<Scales, 2> scales;
  };

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    for (int tile = arch::cache_local_block_id(); tile < args.partition.items();
         tile += arch::block_count()) {
      compute(arch::reread(args), args.partition.corner(tile, kTile), shared);
    }
  }

 private:
  CK_TILE_DEVICE static void compute(const Args& args, Coord corner, Shared& shared) {
    // Each thread brings one scale of each block, while the block before it is multiplied.
    const int thread = arch::thread_id();
    const bool of_a = thread < kTile.m;
    const ScaleView& view = of_a ? args.a_scales : args.b_scales;
    const int row = of_a ? min(corner.row + thread, static_cast<int>(args.c.rows) - 1)
                         : min(corner.col + thread - kTile.m, static_cast<int>(args.c.cols) - 1);
    const float* next = view.data == nullptr || args.a.depth == 0 ? nullptr : view.of_row(row);
    const int64_t stride = view.block_stride;
    float scale = next == nullptr ? 1 : *next;

    typename Block::Sums totals{};
    int buffer = 0;
    int steps_left = args.partition.steps;
    int steps_in_block = 0;
    const auto begin_block = [&] {
      buffer ^= 1;
      shared.scales[buffer][thread] = scale;
      steps_in_block = min(steps_left, static_cast<int>(args.block_steps.value));
      steps_left -= steps_in_block;
      if (next != nullptr && steps_left > 0) scale = *(next += stride);
    };
    begin_block();

    Loop::run(
        args.a.from<scalar_t<Spec.gemm.types.a>>(0, corner.row, 0, args.a.depth),
        args.b.from<uint8_t>(0, corner.col, 0, args.b.depth), shared.loop,
        [&](const auto& /*zeros*/) { store(arch::reread(args), totals, corner, shared); },
        [&](typename Loop::Sums& sums) {
          if (--steps_in_block > 0) return;
          add_scaled(totals, sums, shared.scales[buffer]);
          sums = {};
          begin_block();
        });
  }

  CK_TILE_DEVICE static void add_scaled(typename Block::Sums& totals,
                                        const typename Loop::Sums& sums, const Scales& scales) {
    using Warp = typename Block::Warp;
    const Coord origin = Block{}.origin();
    CK_TILE_UNROLL
    for (int square = 0; square < Block::kRepeatM * Block::kRepeatN; ++square) {
      const int down = square / Block::kRepeatN;
      const int across = square % Block::kRepeatN;
      CK_TILE_UNROLL
      for (int i = 0; i < Warp::kSums; ++i) {
        const Coord at = Warp::sum_at(arch::lane_id(), i);
        totals[down][across][i] += static_cast<float>(sums[down][across][i]) *
                                   scales[origin.row + down * Warp::kSize + at.row] *
                                   scales[kTile.m + origin.col + across * Warp::kSize + at.col];
      }
    }
  }

  CK_TILE_DEVICE static void store(const Args& args, const typename Block::Sums& totals,
                                   Coord corner, Shared& shared) {
    Staging::drain(totals, shared.staging, [&](Coord at, const typename Staging::Run& run) {
      store_biased(args.c, args.c_type, args.bias, {corner.row + at.row, corner.col + at.col}, run);
    });
  }
};

}  // namespace ck_tile
