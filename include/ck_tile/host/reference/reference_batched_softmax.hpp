#pragma once

#include <functional>
#include <optional>

#include "ck_tile/host/reference/reference_softmax.hpp"

namespace ck_tile {

/// B = op(softmax(A)) along the last of [batch, M, N], and the log-sum-exp as [batch, M].
template <class A, class Compute, class B, class Op = identity>
void reference_batched_softmax(
    const HostTensor<A>& a, HostTensor<B>& b, const Op& op = {},
    std::optional<std::reference_wrapper<HostTensor<Compute>>> lse = {}) {
  const detail::Lengths& lengths = a.get_lengths();
  detail::require(lengths.size() == 3 && b.get_lengths() == lengths &&
                      (!lse || lse->get().get_lengths() == detail::Lengths{lengths[0], lengths[1]}),
                  __func__, "[batch, M, N] twice, and [batch, M]");
  detail::for_each_line(a, 2, [&](const detail::Lengths& index) {
    const auto out = detail::line_of(b, index, 2);
    const auto logarithm = detail::softmax_of_line<Compute>(
        lengths[2], detail::line_of(a, index, 2),
        [&](std::size_t i, Compute p) { out(i) = type_convert<B>(op(p)); });
    if (lse) lse->get()(index[0], index[1]) = logarithm;
  });
}

}  // namespace ck_tile
