// What every pipeline does between its two products, and after them, for 16 rows.
#pragma once

#include "ck_tile/ops/attention/mask.hpp"
#include "ck_tile/ops/attention/sage_scores.hpp"

namespace ck_tile {

template <AttentionSpec Spec, class T = scalar_t<Spec.type>>
using ScoreStep =
    conditional_t<Spec.scoring == Scoring::plain, PlainScores<scalar_t<Spec.value_type>>,
                  conditional_t<Spec.scoring == Scoring::adjusted, AdjustedScores<T>,
                                conditional_t<Spec.scoring == Scoring::linear, LinearScores<T>,
                                              QuantizedScores<Spec.value_type>>>>;

/// Rounds results to the type of `out`, which only SageAttention learns at run time.
template <AttentionSpec Spec, int N>
CK_TILE_DEVICE auto round_results(const AttentionArgs& args, const Array<float, N>& values) {
  if constexpr (size_of(Spec.type) > 1) {
    return pack_bounded<scalar_t<Spec.type>>(values);
  } else {
    return args.out_type == DataType::f16 ? pack_bounded<half_t>(values)
                                          : pack_bounded<bf16_t>(values);
  }
}

/// One of a lane's rows, once it has seen all its keys.
template <AttentionSpec Spec>
struct FinishedRow {
  Query query;
  bool exists;
  float inverse_sum;
  RowTotal total;

  CK_TILE_DEVICE FinishedRow(const AttentionArgs& args, const TileWork& work, int first_row,
                             int slot, RowTotal row_total)
      : query(work.query(args.partition, first_row + Fragment::row(slot))),
        exists(first_row + Fragment::row(slot) < work.rows),
        inverse_sum(row_total.sum == 0
                        ? 0
                        : arch::reciprocal(row_total.sum) * ScoreStep<Spec>::Softmax::kUnit),
        total(row_total) {
    if constexpr (Spec.dequantizes_cache()) inverse_sum *= args.value_scale.of(work.key_head);
  }

  /// Without a visible key it is 0, whatever the masked values were.
  template <int N>
  CK_TILE_DEVICE Array<float, N> results(const AttentionArgs& args, const TileWork& work,
                                         const Array<int, N>& features,
                                         const Array<float, N>& sums) const {
    auto values = sums * Array<float, 1>{inverse_sum};
    const auto within =
        zip([&](int feature) { return min(feature, args.value_size - 1); }, features);
    ScoreStep<Spec>::finish(args, work, query, within, values);
    return zip([&](float value) { return inverse_sum == 0 ? 0 : value; }, values);
  }

  /// One of the row's lanes stores it.
  template <class T>
  CK_TILE_DEVICE void store_once(char* address, T value) const {
    if (exists && Fragment::lane_column() == 0) *reinterpret_cast<T*>(address) = value;
  }
  CK_TILE_DEVICE char* partial_results(const AttentionArgs& args, const TileWork& work) const {
    return work.partial_row(args, query, work.split);
  }
  /// What the merge needs of a split, or else the log-sum-exp.
  CK_TILE_DEVICE void store_total(const AttentionArgs& args, const TileWork& work) const {
    if (work.is_split()) {
      store_once(partial_results(args, work) - kChunkBytes, total);
    } else if (args.log_sum_exp.data != nullptr) {
      store_once(work.row_in(args.log_sum_exp, query), total.log_sum_exp());
    }
  }
};

template <AttentionSpec Spec>
class RowBand {
  using Step = ScoreStep<Spec>;
  static constexpr bool kIsFmha =
      Spec.scoring == Scoring::plain || Spec.scoring == Scoring::adjusted;

 public:
  CK_TILE_DEVICE RowBand(const AttentionArgs& args, const TileWork& work, const Span& keys,
                         int first_row, int first_key)
      : RowBand(args, first_row, {work, keys, queries_of(args, work, first_row), first_key}) {}

  /// Takes the result of `narrow_queries`.
  CK_TILE_DEVICE void scale_sums(PerSlot<float> factors) { sum_scales_ = sum_scales_ * factors; }

