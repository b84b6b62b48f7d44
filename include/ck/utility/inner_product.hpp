#pragma once

#include "ck/utility/data_type.hpp"

namespace ck {
namespace detail {

template <class Sum, class T>
CK_TILE_DEVICE void add_products(const T& a, const T& b, Sum& sum) {
#if defined(__HIP_DEVICE_COMPILE__)
  // The compiler would not see the hardware's conversion in that of `half_t`.
  if constexpr (is_same_v<T, half_t>) {
    sum += static_cast<Sum>(ck_tile::bit_cast<_Float16>(a)) *
           static_cast<Sum>(ck_tile::bit_cast<_Float16>(b));
    return;
  }
#endif
  sum += type_convert<Sum>(a) * type_convert<Sum>(b);
}

template <class Sum, class T, index_t N>
CK_TILE_DEVICE void add_products(const Vector<T, N>& a, const Vector<T, N>& b, Sum& sum) {
  CK_TILE_UNROLL
  for (index_t i = 0; i < N; ++i) add_products(a[i], b[i], sum);
}

}  // namespace detail

/// Adds the dot product of two scalars or vectors to `sum`. A client may specialize it.
template <class A, class B, class Sum>
CK_TILE_DEVICE void inner_product(const A& a, const B& b, Sum& sum) {
  detail::add_products(a, b, sum);
}

}  // namespace ck
