// A softmax over scores that arrive one step of keys at a time.
#pragma once

#include "ck_tile/core/with_type.hpp"
#include "ck_tile/ops/attention/args.hpp"
#include "ck_tile/ops/attention/fragment.hpp"

namespace ck_tile {

inline constexpr float kLog2E = 1.44269504F;

/// A row's weights are relative to `top`, which is near its largest score, and add up to `sum`.
struct RowTotal {
  float top;
  float sum;

  CK_TILE_DEVICE float log_sum_exp() const { return top + arch::log2(sum) * (1 / kLog2E); }

  /// Adds a score that has no value. The row's accumulators need not change: if the top does, they
  /// are divided by so large a sum that nothing remains of them.
  CK_TILE_DEVICE RowTotal with_sink(float sink) const {
    constexpr float kFarthest = 64;
    if (sum == 0) return {sink, 1};
    // Adding sink * 0 turns an infinite one into NaN, as for any score.
    if (sink - top > kFarthest) return {sink - kFarthest, sum + arch::exp(kFarthest) + sink * 0};
    return {top, sum + arch::exp(sink - top)};
  }
};

CK_TILE_DEVICE float sink_at(const HeadTensor& sinks, DataType type, int head, int token = 0) {
  return with_float_type(type, [&]<class T>(T /*any*/) {
    return convert_saturating<float>(Array<T, 1>{sinks.at<T>(0, head, token)})[0];
  });
}

/// Of `Count` of a slot's values, in two chains, which halves the latency.
template <int Count, int N, class Combine>
CK_TILE_DEVICE float reduce_slot(const Array<float, N>& values, int slot, int first,
                                 Combine combine) {
  auto chains = generate<2>([&](int n) { return values[Fragment::index(slot, first + n)]; });
  CK_TILE_UNROLL
  for (int n = 2; n < Count; ++n)
    chains[n % 2] = combine(chains[n % 2], values[Fragment::index(slot, first + n)]);
  return combine(chains[0], chains[1]);
}

/// A weight is 2^(factor (score - top) + `Boost`), where top is near its row's largest score so
/// far. The boost keeps small weights from underflowing in a narrow type. Unless it `Sums` them,
/// the kernel must.
template <int Boost, bool Sums = true>
class OnlineSoftmax {
 public:
  /// What undoes the boost.
  static constexpr float kUnit = 4.0F / (1 << (Boost + 2));

  /// Turns scores into weights, and returns what the earlier weights must be multiplied by.
  template <int N>
  CK_TILE_DEVICE PerSlot<float> weigh(Array<float, N>& scores, float factor) {
    constexpr int kHeld = N / Fragment::kSlots;
    const auto larger = [](float a, float b) { return arch::max_number(a, b); };
    PerSlot<float> corrections;
    PerSlot<float> bases;
    float magnitude = 0;
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      const float largest =
          Fragment::across_row(reduce_slot<kHeld>(scores, slot, 0, larger), larger);
      const float top = (largest - top_[slot]) * factor > kSlack ? largest : top_[slot];
      bases[slot] = top == -kInfinity<float> ? 0 : top;
      corrections[slot] = arch::exp2((top_[slot] - bases[slot]) * factor);
      magnitude = larger(magnitude, arch::abs(bases[slot]));
      top_[slot] = top;
    }
    // One instruction scales and subtracts, unless rounding the scaled base would show in a weight.
    if (magnitude * factor > kLargestScaledBase) {
      CK_TILE_UNROLL
      for (int i = 0; i < N; ++i) scores[i] -= bases[Fragment::slot(i)];
      bases = {};
    }
    CK_TILE_UNROLL
    for (int i = 0; i < N; ++i) {
      const float offset = Boost - bases[Fragment::slot(i)] * factor;
      scores[i] = arch::exp2(arch::fma(scores[i], factor, offset));
    }
    if constexpr (Sums) {
      CK_TILE_UNROLL
      for (int slot = 0; slot < Fragment::kSlots; ++slot)
        sum_[slot] = sum_[slot] * corrections[slot] + reduce_slot<kHeld>(scores, slot, 0, add);
    }
    return corrections;
  }

  /// All lanes must call it.
  CK_TILE_DEVICE RowTotal total(int slot, float factor) const {
    return {top_[slot] * (factor * (1 / kLog2E)),
            Sums ? Fragment::across_row(sum_[slot], add) * kUnit : 0};
  }

 private:
  static constexpr float kLargestScaledBase = 256;
  /// A top stays until a weight would grow by 2^this, so that most steps need no correction. The
  /// boost leaves that much room, except in 8 bits.
  static constexpr float kSlack = Sums ? 1.9F : 0;

  CK_TILE_DEVICE static float add(float a, float b) { return a + b; }

  PerSlot<float> top_ = repeat<Fragment::kSlots>(-kInfinity<float>);
  /// Of this lane's weights only.
  PerSlot<float> sum_{};
};

/// Leaves scores as they are.
struct NoSoftmax {
  static constexpr float kUnit = 1;

  template <class... Unused>
  CK_TILE_DEVICE PerSlot<float> weigh(const Unused&... /*scores and factors*/) {
    return repeat<Fragment::kSlots>(1.0F);
  }
  CK_TILE_DEVICE static RowTotal total(int /*slot*/, float /*factor*/) { return {0, 1}; }
};

}  // namespace ck_tile
