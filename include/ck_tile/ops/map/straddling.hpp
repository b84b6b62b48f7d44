// Vectors that run on from one row of a packed tensor into the next, as through the channels of an
// image with an odd count of pixels. Each operand has one value for a row.
#pragma once

#include "ck_tile/ops/sweep/access.hpp"

namespace ck_tile {

/// The space counts elements, and a row is at least a piece long.
template <class T>
struct Straddling : Packed<T> {};

template <class T, int Rank>
struct Site<Straddling<T>, Rank> : Site<Packed<T>, Space::kStraddlingRank> {
  using Element = Site<Packed<T>, Space::kStraddlingRank>;
  using Element::kSize;

  Element last;
  /// The elements that lie in the first one's row.
  int in_first_row;

  CK_TILE_DEVICE static Site of(const SweepArgs& args, int piece) {
    const Element first = Element::of(args, piece * kSize);
    return {first, Element::of(args, piece * kSize + kSize - 1),
            static_cast<int>(args.space.lengths[0].value) - first.at[0]};
  }

  CK_TILE_DEVICE typename Element::Values load(int slot) const {
    const float of_first = Element::template load<1>(slot)[0];
    const float of_last = last.template load<1>(slot)[0];
    return generate<kSize>([&](int i) { return i < in_first_row ? of_first : of_last; });
  }
};

}  // namespace ck_tile
