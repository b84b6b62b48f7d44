#pragma once

#include <algorithm>

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

namespace detail {

inline Lengths permuted(const Lengths& values, const std::vector<index_t>& dims) {
  Lengths result;
  for (const index_t dim : dims) {
    if (static_cast<std::size_t>(dim) < values.size() &&
        std::count(dims.begin(), dims.end(), dim) == 1) {
      result.push_back(values[dim]);
    }
  }
  if (result.size() != values.size() || dims.size() != values.size()) {
    throw std::invalid_argument("reference_permute: dims must name each dimension once");
  }
  return result;
}

}  // namespace detail

/// Dimension i of y is dimension `dims[i]` of x.
template <class T>
void reference_permute(const HostTensor<T>& x, HostTensor<T>& y, const std::vector<index_t>& dims) {
  const HostTensorDescriptor source(detail::permuted(x.get_lengths(), dims),
                                    detail::permuted(x.get_strides(), dims));
  detail::require(y.get_lengths() == source.get_lengths(), __func__, "those that dims gives");
  detail::for_each_index(y.get_lengths(), [&](const detail::Lengths& index) {
    y(index) = x.mData[source.GetOffsetFromMultiIndex(index)];
  });
}

/// Returns a packed tensor.
template <class T>
HostTensor<T> reference_permute(const HostTensor<T>& x, const std::vector<index_t>& dims) {
  HostTensor<T> y(detail::permuted(x.get_lengths(), dims));
  reference_permute(x, y, dims);
  return y;
}

}  // namespace ck_tile
