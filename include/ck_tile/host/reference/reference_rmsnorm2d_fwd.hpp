#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// y = x * inv_rms * gamma for the rows of [M, N]. gamma is [N] or [M, N]; inv_rms is [M], or of
/// `null_type`. With `t5`, x * inv_rms is first rounded to `X`.
template <class X, class Gamma, class Compute, class Y, class InvRms>
void reference_rmsnorm2d_fwd(const HostTensor<X>& x, const HostTensor<Gamma>& gamma,
                             HostTensor<Y>& y, HostTensor<InvRms>& inv_rms, Compute epsilon,
                             bool t5 = false) {
  const detail::Lengths& lengths = x.get_lengths();
  detail::require(y.get_lengths() == lengths && detail::is_per_column(gamma, lengths) &&
                      detail::is_per_row(inv_rms, lengths),
                  __func__, "[M, N], [N], [M, N] and [M]");
  const std::size_t length = lengths[1];
  detail::in_parallel(lengths[0], x.get_element_size(), [&](std::size_t m) {
    const auto at = [&](std::size_t n) { return type_convert<Compute>(x(m, n)); };
    Compute squares = 0;
    for (std::size_t n = 0; n < length; ++n) squares += at(n) * at(n);
    const Compute factor =
        1 / std::sqrt(squares / static_cast<Compute>(max<std::size_t>(length, 1)) + epsilon);
    detail::set_unless_null(inv_rms, m, factor);
    for (std::size_t n = 0; n < length; ++n) {
      const Compute normalized =
          t5 ? type_convert<Compute>(type_convert<X>(at(n) * factor)) : at(n) * factor;
      y(m, n) =
          type_convert<Y>(normalized * type_convert<Compute>(detail::per_column(gamma, m, n)));
    }
  });
}

}  // namespace ck_tile
