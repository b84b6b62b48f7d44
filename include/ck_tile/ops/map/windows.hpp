// Sliding windows. A piece never runs along a spatial dimension, so its elements share their taps.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/sweep/settings.hpp"

namespace ck_tile {

/// What a tap adds to the source's address, to the indices and to the columns' address.
struct Tap {
  bool exists = true;
  int64_t source = 0;
  int64_t index = 0;
  int64_t column = 0;
  /// In the source.
  Array<int, WindowSettings::kRank> place = {};
};

/// Calls `visit(tap, values)` for each tap in order, with zeros where it does not exist. Going
/// forward, the piece is a position and the source an image; going backward, the reverse.
template <bool Backward, class Piece, class Visit>
CK_TILE_DEVICE void for_each_tap(const Piece& piece, Visit visit) {
  using Slot = WindowSettings::Slot;
  using Access = typename Piece::Access;
  const auto& axes = piece.args.settings.window.axes;
  const auto places = generate<WindowSettings::kRank>([&](int d) {
    const int place = piece.coordinate(Slot::place_coordinates + d);
    return Backward ? place + axes[d].left_pad : place - axes[d].left_pad;
  });
  const auto along = [&](int d, int number, Tap tap) {
    const WindowSettings::Axis& axis = axes[d];
    int place = places[d] + number * (Backward ? -axis.dilation : axis.dilation);
    tap.exists = tap.exists && number < axis.taps && place >= 0;
    if (Backward && tap.exists) tap.exists = axis.stride.peel(place) == 0;
    tap.place[d] = place;
    return Tap{tap.exists && place < axis.length, tap.source + place * axis.source_stride,
               tap.index + place * axis.index_stride, tap.column + number * axis.tap_stride,
               tap.place};
  };

  // The loads of a group start together. Three suit the commonest windows.
  constexpr int kGroup = Access::kTyped ? 3 : 1;
  const char* const source = piece.address(Slot::source);
  CK_TILE_ROLLED
  for (int z = 0; z < axes[0].taps; ++z) {
    const Tap plane = along(0, z, {});
    CK_TILE_ROLLED
    for (int y = 0; y < axes[1].taps; ++y) {
      const Tap line = along(1, y, plane);
      if (Backward && !line.exists) continue;
      CK_TILE_ROLLED
      for (int x = 0; x < axes[2].taps; x += kGroup) {
        const auto loaded = generate<kGroup>([&](int i) {
          const Tap tap = along(2, x + i, line);
          if (!tap.exists) return typename Access::Raw{};
          const int64_t shift = Backward ? tap.source + tap.column : tap.source;
          return Access::fetch(piece.args.views[Slot::source], source + shift, piece.count);
        });
        CK_TILE_UNROLL
        for (int i = 0; i < kGroup; ++i) {
          if (x + i < axes[2].taps) visit(along(2, x + i, line), Access::unpack(loaded[i]));
        }
      }
    }
  }
}

/// The taps that an average divides by. `origin(d)` is where its window starts in the padded image.
template <class Acc, class Origin>
CK_TILE_DEVICE Acc counted_taps(const WindowSettings& settings, Origin origin) {
  Acc product = 1;
  CK_TILE_UNROLL
  for (int d = 0; d < WindowSettings::kRank; ++d) {
    const WindowSettings::Axis& axis = settings.axes[d];
    const int pad = settings.counted_pads[d];
    const int first = origin(d) - axis.left_pad;
    int count = 0;
    CK_TILE_ROLLED
    for (int tap = 0; tap < axis.taps; ++tap) {
      const int place = first + tap * axis.dilation;
      if (place >= -pad && place - axis.image_length < pad) ++count;
    }
    product *= count;
  }
  return product == 0 ? 1 : product;
}

/// A product with the inverse could miss a whole number or a tie, which an integer would show.
template <class Piece>
CK_TILE_DEVICE void store_average(const Piece& piece, const typename Piece::Values& sums,
                                  typename Piece::Acc divisor) {
  using Acc = typename Piece::Acc;
  const Acc inverse = arch::reciprocal(divisor);
  piece.store(
      WindowSettings::result,
      zip([&](Acc sum) { return Piece::Access::kTyped ? sum * inverse : sum / divisor; }, sums));
}

struct Pool {
  static constexpr int kInputs = 0;

