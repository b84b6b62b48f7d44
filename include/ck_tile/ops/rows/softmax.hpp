#pragma once

#include "ck_tile/ops/rows/reductions.hpp"
#include "ck_tile/ops/sweep/settings.hpp"

namespace ck_tile {

struct Softmax {
  static constexpr int kInputs = 1;
  static constexpr bool kAddsResidual = false;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Slot = SoftmaxSettings::Slot;
    using Acc = typename Row::Acc;
    using Total = ExpSum<Acc>;
    const SoftmaxSettings& settings = row.args.settings.softmax;
    const auto x = [](const auto& piece) { return piece.inputs[0]; };

    typename Row::template Each<Total> totals{};
    const auto powers = [&](const auto& piece) {
      return zip([](Acc v, Total total) { return arch::exp(v - total.largest); }, x(piece), totals);
    };
    if constexpr (Row::kResident) {
      Total& total = totals[0];
      total.largest = arch::max_or_nan(row.template reduce<Max<Acc>>(x)[0].value, total.largest);
      total.sum = row.template reduce<Sum<Acc>>(powers)[0].value;
    } else {
      totals = row.template reduce<Total>(x);
    }
    if (row.has(Slot::log_sum_exp) && row.reports()) {
      row.store(Slot::log_sum_exp, zip([](Total total) { return total.logarithm(); }, totals));
    }

    const auto factors =
        zip([&](Total total) { return total.factor(settings.masked); }, totals) * settings.alpha;
    row.for_each([&](const auto& piece) {
      auto y = powers(piece) * factors;
      if (row.has(Slot::addend)) y = y + piece.load(Slot::addend) * settings.beta;
      piece.store(Slot::y, y);
    });
  }
};

struct SoftmaxBackward {
  static constexpr int kInputs = 2;
  static constexpr bool kAddsResidual = false;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Total = Sum<typename Row::Acc>;
    const auto totals = row.template reduce<Total>(
        [](const auto& piece) { return piece.inputs[0] * piece.inputs[1]; });
    const auto expected = zip([](Total total) { return total.value; }, totals);
    row.for_each([&](const auto& piece) {
      piece.store(SoftmaxBackwardSettings::dx, piece.inputs[0] * (piece.inputs[1] - expected));
    });
  }
};

}  // namespace ck_tile
