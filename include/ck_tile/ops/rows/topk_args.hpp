#pragma once

#include "ck_tile/ops/sweep/args.hpp"

namespace ck_tile {

/// The space has a piece for each row, and a view's step leads along the row.
struct TopkArgs : SweepArgs {
  enum Slot { x, values, indices };

  /// The lanes that hold a row in their registers, and the most results that they find.
  static constexpr int kLanes = 32;
  /// The most results of one launch of the kernel that sorts.
  static constexpr int kRound = 1024;

  int length;
  /// This launch finds the results from `done` to `done + k`.
  int done;
  int k;
  bool largest;
  bool softmax;
};

}  // namespace ck_tile
