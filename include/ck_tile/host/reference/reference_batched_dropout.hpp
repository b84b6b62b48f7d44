#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// In place: an element is scaled if its random byte is at most `largest_kept`, and else becomes 0.
template <class T, class Random>
void reference_batched_dropout(HostTensor<T>& x, const HostTensor<Random>& random,
                               uint8_t largest_kept, double scale) {
  using Compute = std::conditional_t<std::is_same_v<T, double>, double, float>;
  detail::require(x.get_lengths() == random.get_lengths(), __func__, "equal");
  detail::for_each_index(x.get_lengths(), [&](const detail::Lengths& index) {
    const bool is_kept = static_cast<uint8_t>(static_cast<int>(random(index))) <= largest_kept;
    x(index) = type_convert<T>(
        is_kept ? type_convert<Compute>(x(index)) * static_cast<Compute>(scale) : 0);
  });
}

}  // namespace ck_tile
