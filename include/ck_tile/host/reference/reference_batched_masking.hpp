#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// Writes -infinity to [..., M, N] where `mask.IsOutOfBound(m, n)`.
template <class T, class Mask>
void reference_batched_masking(HostTensor<T>& x, const Mask& mask) {
  detail::require(x.get_num_of_dimension() >= 2, __func__, "[..., M, N]");
  detail::for_each_index(x.get_lengths(), [&](const detail::Lengths& index) {
    if (mask.IsOutOfBound(static_cast<index_t>(index.end()[-2]),
                          static_cast<index_t>(index.back()))) {
      x(index) = type_convert<T>(-std::numeric_limits<float>::infinity());
    }
  });
}

}  // namespace ck_tile
