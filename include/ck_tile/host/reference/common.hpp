// What the references share. Each throws `std::invalid_argument` for shapes that do not match.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "ck_tile/host/host_tensor.hpp"

namespace ck_tile {

struct identity {
  template <class T>
  constexpr T operator()(T value) const {
    return value;
  }
};

/// The element type of an output that is not wanted.
struct null_type {};

namespace detail {

using Lengths = std::vector<std::size_t>;

inline void require(bool holds, const char* function, const char* shapes) {
  if (!holds) throw std::invalid_argument(std::string(function) + ": the shapes are not " + shapes);
}

/// Calls `function(i)` for each i below `count`, on all cores if there is enough `work` in all.
template <class Function>
void in_parallel(std::size_t count, std::size_t work, Function function) {
  make_ParallelTensorFunctor(function,
                             count)(work < 1 << 16 ? 1 : std::thread::hardware_concurrency());
}

/// Calls `function(index)` for each index below `lengths`, in parallel.
template <class Function>
void for_each_index(const Lengths& lengths, Function function) {
  constexpr std::size_t kRun = 4096;
  const HostTensorDescriptor packed(lengths);
  const std::size_t count = packed.get_element_size();
  in_parallel(ceil_div(count, kRun), count, [&](std::size_t run) {
    Lengths index(lengths.size());
    for (std::size_t d = 0; d < index.size(); ++d)
      index[d] = run * kRun / packed.get_strides()[d] % lengths[d];
    for (std::size_t left = min(kRun, count - run * kRun); left > 0; --left) {
      function(std::as_const(index));
      for (std::size_t d = index.size(); d > 0 && ++index[d - 1] == lengths[d - 1]; --d)
        index[d - 1] = 0;
    }
  });
}

/// The lengths of `tensor`, but `length` along `dim`, which counts from the end if negative and is
/// made positive.
template <class T>
Lengths lengths_with(const HostTensor<T>& tensor, index_t& dim, std::size_t length) {
  Lengths lengths = tensor.get_lengths();
  if (dim < 0) dim += static_cast<index_t>(lengths.size());
  if (dim < 0 || dim >= static_cast<index_t>(lengths.size()))
    throw std::invalid_argument("no such dimension");
  lengths[dim] = length;
  return lengths;
}

/// The elements along one dimension, from an index on.
template <class Tensor>
auto line_of(Tensor& tensor, const Lengths& index, std::size_t dim) {
  return [first = tensor.data() + tensor.mDesc.GetOffsetFromMultiIndex(index),
          stride = tensor.get_strides()[dim]](std::size_t i) -> auto& { return first[i * stride]; };
}

/// Calls `function(index)` for the first index of each line along `dim`, in parallel.
template <class T, class Function>
void for_each_line(const HostTensor<T>& tensor, index_t dim, Function function) {
  const Lengths lengths = lengths_with(tensor, dim, 1);
  const HostTensorDescriptor packed(lengths);
  in_parallel(packed.get_element_size(), tensor.get_element_size(), [&](std::size_t line) {
    Lengths index(lengths.size());
    for (std::size_t d = 0; d < index.size(); ++d)
      index[d] = line / packed.get_strides()[d] % lengths[d];
    function(index);
  });
}

/// Of a [N] vector that serves every row, or of an [M, N] matrix.
template <class T>
const T& per_column(const HostTensor<T>& tensor, std::size_t row, std::size_t column) {
  return tensor.get_num_of_dimension() == 1 ? tensor(column) : tensor(row, column);
}

template <class T>
bool is_per_column(const HostTensor<T>& tensor, const Lengths& matrix) {
  return matrix.size() == 2 &&
         (tensor.get_lengths() == matrix || tensor.get_lengths() == Lengths{matrix[1]});
}

template <class T>
bool is_per_row(const HostTensor<T>& tensor, const Lengths& matrix) {
  return matrix.size() == 2 &&
         (std::is_same_v<T, null_type> || tensor.get_lengths() == Lengths{matrix[0]});
}

template <class T, class Value>
void set_unless_null(HostTensor<T>& tensor, std::size_t row, Value value) {
  if constexpr (!std::is_same_v<T, null_type>) tensor(row) = type_convert<T>(value);
}

}  // namespace detail
}  // namespace ck_tile
