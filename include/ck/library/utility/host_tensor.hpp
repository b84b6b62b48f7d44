#pragma once

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ck/utility/data_type.hpp"
#include "ck/utility/functional2.hpp"
#include "ck/utility/ignore.hpp"
#include "ck/utility/math.hpp"
#include "ck/utility/math_v2.hpp"
#include "ck_tile/host/host_tensor.hpp"

using ck_tile::HostTensorDescriptor;
using ck_tile::make_ParallelTensorFunctor;

/// Prints the elements as values of `T`, with `separator` between them.
template <class T, class Range>
std::ostream& LogRangeAsType(std::ostream& out, const Range& range, const std::string& separator) {
  const char* before = "";
  for (const auto& value : range)
    out << std::exchange(before, separator.c_str()) << ck::type_convert<T>(value);
  return out;
}

template <class Range>
std::ostream& LogRange(std::ostream& out, const Range& range, const std::string& separator) {
  return LogRangeAsType<ck_tile::ranges::range_value_t<const Range>>(out, range, separator);
}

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

/// With two values to a `T`, lengths, strides and indices count values, and sizes count objects.
template <class T>
struct Tensor : ck_tile::HostTensor<T> {
  using ck_tile::HostTensor<T>::HostTensor;

  const std::vector<std::size_t>& GetLengths() const { return this->get_lengths(); }
  const std::vector<std::size_t>& GetStrides() const { return this->get_strides(); }
  std::size_t GetNumOfDimension() const { return this->get_num_of_dimension(); }
  std::size_t GetElementSize() const { return this->get_element_size(); }
  std::size_t GetElementSpaceSize() const {
    return ck_tile::ceil_div(this->get_element_space_size(), ck::packed_size_v<T>);
  }
  std::size_t GetElementSpaceSizeInBytes() const { return sizeof(T) * GetElementSpaceSize(); }

  template <class... Indices>
  T& operator()(const Indices&... indices) {
    return this->mData[this->mDesc.GetOffsetFromMultiIndex(indices...) / ck::packed_size_v<T>];
  }
  template <class... Indices>
  const T& operator()(const Indices&... indices) const {
    return this->mData[this->mDesc.GetOffsetFromMultiIndex(indices...) / ck::packed_size_v<T>];
  }

  /// The base's would pass a tensor that indexes objects.
  template <class Visit>
  void ForEach(Visit&& visit) {
    ck_tile::HostTensor<T>::ForEach([&](auto& /*base*/, const auto& at) { visit(*this, at); });
  }
  template <class Visit>
  void ForEach(Visit&& visit) const {
    ck_tile::HostTensor<T>::ForEach([&](auto& /*base*/, const auto& at) { visit(*this, at); });
  }

  template <class To>
  Tensor<To> CopyAsType() const {
    Tensor<To> copy(this->mDesc);
    std::transform(this->begin(), this->end(), copy.begin(), ck::type_convert<To, T>);
    return copy;
  }

  /// Sets each element to `generator(its indices...)`. It uses one thread, so that random values
  /// repeat.
  template <class Generator>
  void GenerateTensorValue(Generator generator, std::size_t /*threads*/ = 1) {
    this->ForEach([&](auto& self, const auto& index) {
      self(index) = ck::detail::generate_at<T>(generator, index);
    });
  }
};
