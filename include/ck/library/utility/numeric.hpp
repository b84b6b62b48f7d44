#pragma once

#include <iterator>
#include <numeric>

namespace ck {

/// Folds `count` elements from the left, in `T`.
template <class T, class Iterator, class Count, class Operation>
T accumulate_n(Iterator first, Count count, T initial, Operation operation) {
  return std::accumulate(first, std::next(first, count), initial, operation);
}

}  // namespace ck
