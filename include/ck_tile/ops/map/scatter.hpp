// A scatter that adds without atomic additions, whose order would change its bits.
#pragma once

#include "ck_tile/ops/sweep/access.hpp"

namespace ck_tile {

struct ScatterAdd {
  static constexpr int kInputs = 0;
  using Slot = ScatterSettings::Slot;
  using Stage = ScatterSettings::Stage;
  using Access = Strided<double>;
  static constexpr int kEndOfList = -1;

  template <class Piece>
  CK_TILE_DEVICE static void apply(const Piece& piece) {
    const ScatterSettings& settings = piece.args.settings.scatter;
    const auto places = piece.coordinates(Slot::place_coordinate);
    if (settings.stage == Stage::zero || settings.stage == Stage::sum_lists) {
      const auto sum = [&](int i) {
        return settings.stage == Stage::zero || i >= piece.count ? 0
                                                                 : sum_list(piece.args, places[i]);
      };
      return piece.store(Slot::y, generate<Piece::kSize>(sum));
    }
    if (settings.stage == Stage::clear_lists) {
      CK_TILE_UNROLL
      for (int i = 0; i < Piece::kSize; ++i) {
        if (i < piece.count) settings.heads[places[i]] = kEndOfList;
      }
      return;
    }

    const auto targets = piece.template load_as<int>(Slot::indices);
    const View& y = piece.args.views[Slot::y];
    CK_TILE_UNROLL
    for (int i = 0; i < Piece::kSize; ++i) {
      if (i >= piece.count || targets[i] < 0 || targets[i] >= settings.y_length) continue;
      if (settings.stage == Stage::link) {
        settings.links[places[i]] =
            arch::atomic_exchange(&settings.heads[targets[i]], static_cast<int>(places[i]));
      } else {
        const View& x = piece.args.views[Slot::x];
        Access::store(y, y.data + targets[i] * settings.other_stride, 1,
                      Access::load<1>(x, piece.address(Slot::x) + i * x.step, 1));
      }
    }
  }

 private:
  /// The list's order varies. So the terms are first rounded to a grid, far finer than the largest
  /// of them, on which all their sums are exact.
  CK_TILE_DEVICE static double sum_list(const SweepArgs& args, int64_t place) {
    const ScatterSettings& settings = args.settings.scatter;
    const View& x = args.views[Slot::x];
    const auto for_each_term = [&](auto take) {
      for (int i = settings.heads[place]; i != kEndOfList; i = settings.links[i]) {
        take(Access::load<1>(x, x.data + i * settings.other_stride, 1)[0]);
      }
    };
    double largest = 0;
    double sum = 0;
    int count = 0;
    for_each_term([&](double term) {
      largest = arch::max_or_nan(largest, arch::abs(term));
      sum += term;
      ++count;
    });
    constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
    const auto anchor = bit_cast<double>(bit_cast<uint64_t>(largest * count * 8) & kExponent);
    if (count <= 2 || anchor == kInfinity<double>) return sum;
    sum = 0;
    for_each_term([&](double term) { sum += (term + anchor) - anchor; });
    return sum;
  }
};

}  // namespace ck_tile
