#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// q = x / scale[m] in f32, or in f64 if `Q` is. For i8 it saturates and truncates, and NaN gives
/// 0.
template <class X, class Scale, class Q>
void reference_rowwise_quantization2d(const HostTensor<X>& x, const HostTensor<Scale>& scale,
                                      HostTensor<Q>& q) {
  using Compute = std::conditional_t<std::is_same_v<Q, double>, double, float>;
  detail::require(q.get_lengths() == x.get_lengths() && detail::is_per_row(scale, x.get_lengths()),
                  __func__, "[M, N], [M] and [M, N]");
  detail::for_each_index(x.get_lengths(), [&](const detail::Lengths& index) {
    Compute value = type_convert<Compute>(x(index)) / type_convert<Compute>(scale(index[0]));
    if constexpr (std::is_same_v<Q, int8_t>)
      value = std::isnan(value) ? 0 : max(min(value, 127.0F), -128.0F);
    q(index) = type_convert<Q>(value);
  });
}

}  // namespace ck_tile
