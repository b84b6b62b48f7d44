// Scales for a `HopperGemm`. They are applied in registers, and loaded before they are needed.
#pragma once

#include "ck_tile/ops/gemm/hopper_kernel.hpp"
#include "ck_tile/ops/quant/args.hpp"
#include "ck_tile/ops/quant/output.hpp"

namespace ck_tile {

/// A number for each of `Count` rows or columns, dealt to a warp's lanes to spare registers.
template <int Count>
class Dealt {
 public:
  template <class Load>
  CK_TILE_DEVICE explicit Dealt(Load load)
      : values_(
            generate<kHeld>([&](int i) { return load(i * arch::kWaveSize + arch::lane_id()); })) {}

  /// For the row, or the column, of the lane's sum `i`. Rows count on from band to band.
  CK_TILE_DEVICE float of_row(int band, int i) const {
    return at(16 * band + arch::wgmma_sum_at(0, i).row, arch::lane_id() / 4);
  }
  CK_TILE_DEVICE float of_column(int i) const {
    return at(arch::wgmma_sum_at(0, i).col, arch::lane_id() % 4 * 2);
  }

 private:
  static constexpr int kHeld = ceil_div(Count, arch::kWaveSize);

  CK_TILE_DEVICE float at(int constant, int of_lane) const {
    return bit_cast<float>(arch::shuffle(bit_cast<uint32_t>(values_[constant / arch::kWaveSize]),
                                         constant % arch::kWaveSize + of_lane));
  }

  Array<float, kHeld> values_;
};

/// The `Epilogue` of a `HopperGemm`.
template <ScaledSpec Spec>
struct HopperScaling : HopperScales {
  static constexpr bool kRunsLoop = true;
  static constexpr HopperLayout kLayout{Spec.gemm};
  using Loop = HopperPipeline<Spec.gemm>;
  using Rows = Dealt<16 * kLayout.bands>;
  using Columns = Dealt<kLayout.block.n>;
  using Results = Array<Array<float, Loop::Band::kSize>, kLayout.bands>;
  static_assert(kLayout.bands <= 2, "a lane has the scale of one row");

  /// `at` is the place of the warp's first row in `c`.
  template <class Issued>
  CK_TILE_DEVICE Results run(Loop& loop, const OutputView& c, Coord at, int first_row, int steps,
                             Issued issued) const {
    const int lane = arch::lane_id();
    const int row =
        min(at.row + lane / 16 * arch::kWgmmaRows + lane % 16, static_cast<int>(c.rows) - 1);
    const auto column = [&](int i) { return min(at.col + i, static_cast<int>(c.cols) - 1); };
    const Columns factors([&](int i) { return columns(column(i)); });
    const Columns addends([&](int i) { return bias_at(bias, column(i)); });

    Results results;
    if constexpr (Spec.blocks) {
      results = weigh_each_step(loop, row, column(0), first_row, steps);
      issued();
    } else {
      const Rows of_rows([&](int /*lane*/) { return rows(row); });
      // Left undefined, integers would keep their registers beside the results.
      typename Loop::Sums sums{};
      loop.consume(sums, first_row, steps, issued);
      CK_TILE_UNROLL
      for (int band = 0; band < kLayout.bands; ++band) {
        const Array<float, 2> two{of_rows.of_row(band, 0), of_rows.of_row(band, 2)};
        results[band] = generate<Loop::Band::kSize>(
            [&](int i) { return static_cast<float>(sums[band][i]) * two[i / 2 % 2]; });
      }
    }
    if (columns.data != nullptr) each_column(results, factors, [](float& x, float y) { x *= y; });
    if (bias.data != nullptr) each_column(results, addends, [](float& x, float y) { x += y; });
    return results;
  }

 private:
  CK_TILE_DEVICE Results weigh_each_step(Loop& loop, int row, int col, int first_row,
                                         int steps) const {
    static constexpr float kOne = 1;
    const float* of_a = rows.data == nullptr ? &kOne : rows.of_row(row);
    // A value that is known to be uniform would be moved, and so awaited, at once.
    const float* of_b =
        tile.data == nullptr
            ? &kOne
            : tile.of_row(arch::opaque(col + arch::lane_id() % 2) - arch::lane_id() % 2);
    Array<float, 2> next{*of_a, *of_b};
    float factor = 0;
    int steps_in_block = 0;
    const auto begin = [&](int step) {
      factor = next[0] * next[1];
      if (++steps_in_block == static_cast<int>(block_steps.value) && step + 1 < steps) {
        steps_in_block = 0;
        of_a += rows.block_stride;
        of_b += tile.block_stride;
      }
      next = {*of_a, *of_b};
    };
    begin(0);
    const auto factors_of = [&](int band) {
      const Rows dealt([&](int /*lane*/) { return factor; });
      return Array<float, 2>{dealt.of_row(band, 0), dealt.of_row(band, 2)};
    };
    return loop.consume_promoting(first_row, steps, factors_of, [&](int step) { begin(step + 1); });
  }

  template <class Apply>
  CK_TILE_DEVICE static void each_column(Results& results, const Columns& values, Apply apply) {
    CK_TILE_UNROLL
    for (int n = 0; n < Loop::Band::kSize / 2; ++n) {
      const int i = n / 2 * 4 + n % 2;
      const float value = values.of_column(i);
      CK_TILE_UNROLL
      for (int row = 0; row < 2 * kLayout.bands; ++row)
        apply(results[row / 2][i + row % 2 * 2], value);
    }
  }
};

}  // namespace ck_tile
