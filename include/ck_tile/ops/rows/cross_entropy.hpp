// Cross entropy, its total and its gradient. No probability is ever stored.
#pragma once

#include "ck_tile/ops/rows/reductions.hpp"
#include "ck_tile/ops/sweep/settings.hpp"

namespace ck_tile {

/// A row's class, or one of these two.
inline constexpr int kIgnoredTarget = -1;
inline constexpr int kInvalidTarget = -2;

/// `load(slot)` gives i32.
template <class Place, class Load>
CK_TILE_DEVICE auto targets_of(const Place& place, Load load) {
  using Slot = CrossEntropySettings::Slot;
  const CrossEntropySettings& settings = place.args.settings.cross_entropy;
  const auto low = load(Slot::target);
  const auto high = place.has(Slot::target_high) ? load(Slot::target_high)
                                                 : zip([](int word) { return word >> 31; }, low);
  return zip(
      [&](int first, int second) {
        if (bit_cast<int64_t>(Array<int, 2>{first, second}) == settings.ignore_index)
          return kIgnoredTarget;
        return second == 0 && first >= 0 && first < settings.classes ? first : kInvalidTarget;
      },
      low, high);
}

template <class Row>
CK_TILE_DEVICE auto targets_of(const Row& row) {
  return targets_of(row, [&](int slot) { return row.load_indices(slot); });
}

/// What a row's loss needs of its logits.
template <class T>
struct LogitSums {
  ExpSum<T> powers;
  T of_target = 0;
  T of_all = 0;

  CK_TILE_DEVICE void add(const LogitSums& term) { *this = merge(*this, term); }
  CK_TILE_DEVICE static LogitSums merge(const LogitSums& a, const LogitSums& b) {
    return {ExpSum<T>::merge(a.powers, b.powers), a.of_target + b.of_target, a.of_all + b.of_all};
  }
};

struct CrossEntropy {
  static constexpr int kInputs = 1;
  static constexpr bool kAddsResidual = false;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Slot = CrossEntropySettings::Slot;
    using Acc = typename Row::Acc;
    using Sums = LogitSums<Acc>;
    const auto targets = targets_of(row);
    const auto sums = row.template reduce<Sums>([&](const auto& piece) {
      return zip(
          [](Acc x, auto place, int target) { return Sums{{x, 1}, place == target ? x : 0, x}; },
          piece.inputs[0], piece.coordinates(Slot::class_coordinate), targets);
    });
    if (!row.reports()) return;

    const auto smoothing = row.args.settings.cross_entropy.smoothing.template as<Acc>();
    const auto inverse_classes = row.args.plan.inverse_length.template as<Acc>();
    const auto largest = zip([](Sums each) { return each.powers.largest; }, sums);
    // An infinite logit makes it NaN.
    const auto log_sum =
        zip([](Sums each) { return each.powers.largest * 0 + arch::log(each.powers.sum); }, sums);
    const auto loss = [&](Sums each, Acc logarithm, int target) -> Acc {
      if (target < 0) return target == kIgnoredTarget ? 0 : kNan<Acc>;
      const Acc sharp = each.powers.largest - each.of_target + logarithm;
      if (smoothing == 0) return sharp;
      const Acc even = each.powers.largest - each.of_all * inverse_classes + logarithm;
      return (1 - smoothing) * sharp + smoothing * even;
    };
    row.store(Slot::losses, zip(loss, sums, log_sum, targets));
    row.store(Slot::largest, largest);
    row.store(Slot::log_sum, log_sum);
  }
};

/// Its one row is all the losses, which take the place of the logits.
struct TotalLoss {
  static constexpr int kInputs = 1;
  static constexpr bool kAddsResidual = false;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Slot = CrossEntropySettings::Slot;
    using Acc = typename Row::Acc;
    const TwoSums<Acc> sums = row.template reduce<TwoSums<Acc>>([&](const auto& piece) {
      const auto targets =
          targets_of(piece, [&](int slot) { return piece.template load_as<int>(slot); });
      return zip(
          [](Acc loss, int target) { return TwoSums<Acc>{loss, Acc(target != kIgnoredTarget)}; },
          piece.inputs[0], targets);
    })[0];
    if (!row.reports()) return;
    const bool averages = row.args.settings.cross_entropy.averages;
    row.store(Slot::losses, {averages ? sums.first / sums.second : sums.first});
    row.store(Slot::count, {sums.second});
  }
};

struct CrossEntropyBackward {
  static constexpr int kInputs = 1;
  static constexpr bool kAddsResidual = false;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Slot = CrossEntropySettings::Slot;
    using Acc = typename Row::Acc;
    const auto targets = targets_of(row);
    const auto largest = row.load(Slot::largest);
    const auto log_sum = row.load(Slot::log_sum);
    auto factors = row.load(Slot::losses);
    if (row.has(Slot::count))
      factors =
          zip([](Acc dloss, Acc count) { return dloss / count; }, factors, row.load(Slot::count));
    factors = zip([](Acc factor, int target) { return target < 0 ? kNan<Acc> : factor; }, factors,
                  targets);
    const auto smoothing = row.args.settings.cross_entropy.smoothing.template as<Acc>();
    const Acc even = smoothing * row.args.plan.inverse_length.template as<Acc>();

    row.for_each([&](const auto& piece) {
      const auto gradient = [&](Acc logarithm, auto place, int target, Acc factor) {
        const Acc wanted = place == target ? 1 - smoothing + even : even;
        return target == kIgnoredTarget ? 0 : (arch::exp(logarithm) - wanted) * factor;
      };
      piece.store(Slot::dlogits, zip(gradient, piece.inputs[0] - largest - log_sum,
                                     piece.coordinates(Slot::class_coordinate), targets, factors));
    });
  }
};

}  // namespace ck_tile
