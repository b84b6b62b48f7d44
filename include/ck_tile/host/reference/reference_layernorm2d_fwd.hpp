#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// y = (x - mean) * inv_std * gamma + beta for the rows of [M, N]. gamma and beta are [N] or
/// [M, N]; mean and inv_std are [M], or of `null_type`.
template <class X, class Gamma, class Beta, class Compute, class Y, class Mean, class InvStd>
void reference_layernorm2d_fwd(const HostTensor<X>& x, const HostTensor<Gamma>& gamma,
                               const HostTensor<Beta>& beta, HostTensor<Y>& y,
                               HostTensor<Mean>& mean, HostTensor<InvStd>& inv_std,
                               Compute epsilon) {
  const detail::Lengths& lengths = x.get_lengths();
  detail::require(y.get_lengths() == lengths && detail::is_per_column(gamma, lengths) &&
                      detail::is_per_column(beta, lengths) && detail::is_per_row(mean, lengths) &&
                      detail::is_per_row(inv_std, lengths),
                  __func__, "[M, N], [N], [N], [M, N], [M] and [M]");
  const std::size_t length = lengths[1];
  const auto count = static_cast<Compute>(max<std::size_t>(length, 1));
  detail::in_parallel(lengths[0], x.get_element_size(), [&](std::size_t m) {
    const auto at = [&](std::size_t n) { return type_convert<Compute>(x(m, n)); };
    Compute sum = 0;
    for (std::size_t n = 0; n < length; ++n) sum += at(n);
    const Compute centre = sum / count;
    Compute squares = 0;
    for (std::size_t n = 0; n < length; ++n) squares += (at(n) - centre) * (at(n) - centre);
    const Compute factor = 1 / std::sqrt(squares / count + epsilon);
    detail::set_unless_null(mean, m, centre);
    detail::set_unless_null(inv_std, m, factor);
    for (std::size_t n = 0; n < length; ++n) {
      y(m, n) = type_convert<Y>((at(n) - centre) * factor *
                                    type_convert<Compute>(detail::per_column(gamma, m, n)) +
                                type_convert<Compute>(detail::per_column(beta, m, n)));
    }
  });
}

}  // namespace ck_tile
