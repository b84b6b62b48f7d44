#pragma once

#include "ck_tile/ops/rows/reductions.hpp"
#include "ck_tile/ops/sweep/settings.hpp"

namespace ck_tile {

struct Reduce {
  static constexpr int kInputs = 1;
  static constexpr bool kAddsResidual = false;
  using Slot = ReduceSettings::Slot;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Acc = typename Row::Acc;
    const ReduceSettings& settings = row.args.settings.reduce;
    const auto terms = [&](const auto& piece) {
      const auto& x = piece.inputs[0];
      if (settings.input == ReduceInput::plain) return x;
      return settings.input == ReduceInput::square ? x * x
                                                   : zip([](Acc v) { return arch::abs(v); }, x);
    };

    typename Row::template Each<Acc> y;
    if (settings.op == ReduceKind::sum) {
      y = values_of(row.template reduce<Sum<Acc>>(terms));
    } else if (settings.op == ReduceKind::product) {
      y = values_of(row.template reduce<Product<Acc>>(terms));
    } else {
      y = extremes(row, terms);
    }
    if (!row.reports()) return;

    y = zip([&](Acc v) { return v / settings.divisor.as<Acc>(); }, y);
    if (settings.square_root) y = zip([](Acc v) { return arch::sqrt(v); }, y);
    y = y * settings.alpha;
    row.store(Slot::y, row.has(Slot::addend) ? y + row.load(Slot::addend) * settings.beta : y);
  }

 private:
  template <class States>
  CK_TILE_DEVICE static auto values_of(const States& states) {
    return zip([](auto state) { return state.value; }, states);
  }

  /// A minimum is the maximum of the negated values.
  template <class Row, class Terms>
  CK_TILE_DEVICE static auto extremes(Row& row, Terms terms) {
    using Acc = typename Row::Acc;
    const ReduceSettings& settings = row.args.settings.reduce;
    const Array<Acc, 1> sign{settings.op == ReduceKind::min ? Acc{-1} : Acc{1}};
    const auto candidates = [&](const auto& piece) {
      const auto values = terms(piece) * sign;
      if (settings.propagate_nan) return values;
      // NOLINTNEXTLINE(misc-redundant-expression): NaN differs from itself.
      return zip([](Acc v) { return v == v ? v : -kInfinity<Acc>; }, values);
    };

    typename Row::template Each<Acc> best;
    if (row.has(Slot::indices)) {
      using Winner = ArgMax<Acc>;
      const auto winners = row.template reduce<Winner>([&](const auto& piece) {
        return zip([](Acc v, typename Winner::Index index) { return Winner{v, index}; },
                   candidates(piece), piece.coordinates(Slot::position_coordinate));
      });
      if (row.reports()) {
        row.store_indices(
            Slot::indices,
            zip([](Winner winner) { return static_cast<int>(winner.index); }, winners));
      }
      best = values_of(winners);
    } else {
      best = values_of(row.template reduce<Max<Acc>>(candidates));
    }
    if (settings.op != ReduceKind::max_from_zero) return best * sign;
    return zip([](Acc v) { return arch::max_or_nan(v, Acc{0}); }, best);
  }
};

}  // namespace ck_tile