  /// Makes the weights of a step, and returns what the earlier results must be multiplied by.
  template <class Sum, int N>
  CK_TILE_DEVICE PerSlot<float> weigh(const AttentionArgs& args, const TileWork& work,
                                      const Span& keys, KeyStep step, const Array<Sum, N>& sums,
                                      Array<float, N>& weights) {
    const int first_key = step.first_key;
    if constexpr (Spec.dequantizes_cache()) {
      weights = sums;
      scale_rows(weights, sum_scales_);
      weights = step_.score(args, weights, step);
    } else {
      weights = step_.score(args, sums, step);
    }
    if constexpr (kIsFmha) {
      constexpr int kPageMultiple = Spec.config.pipeline == AttentionPipeline::hopper ? 8 : 1;
      if (step.may_lack_page)
        score_missing_pages<kPageMultiple>(args, work.sequence, keys.count, first_key, weights);
    }
    constexpr int kKeys = N / Fragment::kSums * Fragment::kSize;
    const int key = first_key + Fragment::lane_column();
    if (first_key < unmasked_.begin) {
      const int window = args.mask.left + args.mask.right + 1;
      hide<true>(weights, zip([&](int end) { return end - window - key; }, window_ends_));
    }
    if (first_key + kKeys > unmasked_.end)
      hide<false>(weights, zip([&](int end) { return min(end, keys.count) - key; }, window_ends_));
    const PerSlot<float> corrections = softmax_.weigh(weights, Step::factor(args));
    step_.thin(args, weights, first_key);
    return corrections;
  }

  /// Without the sink. All lanes must call it.
  CK_TILE_DEVICE RowTotal total_of_keys(const AttentionArgs& args, const Span& keys,
                                        int slot) const {
    RowTotal total = softmax_.total(slot, Step::factor(args));
    if (keys.is_broken) total.sum = kNan<float>;
    return total;
  }

  /// With the sink, unless a merge will add that. All lanes must call it.
  CK_TILE_DEVICE RowTotal total(const AttentionArgs& args, const TileWork& work, const Span& keys,
                                int first_row, int slot) const {
    const RowTotal total = total_of_keys(args, keys, slot);
    if (!kIsFmha || args.sinks.data == nullptr || work.is_split()) return total;
    const Query query = work.query(args.partition, first_row + Fragment::row(slot));
    return total.with_sink(sink_at(args.sinks, args.sink_type, query.head, query.token));
  }

 private:
  CK_TILE_DEVICE static PerSlot<Query> queries_of(const AttentionArgs& args, const TileWork& work,
                                                  int first_row) {
    return generate<Fragment::kSlots>(
        [&](int slot) { return work.query(args.partition, first_row + Fragment::row(slot)); });
  }

  CK_TILE_DEVICE RowBand(const AttentionArgs& args, int first_row, const LaneQueries& lane)
      : step_(args, lane) {
    if constexpr (Spec.dequantizes_cache())
      sum_scales_ = repeat<Fragment::kSlots>(args.key_scale.of(lane.work.key_head));
    const KeyMask mask(args.mask, lane.work.span.count, lane.keys.count);
    window_ends_ = zip([&](Query query) { return mask.window_end(query.token); }, lane.queries);
    unmasked_ =
        mask.seen_by_all(lane.work.query(args.partition, first_row).token,
                         lane.work.query(args.partition, first_row + Fragment::kSize - 1).token);
  }

  /// Hides each row's columns before its edge, or else those from it on.
  template <bool Before, int N>
  CK_TILE_DEVICE static void hide(Array<float, N>& scores, PerSlot<int> edges) {
    CK_TILE_UNROLL
    for (int i = 0; i < N; ++i) {
      if ((Fragment::column(i) < edges[Fragment::slot(i)]) == Before) scores[i] = Step::kHidden;
    }
  }

  Step step_;
  typename Step::Softmax softmax_;
  PerSlot<int> window_ends_;
  /// The keys that all 16 rows see.
  Range unmasked_;
  PerSlot<float> sum_scales_{};
};

}  // namespace ck_tile
