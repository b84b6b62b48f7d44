// Layer, RMS, group and batch norm, forward and backward.
#pragma once

#include "ck_tile/ops/rows/quantize.hpp"
#include "ck_tile/ops/sweep/args.hpp"

namespace ck_tile {

template <class T>
struct Statistics {
  /// The mean is pivot + excess, which one `T` may not hold precisely enough.
  T pivot = 0;
  T excess = 0;
  T variance = 0;
  T inv_std = 0;

  CK_TILE_DEVICE static Statistics of(Moments<T> row, T inverse_length, T epsilon) {
    const T excess = row.sum * inverse_length;
    const T variance = arch::max_or_nan(row.squares * inverse_length - excess * excess, T{0});
    return {row.pivot, excess, variance, arch::rsqrt(variance + epsilon)};
  }

  CK_TILE_DEVICE T mean() const { return pivot + excess; }
  CK_TILE_DEVICE T normalize(T x) const { return (x - pivot) * inv_std - excess * inv_std; }
};

template <class T, int N, int Rows>
CK_TILE_DEVICE Array<T, N> normalize(const Array<T, N>& x, const Array<Statistics<T>, Rows>& rows) {
  return zip([](T value, Statistics<T> row) { return row.normalize(value); }, x, rows);
}

/// Of the first input. Unless `centred`, the mean is taken to be 0.
template <class Row>
CK_TILE_DEVICE auto statistics_of(Row& row, bool centred, Real epsilon) {
  using Acc = typename Row::Acc;
  const auto inverse_length = row.args.plan.inverse_length.template as<Acc>();
  const auto x = [](const auto& piece) { return piece.inputs[0]; };
  typename Row::template Each<Moments<Acc>> moments{};
  if (!centred) {
    const auto squares =
        row.template reduce<Sum<Acc>>([&](const auto& piece) { return x(piece) * x(piece); });
    moments = zip([](Sum<Acc> sum) { return Moments<Acc>{.squares = sum.value}; }, squares);
  } else if constexpr (Row::kResident) {
    // A second pass is cheap here, and plain sums merge faster.
    const Acc pivot = row.template reduce<Sum<Acc>>(x)[0].value * inverse_length;
    const auto sums = row.template reduce<TwoSums<Acc>>([&](const auto& piece) {
      return zip([&](Acc v) { return TwoSums<Acc>{v - pivot, (v - pivot) * (v - pivot)}; },
                 x(piece));
    });
    moments[0] = {.pivot = pivot, .sum = sums[0].first, .squares = sums[0].second};
  } else {
    moments = row.template reduce<Moments<Acc>>(x);
  }
  return zip(
      [&](Moments<Acc> m) { return Statistics<Acc>::of(m, inverse_length, epsilon.as<Acc>()); },
      moments);
}

/// `Q` is the quantised type, or void.
template <class Q>
struct Norm {
  static constexpr int kInputs = 1;
  static constexpr bool kAddsResidual = true;
  using Slot = NormSettings::Slot;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Acc = typename Row::Acc;
    using Access = typename Row::Access;
    using Values = typename Access::Values;
    const NormSettings& settings = row.args.settings.norm;
    const auto statistics =
        statistics_of(row, settings.kind == NormKind::standard, settings.epsilon);
    if (row.reports()) report(row, statistics);

    const auto result = [&](const auto& piece) {
      Values y = normalize(piece.inputs[0], statistics);
      if (settings.kind == NormKind::rms_t5) {
        y = Access::unpack(Access::pack(row.args.views[Slot::x], y));
      }
      if (row.has(Slot::gamma)) y = y * piece.load(Slot::gamma);
      if (row.has(Slot::beta)) y = y + piece.load(Slot::beta);
      if (!settings.swishes) return y;
      return y * zip([](Acc v) { return sigmoid(v); }, y * settings.swish_beta);
    };
    const auto store = [&](const auto& piece, const Values& y) {
      if (row.has(Slot::sum)) piece.store(Slot::sum, piece.inputs[0]);
      if (row.has(Slot::y)) piece.store(Slot::y, y);
    };

    if constexpr (is_same_v<Q, void>) {
      if constexpr (Row::kResident && Access::kPacked) {
        if (is_usual(row.args)) return store_usual(row, statistics);
      }
      row.for_each([&](const auto& piece) { store(piece, result(piece)); });
    } else {
      const auto smoothed = [&](const auto& piece, const Values& y) {
        return row.has(Slot::smooth) ? y * piece.load(Slot::smooth) : y;
      };
      const bool quantizes = !is_same_v<Q, AnyType> || row.has(Slot::q);
      typename Row::template Each<float> scales{};
      if (quantizes) {
        scales = Quantizer<Q, Row>::dynamic_scales(
            row, Slot::scale, settings.largest_q,
            [&](const auto& piece) { return smoothed(piece, result(piece)); });
      }
      const Quantizer<Q, Row> quantizer(scales);
      row.for_each([&](const auto& piece) {
        const Values y = result(piece);
        if (quantizes) quantizer.store(piece, Slot::q, smoothed(piece, y));
        store(piece, y);
      });
    }
  }

