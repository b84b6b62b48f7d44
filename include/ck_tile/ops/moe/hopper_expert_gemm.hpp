// The GEMM of an MoE layer on Hopper, for weights of the tokens' type.
#pragma once

#include "ck_tile/ops/attention/fragment.hpp"
#include "ck_tile/ops/gemm/hopper/main_loops.hpp"
#include "ck_tile/ops/moe/gate.hpp"
#include "ck_tile/ops/moe/hopper_gathering.hpp"

namespace ck_tile {

/// A tile's columns are two halves: the gates and the up projections, or else neighbours.
template <GemmSpec Spec>
class ExpertParts {
  static_assert(fits_hopper(Spec) && Spec.gathers && Spec.config.cluster.size() == 1);
  static constexpr HopperLayout kLayout{Spec};
  static constexpr TileShape kTile = Spec.config.tile;
  static constexpr int kHalf = kTile.n / 2;
  static_assert(kLayout.consumers == 2 && kLayout.bands == 1);
  using Args = HopperExpertArgs;
  using Ring = StageRing<Spec>;
  using Band = Array<float, kTile.n / 2>;
  using Output = scalar_t<Spec.types.c>;

 public:
  CK_TILE_DEVICE static void produce(const Args& args, Ring& ring, const ExpertTile& tile,
                                     int warp) {
    const TokenRows<scalar_t<Spec.types.a>, kTile.m> tokens(args.gemm, tile, warp);
    ring.produce(
        steps(args.gemm), [&](typename Ring::Stage& stage, arch::Mbarrier& full, int step) {
          if (warp == 0 && arch::elect_one()) {
            full.arrive_expecting(kLayout.b.bytes());
            CK_TILE_UNROLL
            for (int half = 0; half < 2; ++half) {
              stage.b[0].load(half * kHalf * tokens.kRowBytes, args.weights[half],
                              {step * kTile.k, column(args.gemm, tile, half * kHalf), tile.expert},
                              full, 1, arch::cache_policy(false));
            }
          }
          tokens.copy(&stage.a, step);
          full.arrive_after_copies();
          arch::wave_barrier();
        });
  }

  CK_TILE_DEVICE static void consume(const Args& given, Ring& ring, const ExpertTile& tile,
                                     int warp) {
    const ExpertGemmArgs& args = given.gemm;
    const int first_row = warp / 4 * arch::kWgmmaRows;
    if (args.route(tile.first_entry + first_row).to < 0) return ring.discard(steps(args));
    const auto routes = generate<Fragment::kSlots>(
        [&](int slot) { return args.route(tile.first_entry + 16 * warp + Fragment::row(slot)); });
    const auto of_columns = [&](auto read) {
      return Dealt<kTile.n>::of(
          [&](int i) { return read(args, i / kHalf, tile.expert, column(args, tile, i)); });
    };

    HopperAccumulators<Spec> sums;
    const auto multiply = [&] {
      DenseLoop<Spec>::run(sums, ring, args, {first_row, steps(args)}, [] {});
    };
    if constexpr (is_float8(Spec.types.a)) {
      const auto of_rows = zip([&](Route route) { return args.a_scale(route); }, routes);
      const auto scales = of_columns([](const auto&... place) { return expert_scale(place...); });
      multiply();
      scale_rows(sums[0], of_rows);
      scales.each_column(sums, [](float& x, float scale) { x *= scale; });
    } else {
      multiply();
    }
    if (args.weights[0].bias.data != nullptr) {
      of_columns([](const auto&... place) {
        return expert_bias(place...);
      }).each_column(sums, [](float& x, float bias) { x += bias; });
    }

    const Band& x = sums[0];
    if (!args.gated) return store<kTile.n>(args.c, routes, tile.col, [&](int i) { return x[i]; });
    with_gate(args, [&](auto gate) {
      store<kHalf>(args.c, routes, tile.col,
                   [&](int i) { return gate(x[i], x[i + Band::kSize / 2]); });
    });
  }

 private:
  CK_TILE_DEVICE static int steps(const ExpertGemmArgs& args) {
    return ceil_div(args.a.length, kTile.k);
  }
  /// That of C, for one of the tile's.
  CK_TILE_DEVICE static int column(const ExpertGemmArgs& args, const ExpertTile& tile, int i) {
    return tile.col + (args.gated ? i % kHalf : i);
  }

  template <int Width, class Result>
  CK_TILE_DEVICE static void store(const OutputView& c, PerSlot<Route> routes, int first_col,
                                   Result result) {
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      Output* row = static_cast<Output*>(c.data) + routes[slot].to * c.row_stride;
      CK_TILE_UNROLL
      for (int quad = 0; quad < Width / 32; ++quad) {
        const Chunk whole = arch::gather_chunk(pack_bounded<Output>(
            generate<8>([&](int n) { return result(Fragment::index(slot, quad * 8 + n)); })));
        const int col = first_col + quad * 32 + arch::lane_id() % 4 * 8;
        if (routes[slot].to >= 0 && col < static_cast<int>(c.cols))
          *reinterpret_cast<Chunk*>(row + col) = whole;
      }
    }
  }
};

template <GemmSpec Spec>
struct HopperExpertGemm : GatheringKernel<ExpertParts<Spec>, StageRing<Spec>, HopperExpertArgs,
                                          Spec.config.tile, false> {};

}  // namespace ck_tile
