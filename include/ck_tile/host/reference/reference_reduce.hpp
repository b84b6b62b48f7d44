#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// Each has a starting value, and folds in an element as `op(so_far, x)`.
namespace ReduceOp {

struct Add {
  template <class T>
  static constexpr T GetIdentityValue() {
    return 0;
  }
  template <class T>
  constexpr T operator()(T so_far, T x) const {
    return so_far + x;
  }
};

struct SquareAdd : Add {
  template <class T>
  constexpr T operator()(T so_far, T x) const {
    return so_far + x * x;
  }
};

/// NaN wins.
struct Max {
  template <class T>
  static constexpr T GetIdentityValue() {
    return std::numeric_limits<T>::has_infinity ? -std::numeric_limits<T>::infinity()
                                                : std::numeric_limits<T>::lowest();
  }
  template <class T>
  constexpr T operator()(T so_far, T x) const {
    return x > so_far || std::isnan(x) ? x : so_far;
  }
};

struct AbsMax : Add {
  template <class T>
  constexpr T operator()(T so_far, T x) const {
    return Max{}(so_far, std::abs(x));
  }
};

}  // namespace ReduceOp

/// From [M, N] to [M].
template <class X, class Compute, class Y, class Op = ReduceOp::Add>
void reference_reduce(const HostTensor<X>& x, HostTensor<Y>& y, Op op = {}) {
  detail::require(detail::is_per_row(y, x.get_lengths()), __func__, "[M, N] and [M]");
  detail::in_parallel(x.get_lengths()[0], x.get_element_size(), [&](std::size_t m) {
    auto result = op.template GetIdentityValue<Compute>();
    for (std::size_t n = 0; n < x.get_lengths()[1]; ++n)
      result = op(result, type_convert<Compute>(x(m, n)));
    y(m) = type_convert<Y>(result);
  });
}

}  // namespace ck_tile