 private:
  /// As in a transformer: a vector gamma, and one type throughout.
  CK_TILE_DEVICE static bool is_usual(const SweepArgs& args) {
    const auto form = [&](int slot) { return args.views[slot].form; };
    return form(Slot::gamma) == View::Form::like_streamed &&
           form(Slot::y) == View::Form::like_streamed && form(Slot::beta) != View::Form::other &&
           form(Slot::sum) != View::Form::other && args.settings.norm.kind != NormKind::rms_t5 &&
           !args.settings.norm.swishes;
  }

  /// Without the other cases between its pieces, this code stays in the instruction cache.
  template <class Row, class Rows>
  CK_TILE_DEVICE static void store_usual(Row& row, const Rows& statistics) {
    static_assert(Slot::beta == Slot::gamma + 1);
    row.template for_each<Slot::gamma, 2>([&](const auto& piece) {
      auto y = normalize(piece.inputs[0], statistics) * piece.load(Slot::gamma);
      if (row.has(Slot::beta)) y = y + piece.load(Slot::beta);
      if (row.has(Slot::sum)) piece.store_like_streamed(Slot::sum, piece.inputs[0]);
      piece.store_like_streamed(Slot::y, y);
    });
  }

  template <class Row, class Acc, int Rows>
  CK_TILE_DEVICE static void report(const Row& row, const Array<Statistics<Acc>, Rows>& rows) {
    const auto mean = zip([](Statistics<Acc> s) { return s.mean(); }, rows);
    row.store(Slot::mean, mean);
    row.store(Slot::inv_std, zip([](Statistics<Acc> s) { return s.inv_std; }, rows));
    if (!row.has(Slot::running_mean)) return;
    const auto momentum = row.args.settings.norm.momentum.template as<Acc>();
    const auto blend = [&](Acc old, Acc now) { return (1 - momentum) * old + momentum * now; };
    const auto variance = zip([](Statistics<Acc> s) { return s.variance; }, rows) *
                          row.args.settings.norm.variance_correction;
    row.store(Slot::running_mean, zip(blend, row.load(Slot::old_mean), mean));
    row.store(Slot::running_variance, zip(blend, row.load(Slot::old_variance), variance));
  }
};

struct NormBackward {
  static constexpr int kInputs = 2;
  static constexpr bool kAddsResidual = false;

  template <class Row>
  CK_TILE_DEVICE static void run(Row& row) {
    using Slot = NormBackwardSettings::Slot;
    using Acc = typename Row::Acc;
    using Values = typename Row::Access::Values;
    const NormBackwardSettings& settings = row.args.settings.norm_backward;
    const bool is_given = row.has(Slot::inv_std);
    typename Row::template Each<Statistics<Acc>> own{};
    if (!is_given) own = statistics_of(row, settings.centred, settings.epsilon);
    const auto inv_std = [&](const auto& piece) {
      if (is_given) return piece.load(Slot::inv_std);
      return generate<Values::kSize>([&](int i) { return own[i % Row::kRows].inv_std; });
    };
    const auto normalized = [&](const auto& piece) {
      const Values& x = piece.inputs[0];
      if (is_given) return (settings.centred ? x - piece.load(Slot::mean) : x) * inv_std(piece);
      return normalize(x, own);
    };

    // Where the sums are outputs, gamma is constant in a row, and can apply after them.
    const bool gamma_is_late = row.has(Slot::dgamma) || row.has(Slot::dbeta);
    const auto weighted = [&](const auto& piece, const Values& values, bool late) {
      return row.has(Slot::gamma) && late == gamma_is_late ? values * piece.load(Slot::gamma)
                                                           : values;
    };
    const auto sums = row.template reduce<TwoSums<Acc>>([&](const auto& piece) {
      return zip([](Acc g, Acc n) { return TwoSums<Acc>{g, g * n}; },
                 weighted(piece, piece.inputs[1], false), normalized(piece));
    });
    const auto plain = zip([](TwoSums<Acc> both) { return both.first; }, sums);
    const auto slanted = zip([](TwoSums<Acc> both) { return both.second; }, sums);
    if (row.reports()) {
      row.store(Slot::dbeta, plain);
      row.store(Slot::dgamma, slanted);
    }
    if (!row.has(Slot::dx)) return;

    const Real inverse_length = row.args.plan.inverse_length;
    const auto average = settings.centred ? plain * inverse_length : decltype(plain){};
    row.for_each([&](const auto& piece) {
      const Values rest = weighted(piece, piece.inputs[1], false) - average -
                          normalized(piece) * (slanted * inverse_length);
      const Values dx = weighted(piece, rest, true) * inv_std(piece);
      piece.store(Slot::dx, row.has(Slot::addend) ? dx + piece.load(Slot::addend) : dx);
    });
  }
};

}  // namespace ck_tile
