// Compile-time values and type traits under CK's names.
#pragma once

#include <type_traits>

#include "ck/ck.hpp"
#include "ck_tile/core/basics.hpp"

namespace ck {

using std::conditional_t;
using std::enable_if_t;
using std::integral_constant;
using std::is_same;
using std::is_same_v;
using std::remove_cv_t;
using std::remove_pointer_t;
using std::remove_reference_t;

template <class T>
using remove_cvref_t = std::remove_cv_t<std::remove_reference_t<T>>;

template <index_t N>
using Number = integral_constant<index_t, N>;

template <index_t... Values>
struct Sequence {
  static constexpr index_t Size() { return sizeof...(Values); }

  CK_TILE_HOST_DEVICE static constexpr index_t At(index_t position) {
    const index_t values[]{Values..., 0};
    return values[position];
  }
};

}  // namespace ck
