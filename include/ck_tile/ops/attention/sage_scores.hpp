// SageAttention's score steps. `scores.hpp` describes their members.
#pragma once

#include "ck_tile/ops/attention/scores.hpp"

namespace ck_tile {

/// The scales of a lane's queries, and those of a step's keys.
template <DataType Weight>
class QuantizedScores : public PlainScores<scalar_t<Weight>> {
 public:
  /// Enlarges the weights to the largest power of two that their type holds. Rounding them to 8
  /// bits changes their sum, so the kernel takes it afterwards, by multiplying them with a
  /// constant.
  using Softmax = OnlineSoftmax<Weight == DataType::f8_ocp ? 8 : 7, false>;

  CK_TILE_DEVICE QuantizedScores(const AttentionArgs& args, const LaneQueries& lane)
      : PlainScores<scalar_t<Weight>>(args, lane),
        key_scales_(args.key_scales.scales.row(lane.keys.batch, lane.work.key_head, 0)),
        first_block_(first_block(args.key_scales, lane.keys, lane.work.sequence)) {
    const BlockScales& of = args.query_scales;
    const int first = first_block(of, lane.work.span, lane.work.sequence);
    const KeyMask mask(args.mask, lane.work.span.count, lane.keys.count);
    factors_ = zip(
        [&](Query query) {
          char* scales = of.scales.row(lane.work.span.batch, query.head, 0);
          // A row sees a key without a scale if its last one has none, so no step has to ask.
          const int last_key = mask.seen_by_any(query.token, query.token).end - 1;
          if (lacks_scale(of, first, query.token) ||
              lacks_scale(args.key_scales, first_block_, last_key))
            return kNan<float>;
          return args.scale * kLog2E * scale_of(of, scales, first, query.token);
        },
        lane.queries);
    fetch_key_scales(args, lane.first_key);
  }

  CK_TILE_DEVICE static float factor(const AttentionArgs& /*args*/) { return 1; }

  template <int N>
  CK_TILE_DEVICE static void finish(const AttentionArgs& args, const TileWork& work,
                                    Query /*query*/, const Array<int, N>& features,
                                    Array<float, N>& values) {
    const HeadTensor& scales = args.value_scales;
    if (scales.data == nullptr) return;
    char* row = scales.row(work.sequence, work.key_head, 0);
    values = values * zip([&](int at) { return scales.feature<float>(row, at); }, features);
  }

 protected:
  CK_TILE_DEVICE float query_factor(int slot) const { return factors_[slot]; }
  /// Of 16 of the step's keys. All lanes must call it.
  CK_TILE_DEVICE float key_scale(int square) const {
    return bit_cast<float>(arch::shuffle(bit_cast<uint32_t>(key_scale_), square));
  }
  /// A step ahead, each lane loads the scale of one square of keys.
  CK_TILE_DEVICE void fetch_key_scales(const AttentionArgs& args, int first_key) {
    key_scale_ = scale_of(args.key_scales, key_scales_, first_block_,
                          first_key + arch::lane_id() * Fragment::kSize);
  }

 private:
  CK_TILE_DEVICE static int first_block(const BlockScales& of, const Span& span, int sequence) {
    const int first = of.starts ? of.starts[sequence] : span.first_block(sequence, of.shift);
    return first < 0 ? of.last + 1 : min(first, of.last + 1);
  }

  CK_TILE_DEVICE static float scale_of(const BlockScales& of, char* scales, int first, int token) {
    if (of.scales.data == nullptr) return 1;
    return of.scales.feature<float>(scales, min(first + (token >> of.shift), of.last));
  }
  CK_TILE_DEVICE static bool lacks_scale(const BlockScales& of, int first, int token) {
    return of.scales.data != nullptr && first + (token >> of.shift) > of.last;
  }

  char* key_scales_;
  float key_scale_;
  int first_block_;
  PerSlot<float> factors_;
};

/// For keys in their own order.
template <DataType Weight>
struct SquareScaledScores : QuantizedScores<Weight> {
  using QuantizedScores<Weight>::QuantizedScores;

  template <class Sum, int N>
  CK_TILE_DEVICE Array<float, N> score(const AttentionArgs& args, const Array<Sum, N>& sums,
                                       KeyStep step) {
    const auto scales = generate<N / Fragment::kSums>([&](int i) { return this->key_scale(i); });
    this->fetch_key_scales(args, step.first_key + scales.kSize * Fragment::kSize);
    return generate<N>([&](int i) {
      return static_cast<float>(sums[i]) *
             (this->query_factor(Fragment::slot(i)) * scales[i / Fragment::kSums]);
    });
  }
};

/// For keys that `SageQuantize` has ordered for Hopper. A lane then holds consecutive ones, which
/// have two scales in the finest mode.
template <DataType Weight>
class RunScaledScores : public QuantizedScores<Weight> {
  static constexpr int kRuns = SageOperand::kLaneTokens / Fragment::kSize;

 public:
  using QuantizedScores<Weight>::QuantizedScores;

  /// It is computed anew each time, to save a register.
  CK_TILE_DEVICE static int lane_key() {
    return (arch::opaque(arch::thread_id()) & 3) * SageOperand::kLaneTokens;
  }
  CK_TILE_DEVICE static constexpr int key_of(int i) { return i / 4 * 2 + i % 2; }
  CK_TILE_DEVICE RunScales<kRuns> scales() const { return scales_; }

  template <class Sum, int N>
  CK_TILE_DEVICE Array<float, N> score(const AttentionArgs& args, const Array<Sum, N>& sums,
                                       KeyStep step) {
    const auto of_keys = generate<kRuns>(
        [&](int run) { return this->key_scale(lane_key() / Fragment::kSize + run); });
    bool are_positive = true;
    CK_TILE_UNROLL
    for (int i = 0; i < Fragment::kSlots * kRuns; ++i) {
      const float factor = this->query_factor(i / kRuns) * of_keys[i % kRuns];
      scales_.factors[i / kRuns][i % kRuns] = factor;
      are_positive = are_positive && factor > 0 && factor < kInfinity<float>;
    }
    this->fetch_key_scales(args, step.first_key + SageOperand::kTileTokens);
    auto scores = zip([](Sum sum) { return static_cast<float>(sum); }, sums);
    if (!are_positive) {
      CK_TILE_UNROLL
      for (int i = 0; i < N; ++i) scores[i] *= scales_.of(Fragment::slot(i), i * kRuns / N);
      scales_.reset();
    }
    return scores;
  }

 private:
  RunScales<kRuns> scales_;
};

}  // namespace ck_tile