  template <class Piece>
  CK_TILE_DEVICE static void apply(const Piece& piece) {
    using Slot = WindowSettings::Slot;
    using Acc = typename Piece::Acc;
    using Values = typename Piece::Values;
    const WindowSettings& settings = piece.args.settings.window;
    if (settings.averages) {
      Values sums{};
      for_each_tap<false>(piece, [&](const Tap& /*tap*/, const Values& x) { sums = sums + x; });
      const auto origin = [&](int d) -> int {
        return piece.coordinate(Slot::place_coordinates + d);
      };
      return store_average(
          piece, sums,
          settings.counts_taps ? counted_taps<Acc>(settings, origin) : settings.divisor.as<Acc>());
    }

    Values best = repeat<Piece::kSize>(-kInfinity<Acc>);
    if (piece.has(Slot::indices)) {
      auto winners = repeat<Piece::kSize>(-1);
      for_each_tap<false>(piece, [&](const Tap& tap, const Values& x) {
        if (!tap.exists) return;
        const bool is_first = winners[0] < 0;
        CK_TILE_UNROLL
        for (int i = 0; i < Piece::kSize; ++i) {
          // NOLINTNEXTLINE(misc-redundant-expression): NaN differs from itself.
          if (is_first || (!(x[i] <= best[i]) && best[i] == best[i])) {
            best[i] = x[i];
            winners[i] = static_cast<int>(tap.index);
          }
        }
      });
      const auto in_buffer = [](int winner, auto image) {
        return winner < 0 ? winner : winner + static_cast<int>(image);
      };
      piece.store_as(Slot::indices,
                     zip(in_buffer, winners, piece.coordinates(Slot::offset_coordinate)));
    } else {
      for_each_tap<false>(piece, [&](const Tap& tap, const Values& x) {
        if (tap.exists) best = zip([](Acc a, Acc b) { return arch::max_or_nan(a, b); }, best, x);
      });
    }
    piece.store(Slot::result, best);
  }
};

struct Im2col {
  static constexpr int kInputs = 0;

  template <class Piece>
  CK_TILE_DEVICE static void apply(const Piece& piece) {
    for_each_tap<false>(piece, [&](const Tap& tap, const typename Piece::Values& x) {
      piece.store(WindowSettings::result, x, tap.column);
    });
  }
};

/// Each element of an image sums what the windows over it hold for it: col2im, and the backward
/// pass of both pools. Nothing is scattered, so the order is fixed and nothing needs zeroing.
template <bool Pools>
struct GatherWindows {
  static constexpr int kInputs = 0;

  template <class Piece>
  CK_TILE_DEVICE static void apply(const Piece& piece) {
    using Slot = WindowSettings::Slot;
    using Values = typename Piece::Values;
    using Acc = typename Piece::Acc;
    const WindowSettings& settings = piece.args.settings.window;
    Values sums{};
    for_each_tap<true>(piece, [&](const Tap& tap, Values terms) {
      if (!tap.exists) return;
      if (Pools && piece.has(Slot::indices)) {
        terms = zip([](auto term, int winner, auto own) { return winner == own ? term : 0; }, terms,
                    piece.template load_as<int>(Slot::indices, tap.index),
                    piece.coordinates(Slot::offset_coordinate));
      }
      if (Pools && settings.counts_taps) {
        const auto origin = [&](int d) {
          return tap.place[d] * static_cast<int>(settings.axes[d].stride.value);
        };
        terms = terms * Array<Acc, 1>{arch::reciprocal(counted_taps<Acc>(settings, origin))};
      }
      sums = sums + terms;
    });
    if (Pools && settings.averages && !settings.counts_taps)
      return store_average(piece, sums, settings.divisor.as<Acc>());
    piece.store(Slot::result, sums);
  }
};

}  // namespace ck_tile
