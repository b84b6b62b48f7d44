// What every backward kernel does between its products, for 16 rows. From the scores S and the
// gradient dP of the probabilities, it makes the probabilities P and the gradient of the scores:
//
//     P = exp(S - log-sum-exp),   dS = P (dP - delta),   delta = the sum of dout * out
//
// A query's totals are:
//   kBase    its log-sum-exp; for plain scores, what is added to their scaled value before exp2
//   kDelta   delta, divided by the boost
//   kExcess  with a bias, the boost less the log2 of the sum of its P and its sink's. That sum is
//   not 1 if the
//            bias is so large that the log-sum-exp was rounded, as masks of -1e9 make it. The pass
//            over the queries finds it
#pragma once

#include "ck_tile/ops/attention/backward/work.hpp"
#include "ck_tile/ops/attention/bias.hpp"
#include "ck_tile/ops/attention/dropout.hpp"
#include "ck_tile/ops/attention/softmax.hpp"

namespace ck_tile {

template <AttentionSpec Spec, GradientPass Pass>
class ScoreGradients {
  static constexpr bool kIsAdjusted = Spec.scoring == Scoring::adjusted;
  static constexpr bool kOfKeys = Pass != GradientPass::queries;
  static constexpr int kCount = Spec.config.keys / Fragment::kSize * Fragment::kSums;
  static constexpr int kBoost = probability_boost(Spec.type);
  static constexpr float kUnit = 1.0F / (1 << kBoost);

 public:
  using Tile = GradientTile<Spec.config, Pass>;
  using Values = Array<float, kCount>;
  /// In shared memory: those of the tile's queries, or of the step's.
  static constexpr int kQueries = kOfKeys ? Spec.config.keys : Spec.config.rows;
  using Totals = Array<Array<float, kQueries>, kIsAdjusted && kOfKeys ? 3 : 2>;

  /// `band_row` is the first of the 16, within the tile.
  CK_TILE_DEVICE ScoreGradients(const GradientArgs& args, const Tile& tile, int band_row)
      : args_(args), tile_(tile), band_row_(band_row) {}

  /// The part that needs only the first product.
  CK_TILE_DEVICE void start(const GradientStep& step, const Totals& totals, Values& scores) const {
    if constexpr (!kIsAdjusted) {
      if (step.is_masked) hide(step, scores);
      const float factor = args_.forward.scale * kLog2E;
      scores = generate<kCount>(
          [&](int i) { return arch::exp2(arch::fma(scores[i], factor, total(totals, kBase, i))); });
    }
  }

  /// Leaves P, after dropout, in `scores`, and dS in `gradients`. All lanes must call it.
  CK_TILE_DEVICE void finish(const GradientStep& step, const Totals& totals, Values& scores,
                             Values& gradients) {
    const bool drops = kIsAdjusted && args_.forward.dropout.threshold != 0xff;
    uint64_t kept = 0;
    if (drops) {
      kept = kept_by_dropout(step);
      thin(kept, gradients);
    }
    const float gain = kIsAdjusted ? args_.forward.gain * kUnit : kUnit;
    gradients = generate<kCount>(
        [&](int i) { return arch::fma(gradients[i], gain, -total(totals, kDelta, i)); });
    if constexpr (kIsAdjusted) {
      weigh_adjusted(step, totals, scores, gradients);
      // A value that the bias hides may be NaN.
      gradients = zip([](float p, float g) { return p == 0 ? 0 : g; }, scores, gradients);
    }
    gradients = gradients * scores;
    if (drops && kOfKeys) thin(kept, scores);
  }

  /// After the last step: what multiplies a row's first and second gradient. All lanes must call
  /// it.
  CK_TILE_DEVICE Array<float, 2> factors(int slot) const {
    const AttentionArgs& forward = args_.forward;
    if (tile_.columns.is_broken) return repeat<2>(kNan<float>);
    if constexpr (kIsAdjusted && !kOfKeys) {
      float sum = Fragment::across_row(sums_[slot], [](float a, float b) { return a + b; }) * kUnit;
      if (forward.bias.data != nullptr && sum > 0) {
        if (forward.sinks.data != nullptr) {
          const int head = tile_.work.bundle;
          sum += arch::exp(sink_at(forward.sinks, forward.sink_type, head) -
                           tile_.total(args_, head, min(row(slot), tile_.work.rows - 1), kBase));
        }
        if (row(slot) < tile_.work.rows && tile_.work.value_part + Fragment::lane_column() == 0)
          tile_.total(args_, tile_.work.bundle, row(slot), kExcess) = kBoost - arch::log2(sum);
        return {forward.scale / sum, 0};
      }
    }
    return {forward.scale, forward.gain * kUnit};
  }

  /// In the sequence.
  CK_TILE_DEVICE int row(int slot) const {
    return tile_.work.first_row + band_row_ + Fragment::row(slot);
  }

 private:
  CK_TILE_DEVICE float total(const Totals& totals, int which, int i) const {
    if constexpr (!kOfKeys) return totals[which][band_row_ + Fragment::row(Fragment::slot(i))];
    const float* lanes = &totals[which][Fragment::lane_column()];
    if constexpr (Fragment::column(1) == 1) {
      return reinterpret_cast<const Array<float, 2>*>(lanes)[Fragment::column(i) / 2][i % 2];
    }
    return lanes[Fragment::column(i)];
  }

