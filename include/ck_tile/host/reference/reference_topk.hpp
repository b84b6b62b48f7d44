#pragma once

#include <algorithm>
#include <numeric>
#include <tuple>

#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// Equal values keep their order, and NaN counts as the largest. The results are always sorted.
template <class T, class Index = index_t>
void reference_topk(const HostTensor<T>& x, HostTensor<T>& values, HostTensor<Index>& indices,
                    index_t k, index_t dim = -1, bool largest = true, bool /*sorted*/ = true) {
  const detail::Lengths results = detail::lengths_with(x, dim, k);
  const std::size_t length = x.get_lengths()[dim];
  detail::require(
      results[dim] <= length && values.get_lengths() == results && indices.get_lengths() == results,
      __func__, "those of x with a k no longer than its lines");
  detail::for_each_line(x, dim, [&](const detail::Lengths& index) {
    const auto line = detail::line_of(x, index, dim);
    const auto rank = [&](std::size_t i) {
      const auto value = type_convert<double>(line(i));
      return std::pair(std::isnan(value), std::isnan(value) ? 0 : value);
    };
    std::vector<std::size_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + k, order.end(),
                      [&](std::size_t a, std::size_t b) {
                        return rank(a) == rank(b) ? a < b : (rank(a) > rank(b)) == largest;
                      });
    for (index_t place = 0; place < k; ++place) {
      detail::line_of(values, index, dim)(place) = line(order[place]);
      detail::line_of(indices, index, dim)(place) = static_cast<Index>(order[place]);
    }
  });
}

/// Returns the values and the indices.
template <class T, class Index = index_t>
auto reference_topk(const HostTensor<T>& x, index_t k, index_t dim = -1, bool largest = true,
                    bool sorted = true) {
  detail::require(k >= 0, __func__, "those of x with a k that is not negative");
  HostTensor<T> values(detail::lengths_with(x, dim, k));
  HostTensor<Index> indices(values.mDesc);
  reference_topk<T, Index>(x, values, indices, k, dim, largest, sorted);
  return std::make_tuple(std::move(values), std::move(indices));
}

}  // namespace ck_tile
