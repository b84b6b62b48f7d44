// A softmax over scores that arrive one step of keys at a time.
#pragma once

#include "ck_tile/ops/attention/fragment.hpp"

namespace ck_tile {

inline constexpr float kLog2E = 1.44269504F;

/// A weight is 2^(factor (score - top) + `Boost`), where top is its row's largest score so far.
/// `Folds` saves an instruction on each, but needs factor times score to be finite.
template <bool Folds, int Boost = 0>
class OnlineSoftmax {
 public:
  /// Turns scores into weights, and returns what the earlier weights must be multiplied by.
  template <int N>
  CK_TILE_DEVICE PerSlot<float> weigh(Array<float, N>& scores, float factor) {
    const auto larger = [](float a, float b) { return arch::max_number(a, b); };
    PerSlot<float> corrections;
    PerSlot<float> bases;
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      const float largest = Fragment::across_row(reduce(scores, slot, larger), larger);
      const float top = larger(top_[slot], Folds ? largest * factor : largest);
      bases[slot] = top == -kInfinity<float> ? 0 : top;
      corrections[slot] = arch::exp2((top_[slot] - bases[slot]) * (Folds ? 1 : factor));
      top_[slot] = top;
    }
    CK_TILE_UNROLL
    for (int i = 0; i < N; ++i) {
      const float base = bases[Fragment::slot(i)];
      scores[i] = arch::exp2(Folds ? arch::fma(scores[i], factor, Boost - base)
                                   : (scores[i] - base) * factor);
    }
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot)
      sum_[slot] = sum_[slot] * corrections[slot] + reduce(scores, slot, add);
    return corrections;
  }

  struct Total {
    float sum;
    float log_sum_exp;
  };

  /// All lanes must call it.
  CK_TILE_DEVICE Total total(int slot) const {
    const float sum = Fragment::across_row(sum_[slot], add);
    return {sum, top_[slot] * (Folds ? 1 / kLog2E : 1) + arch::log2(sum) * (1 / kLog2E)};
  }

 private:
  CK_TILE_DEVICE static float add(float a, float b) { return a + b; }

  /// In two chains, which halves the latency.
  template <int N, class Combine>
  CK_TILE_DEVICE static float reduce(const Array<float, N>& values, int slot, Combine combine) {
    auto chains = generate<2>([&](int n) { return values[Fragment::index(slot, n)]; });
    CK_TILE_UNROLL
    for (int n = 2; n < N / Fragment::kSlots; ++n)
      chains[n % 2] = combine(chains[n % 2], values[Fragment::index(slot, n)]);
    return combine(chains[0], chains[1]);
  }

  PerSlot<float> top_ = repeat<Fragment::kSlots>(-kInfinity<float>);
  /// Of this lane's weights only.
  PerSlot<float> sum_{};
};

/// Leaves scores as they are.
struct NoSoftmax {
  template <int N>
  CK_TILE_DEVICE PerSlot<float> weigh(Array<float, N>& /*scores*/, float /*factor*/) {
    return repeat<Fragment::kSlots>(1.0F);
  }
  CK_TILE_DEVICE static OnlineSoftmax<true>::Total total(int /*slot*/) { return {1, 0}; }
};

}  // namespace ck_tile
