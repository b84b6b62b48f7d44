// The GEMM of two 8-bit operands with scales, on Hopper.
#pragma once

#include "ck_tile/ops/gemm/hopper/kernel.hpp"
#include "ck_tile/ops/quant/args.hpp"
#include "ck_tile/ops/quant/output.hpp"

namespace ck_tile {

/// Where the box of A's scales starts for a block's rows. TMA needs whole chunks.
CK_TILE_DEVICE int first_scale_in_box(const HopperScales& scales, int row) {
  return scales.rows.rows.divide(row) & -4;
}

/// Adds A's scales to each stage. A load by the consumers would take longer than a small step.
template <GemmSpec Spec>
struct BoxesWithScales : MatrixBoxes {
  const HopperScales& scales;
  int first;

  CK_TILE_DEVICE BoxesWithScales(const HopperScaledProblem& problem, const HopperTask& task)
      : MatrixBoxes(problem, task),
        scales(problem.extra),
        first(first_scale_in_box(scales, task.at.row)) {}

  template <class Stage>
  CK_TILE_DEVICE void load_scales(Stage& stage, arch::Mbarrier& full, int step) const {
    if (scales.rows.data == nullptr) return;
    const int block = scales.rows.block_stride == 0 ? 0 : scales.block_steps.divide(step);
    full.expect(Spec.scale_bytes);
    arch::load_box(&stage.scales, scales.row_map, {first, block, 0}, full,
                   arch::cache_policy(false));
  }
};

/// For a `PromotingLoop`: scales that vary along K.
template <GemmSpec Spec>
class HopperBlockScales {
  static constexpr int kBands = HopperLayout(Spec).bands;

 public:
  CK_TILE_DEVICE HopperBlockScales(const HopperScaledProblem& problem, const LoopRange& range)
      : scales_(problem.extra), column_(range.tile.column(0)), steps_(range.steps) {
    const int block_row = range.tile.at.row - range.first_row - arch::wave_id() % 4 * 16;
    places_ = generate<2 * kBands>([&](int i) {
      return scales_.rows.rows.divide(range.tile.row(8 * i + arch::lane_id() / 4)) -
             first_scale_in_box(scales_, block_row);
    });
    fetch(0);
  }

  template <class Stage>
  CK_TILE_DEVICE Array<float, 2> of_rows(const Stage& stage, int step, int band) {
    if (band == 0) {
      current_ = bit_cast<float>(arch::shuffle(bit_cast<uint32_t>(of_b_), step));
      if ((step + 1) % arch::kWaveSize == 0) fetch(step + 1);
    }
    if (scales_.rows.data == nullptr) return repeat<2>(current_);
    const auto* of_a = reinterpret_cast<const float*>(&stage.scales);
    Array<float, 2> factors{of_a[places_[2 * band]] * current_,
                            of_a[places_[2 * band + 1]] * current_};
    arch::pin(factors);  // They must be read before the stage is released.
    return factors;
  }

 private:
  /// Each lane holds B's scale for one of the next steps.
  CK_TILE_DEVICE void fetch(int first_step) {
    const int step = min(first_step + arch::lane_id(), steps_ - 1);
    of_b_ = scales_.tile(column_, scales_.block_steps.divide(step));
  }

  const HopperScales& scales_;
  int column_;
  int steps_;
  Array<int, 2 * kBands> places_;
  float of_b_ = 1;
  float current_ = 1;
};

/// The scales that the main loop has left, and the bias.
template <ScaledSpec Spec>
class ScalingEpilogue {
  static constexpr HopperLayout kLayout{Spec.gemm};
  using Rows = Dealt<16 * kLayout.bands>;
  using Columns = Dealt<kLayout.block.n>;

 public:
  CK_TILE_DEVICE ScalingEpilogue(const HopperScaledProblem& problem, const WarpTile& tile)
      : factors_(Columns::of([&](int i) { return problem.extra.columns(tile.column(i)); })),
        addends_(Columns::of([&](int i) { return bias_at(problem.extra.bias, tile.column(i)); })),
        rows_(Rows::of([&](int i) { return Spec.blocks ? 1 : problem.extra.rows(tile.row(i)); })) {}

  template <class Accumulators, class Store>
  CK_TILE_DEVICE void finish(const Accumulators& acc, const HopperScaledProblem& problem,
                             const WarpTile& tile, Store& store) const {
    auto results = generate<kLayout.bands>([&](int band) {
      const Array<float, 2> two = Spec.blocks ? repeat<2>(1.0F) : rows_.of_rows(band);
      return generate<kLayout.block.n / 2>(
          [&](int i) { return static_cast<float>(acc[band][i]) * two[i / 2 % 2]; });
    });
    if (problem.extra.columns.data != nullptr)
      factors_.each_column(results, [](float& x, float factor) { x *= factor; });
    if (problem.extra.bias.data != nullptr)
      addends_.each_column(results, [](float& x, float addend) { x += addend; });
    store.store(results, problem, tile);
  }

 private:
  Columns factors_;
  Columns addends_;
  Rows rows_;
};

template <ScaledSpec Spec>
struct HopperScaledGemm
    : HopperKernel<
          Spec.gemm, TileScheduler<Spec.gemm, HopperScaledProblem, false>,
          TmaLoader<Spec.gemm, conditional_t<Spec.blocks, BoxesWithScales<Spec.gemm>, MatrixBoxes>>,
          conditional_t<Spec.blocks, PromotingLoop<Spec.gemm, HopperBlockScales<Spec.gemm>>,
                        DenseLoop<Spec.gemm>>,
          ScalingEpilogue<Spec>> {};

}  // namespace ck_tile
