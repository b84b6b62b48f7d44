// The GEMM of an MoE layer with narrow weights, on Hopper.
#pragma once

#include "ck_tile/ops/moe/gate.hpp"
#include "ck_tile/ops/moe/hopper_gathering.hpp"
#include "ck_tile/ops/quant/hopper_mixed_loop.hpp"

namespace ck_tile {

/// A lane's two rows of weights are a gate and its up projection, or else neighbours.
template <ScaledSpec Spec>
class MixedExpertParts {
  static constexpr GemmSpec kComputed = as_computed(Spec.gemm);
  static constexpr HopperLayout kLayout{kComputed};
  static constexpr TileShape kTile = Spec.gemm.config.tile;
  static constexpr int kHalf = kTile.n / 2;
  static_assert(kLayout.consumers == 2 && kLayout.bands == 1 && Spec.gemm.gathers);
  using Args = HopperMixedExpertArgs;
  using Weights = NarrowTile<Spec, 2>;
  using T = scalar_t<Spec.gemm.types.a>;

 public:
  using Ring = StageRing<kComputed>;

  CK_TILE_DEVICE static void produce(const Args& args, Ring& ring, const ExpertTile& tile,
                                     int warp) {
    const TokenRows<T, kTile.m> tokens(args.gemm, tile, warp);
    const auto origin = origin_of(args.gemm, tile);
    ring.produce(steps(args), [&](typename Ring::Stage& stage, arch::Mbarrier& full, int step) {
      if (warp == 0 && arch::elect_one()) {
        full.arrive_expecting(Weights::bytes(args.weights));
        Weights::load(stage, full, args.weights, origin, step, arch::cache_policy(false));
      }
      CK_TILE_UNROLL
      for (int i = 0; i < kLayout.b_tiles; ++i)
        tokens.copy(&stage.b[i], step * kLayout.b_tiles + i);
      full.arrive_after_copies();
      arch::wave_barrier();
    });
  }

  CK_TILE_DEVICE static void consume(const Args& args, Ring& ring, const ExpertTile& tile,
                                     int warp) {
    const ExpertGemmArgs& gemm = args.gemm;
    const int own = 8 * warp + arch::lane_id() / 4;
    const auto pairs = Dealt<kTile.m, int>::of(
        [&](int i) { return gemm.route(tile.first_entry + min(i, kTile.m - 1)).to; });
    const int col = tile.col + (gemm.gated ? own : 2 * own);
    const auto bias = generate<2>([&](int side) {
      return expert_bias(gemm, side, tile.expert, gemm.gated ? col : col + side);
    });

    typename Weights::Accumulators acc;
    const auto rows =
        has_halves(gemm) ? Array<int, 2>{own, kHalf + own} : Array<int, 2>{2 * own, 2 * own + 1};
    Weights(args.weights, origin_of(gemm, tile), rows).multiply(acc, ring, steps(args));

    // `make(first, second)` gives what a token's two sums become.
    const auto store = [&](auto make) {
      CK_TILE_UNROLL
      for (int token = 0; token < kTile.m / 4; ++token) {
        const int i = token / 2 * 4 + token % 2;
        const int pair = pairs.of_column(i);
        const auto values =
            convert_saturating<T>(make(acc[0][i] + bias[0], acc[0][i + 2] + bias[1]));
        T* to = static_cast<T*>(gemm.c.data) + pair * gemm.c.row_stride + col;
        if (pair >= 0 && col < gemm.c.cols) *reinterpret_cast<Array<T, values.kSize>*>(to) = values;
      }
    };
    if (!gemm.gated)
      return store([](float first, float second) { return Array<float, 2>{first, second}; });
    with_gate(gemm, [&](auto gate) {
      store([&](float first, float second) { return Array<float, 1>{gate(first, second)}; });
    });
  }

 private:
  CK_TILE_DEVICE static int steps(const Args& args) {
    return ceil_div(args.gemm.a.length, kTile.k);
  }

  /// Whether all gates come before all up projections.
  CK_TILE_DEVICE static bool has_halves(const ExpertGemmArgs& gemm) {
    return gemm.gated && gemm.weights[0].row_step == 1;
  }

  CK_TILE_DEVICE static typename Weights::Origin origin_of(const ExpertGemmArgs& gemm,
                                                           const ExpertTile& tile) {
    const int first = gemm.weights[0].row_of(tile.col);
    return {tile.expert,
            {first, has_halves(gemm) ? gemm.weights[1].row_of(tile.col) : first + kHalf}};
  }
};

template <ScaledSpec Spec, class Parts = MixedExpertParts<Spec>>
struct HopperMixedExpertGemm
    : GatheringKernel<Parts, typename Parts::Ring, HopperMixedExpertArgs, Spec.gemm.config.tile,
                      HopperLayout(as_computed(Spec.gemm)).leaves_room> {};

}  // namespace ck_tile
