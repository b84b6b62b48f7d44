#pragma once

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

namespace detail {

/// Writes the softmax of `x(i)` for i below `length` through `store`, and returns the log-sum-exp.
template <class Compute, class Load, class Store>
Compute softmax_of_line(std::size_t length, Load x, Store store) {
  Compute largest = std::numeric_limits<Compute>::lowest();
  for (std::size_t i = 0; i < length; ++i) largest = max(largest, type_convert<Compute>(x(i)));
  Compute sum = 0;
  for (std::size_t i = 0; i < length; ++i) sum += std::exp(type_convert<Compute>(x(i)) - largest);
  for (std::size_t i = 0; i < length; ++i) {
    store(i, sum == 0 ? 0 : std::exp(type_convert<Compute>(x(i)) - largest) / sum);
  }
  return largest + std::log(sum);
}

}  // namespace detail

/// Along `dim`. A line that is all -infinity gives zeros.
template <class Input, class Compute, class Output = Compute>
void reference_softmax(const HostTensor<Input>& x, HostTensor<Output>& y, index_t dim = -1) {
  detail::require(y.get_lengths() == x.get_lengths(), __func__, "equal");
  detail::lengths_with(x, dim, 1);
  detail::for_each_line(x, dim, [&](const detail::Lengths& index) {
    const auto out = detail::line_of(y, index, dim);
    detail::softmax_of_line<Compute>(
        x.get_lengths()[dim], detail::line_of(x, index, dim),
        [&](std::size_t i, Compute p) { out(i) = type_convert<Output>(p); });
  });
}

/// Returns a packed tensor.
template <class Input, class Compute, class Output = Compute>
HostTensor<Output> reference_softmax(const HostTensor<Input>& x, index_t dim = -1) {
  HostTensor<Output> y(x.get_lengths());
  reference_softmax<Input, Compute, Output>(x, y, dim);
  return y;
}

}  // namespace ck_tile
