#pragma once

#include <cstddef>
#include <iostream>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "ck/utility/data_type.hpp"
#include "ck_tile/host/host_tensor.hpp"

using ck_tile::HostTensorDescriptor;

namespace ck::detail {

inline constexpr std::size_t kMostGeneratorIndices = 12;

/// Calls `generator` with the entries of `index` as its arguments.
template <class T, class Generator, class... Taken>
T generate_at(Generator& generator, const std::vector<std::size_t>& index, Taken... taken) {
  if constexpr (std::is_invocable_v<Generator&, Taken...>) {
    if (sizeof...(Taken) == index.size()) return generator(taken...);
  }
  if constexpr (sizeof...(Taken) < kMostGeneratorIndices) {
    if (sizeof...(Taken) < index.size()) {
      return generate_at<T>(generator, index, taken..., index[sizeof...(Taken)]);
    }
  }
  throw std::invalid_argument("the generator must take one index for each dimension, at most 12");
}

}  // namespace ck::detail

template <class T>
struct Tensor : ck_tile::HostTensor<T> {
  using ck_tile::HostTensor<T>::HostTensor;

  /// Sets each element to `generator(its indices...)`.
  template <class Generator>
  void GenerateTensorValue(Generator generator) {
    this->ForEach([&](auto& self, const auto& index) {
      self(index) = ck::detail::generate_at<T>(generator, index);
    });
  }
};