  CK_TILE_DEVICE void hide(const GradientStep& step, Values& scores) const {
    const int first = step.first_column + Fragment::lane_column();
    const auto shown = generate<Fragment::kSlots>([&](int slot) {
      const Range seen = tile_.mask.seen_by_any(row(slot), row(slot));
      return row(slot) < tile_.work.rows ? Range{seen.begin - first, seen.end - first} : Range{};
    });
    CK_TILE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (!shown[Fragment::slot(i)].has(Fragment::column(i))) scores[i] = -kInfinity<float>;
    }
  }

  /// Also multiplies `gradients` by the derivative of the soft cap.
  CK_TILE_DEVICE void weigh_adjusted(const GradientStep& step, const Totals& totals, Values& scores,
                                     Values& gradients) {
    const AttentionArgs& forward = args_.forward;
    scores = scores * Array<float, 1>{forward.scale};
    if (forward.soft_cap > 0) {
      const float inverse = arch::reciprocal(forward.soft_cap);
      CK_TILE_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const float capped = arch::tanh(scores[i] * inverse);
        scores[i] = forward.soft_cap * capped;
        gradients[i] *= arch::fma(-capped, capped, 1);
      }
    }
    if (forward.bias.data != nullptr) add_bias(step, scores);
    if (forward.slopes.data != nullptr) add_alibi(step, scores);
    if (step.is_masked) hide(step, scores);
    CK_TILE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      float excess = kBoost;
      if constexpr (kOfKeys) excess = total(totals, kExcess, i);
      scores[i] = arch::exp2(arch::fma(scores[i] - total(totals, kBase, i), kLog2E, excess));
      if constexpr (!kOfKeys) sums_[Fragment::slot(i)] += scores[i];
    }
  }

  CK_TILE_DEVICE void add_bias(const GradientStep& step, Values& scores) const {
    const HeadTensor& bias = args_.forward.bias;
    const char* origin =
        bias.row(tile_.queries().batch, tile_.query_head(step), tile_.queries().start);
    const int64_t row_stride = kOfKeys ? bias.feature_stride : bias.token_stride;
    const int64_t column_stride = kOfKeys ? bias.token_stride : bias.feature_stride;
    const auto rows = generate<Fragment::kSlots>(
        [&](int slot) { return origin + min(row(slot), tile_.work.rows - 1) * row_stride; });
    const int first = step.first_column + Fragment::lane_column();
    const int last = tile_.columns.count - 1;
    with_bias_type<scalar_t<Spec.type>>(args_.forward.bias_type, [&]<class Stored>(Stored /*any*/) {
      CK_TILE_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const char* at =
            rows[Fragment::slot(i)] + min(first + Fragment::column(i), last) * column_stride;
        const float added = as_bias(Array<Stored, 1>{*reinterpret_cast<const Stored*>(at)})[0];
        scores[i] = added == -kInfinity<float> ? added : scores[i] + added;
      }
    });
  }

  CK_TILE_DEVICE void add_alibi(const GradientStep& step, Values& scores) const {
    const AttentionArgs& forward = args_.forward;
    const float slope = forward.slopes.at<float>(tile_.work.sequence, tile_.query_head(step), 0);
    const int offset = forward.slopes_bottom_right ? tile_.keys().count - tile_.queries().count : 0;
    const int first = step.first_column + Fragment::lane_column() + (kOfKeys ? offset : -offset);
    CK_TILE_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const auto ahead = static_cast<float>(row(Fragment::slot(i)) - first);
      scores[i] -= slope * arch::abs(ahead - static_cast<float>(Fragment::column(i)));
    }
  }

  /// A bit for each of the lane's values. Each lane draws for one query of one square, and the
  /// lanes then fetch the bits that they need.
  CK_TILE_DEVICE uint64_t kept_by_dropout(const GradientStep& step) const {
    constexpr int kSize = Fragment::kSize;
    constexpr int kPerDraw = arch::kWaveSize / kSize * Fragment::kSums;
    static_assert(kCount <= 64);
    const DropoutArgs& dropout = args_.forward.dropout;
    const int lane = arch::lane_id();
    const int rows = tile_.work.first_row + band_row_;
    uint64_t kept = 0;
    CK_TILE_ROLLED
    for (int first = 0; first < kCount; first += kPerDraw) {
      const int columns = step.first_column + (first / Fragment::kSums + lane / kSize) * kSize;
      const Query query{tile_.query_head(step), (kOfKeys ? columns : rows) + lane % kSize};
      const DropoutBytes bytes(dropout, tile_.work.sequence, query, kOfKeys ? rows : columns);
      uint32_t of_keys = 0;
      CK_TILE_UNROLL
      for (int key = 0; key < kSize; ++key)
        of_keys |= uint32_t{bytes[key] <= dropout.threshold} << key;
      uint32_t mine = 0;
      CK_TILE_UNROLL
      for (int i = 0; i < min(kPerDraw, kCount); ++i) {
        const Coord at = Fragment::Square::sum_at(lane, i % Fragment::kSums);
        const int drawer = i / Fragment::kSums * kSize + (kOfKeys ? at.col : at.row);
        mine |= (arch::shuffle(of_keys, drawer) >> (kOfKeys ? at.row : at.col) & 1) << i;
      }
      kept |= uint64_t{mine} << first;
    }
    return kept;
  }

  CK_TILE_DEVICE static void thin(uint64_t kept, Values& values) {
    values = generate<kCount>([&](int i) { return (kept >> i & 1) != 0 ? values[i] : 0; });
  }

  const GradientArgs& args_;
  const Tile& tile_;
  const int band_row_;
  /// Of this lane's P, in the pass over the queries.
  PerSlot<float> sums_{};
};

}  // namespace ck_tile
