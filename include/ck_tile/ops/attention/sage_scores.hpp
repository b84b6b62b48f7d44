// SageAttention's scales, and its score step, whose members `scores.hpp` describes.
#pragma once

#include "ck_tile/ops/attention/scores.hpp"

namespace ck_tile {

/// The scales of one head of a sequence.
class SequenceScales {
 public:
  CK_TILE_DEVICE SequenceScales(const BlockScales& of, const Span& span, int sequence, int head)
      : row_(of.scales.row(span.batch, head, 0)) {
    const int first = of.starts ? of.starts[sequence] : span.first_block(sequence, of.shift);
    first_ = first < 0 ? of.last + 1 : min(first, of.last + 1);
  }

  CK_TILE_DEVICE float at(const BlockScales& of, int token) const {
    if (of.scales.data == nullptr) return 1;
    return of.scales.feature<float>(row_, min(first_ + (token >> of.shift), of.last));
  }
  CK_TILE_DEVICE bool lacks(const BlockScales& of, int token) const {
    return of.scales.data != nullptr && first_ + (token >> of.shift) > of.last;
  }

 private:
  char* row_;
  int first_;
};

CK_TILE_DEVICE SequenceScales key_scales_of(const AttentionArgs& args, const TileWork& work,
                                            const Span& keys) {
  return {args.key_scales, keys, work.sequence, work.key_head};
}

/// With a key's scale, it turns a query's sums into scores in base 2.
CK_TILE_DEVICE float query_factor(const AttentionArgs& args, const TileWork& work, const Span& keys,
                                  Query query) {
  const SequenceScales scales(args.query_scales, work.span, work.sequence, query.head);
  // A row sees a key without a scale if its last one has none, so no step has to ask.
  const KeyMask mask(args.mask, work.span.count, keys.count);
  const int last_key = mask.seen_by_any(query.token, query.token).end - 1;
  if (scales.lacks(args.query_scales, query.token) ||
      key_scales_of(args, work, keys).lacks(args.key_scales, last_key))
    return kNan<float>;
  return args.scale * kLog2E * scales.at(args.query_scales, query.token);
}

template <DataType Weight>
class QuantizedScores : public PlainScores<scalar_t<Weight>> {
 public:
  /// Enlarges the weights to the largest power of two that their type holds. Rounding them to 8
  /// bits changes their sum, so the kernel takes it afterwards, by multiplying them with a
  /// constant.
  using Softmax = OnlineSoftmax<Weight == DataType::f8_ocp ? 8 : 7, false>;

  CK_TILE_DEVICE QuantizedScores(const AttentionArgs& args, const LaneQueries& lane)
      : PlainScores<scalar_t<Weight>>(args, lane),
        key_scales_(key_scales_of(args, lane.work, lane.keys)),
        factors_(zip([&](Query query) { return query_factor(args, lane.work, lane.keys, query); },
                     lane.queries)) {
    fetch_key_scales(args, lane.first_key);
  }

  CK_TILE_DEVICE static float factor(const AttentionArgs& /*args*/) { return 1; }

  template <class Sum, int N>
  CK_TILE_DEVICE Array<float, N> score(const AttentionArgs& args, const Array<Sum, N>& sums,
                                       KeyStep step) {
    const auto scales = generate<N / Fragment::kSums>([&](int square) {
      return bit_cast<float>(arch::shuffle(bit_cast<uint32_t>(key_scale_), square));
    });
    fetch_key_scales(args, step.first_key + scales.kSize * Fragment::kSize);
    return generate<N>([&](int i) {
      return static_cast<float>(sums[i]) *
             (factors_[Fragment::slot(i)] * scales[i / Fragment::kSums]);
    });
  }

  template <int N>
  CK_TILE_DEVICE static void finish(const AttentionArgs& args, const TileWork& work,
                                    Query /*query*/, const Array<int, N>& features,
                                    Array<float, N>& values) {
    const HeadTensor& scales = args.value_scales;
    if (scales.data == nullptr) return;
    char* row = scales.row(work.sequence, work.key_head, 0);
    values = values * zip([&](int at) { return scales.feature<float>(row, at); }, features);
  }

 private:
  /// A step ahead, each lane loads the scale of one square of keys.
  CK_TILE_DEVICE void fetch_key_scales(const AttentionArgs& args, int first_key) {
    key_scale_ = key_scales_.at(args.key_scales, first_key + arch::lane_id() * Fragment::kSize);
  }

  SequenceScales key_scales_;
  PerSlot<float> factors_;
  float key_scale_;
};

}  // namespace ck_tile
