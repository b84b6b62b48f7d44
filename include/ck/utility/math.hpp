// Arithmetic on sizes, for the host and the device.
#pragma once

#include "ck/ck.hpp"
#include "ck_tile/core/basics.hpp"

namespace ck::math {

template <class X, class Y>
CK_TILE_HOST_DEVICE constexpr auto integer_divide_ceil(X x, Y y) {
  return (x + y - 1) / y;
}

/// The least multiple of `y` that is at least `x`.
template <class X, class Y>
CK_TILE_HOST_DEVICE constexpr auto integer_least_multiple(X x, Y y) {
  return integer_divide_ceil(x, y) * y;
}

template <class T, class... Rest>
CK_TILE_HOST_DEVICE constexpr auto max(T first, Rest... rest) {
  auto most = static_cast<decltype((first + ... + rest))>(first);
  ((most = most < rest ? rest : most), ...);
  return most;
}

template <class T, class... Rest>
CK_TILE_HOST_DEVICE constexpr auto min(T first, Rest... rest) {
  auto least = static_cast<decltype((first + ... + rest))>(first);
  ((least = rest < least ? rest : least), ...);
  return least;
}

}  // namespace ck::math
