#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <iomanip>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "ck/library/utility/algorithm.hpp"
#include "ck/library/utility/host_tensor_generator.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
#include "ck/utility/data_type.hpp"
#include "ck/utility/functional2.hpp"
#include "ck/utility/ignore.hpp"
#include "ck/utility/math.hpp"
#include "ck/utility/math_v2.hpp"
#include "ck_tile/host/host_tensor.hpp"

using ck_tile::HostTensorDescriptor;
using ck_tile::make_ParallelTensorFunctor;

struct joinable_thread : std::thread {
  using std::thread::thread;
  joinable_thread(joinable_thread&&) = default;
  joinable_thread& operator=(joinable_thread&&) = default;
  ~joinable_thread() {
    if (joinable()) join();
  }
};

namespace ck::detail {

/// Value 0 or 1 of a byte, in the order along K.
inline float value_of(pk_i4_t pair, std::size_t position) {
  return static_cast<float>((pair.data >> (position == 0 ? 4 : 0) & 15) - 8);
}
inline float value_of(f4x2_pk_t pair, std::size_t position) {
  return float2_t(pair)[static_cast<index_t>(position)];
}

}  // namespace ck::detail

/// Prints the elements as values of `T`, with `separator` between them.
template <class T, class Range>
std::ostream& LogRangeAsType(std::ostream& out, const Range& range, const std::string& separator) {
  const char* before = "";
  const auto print = [&](auto value) {
    out << std::exchange(before, separator.c_str()) << ck::type_convert<T>(value);
  };
  for (const auto& element : range) {
    if constexpr (ck::packed_size_v<decltype(element)> == 1) {
      print(element);
    } else {
      for (const std::size_t position : {0, 1}) print(ck::detail::value_of(element, position));
    }
  }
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

  /// The strides decide, and the layout's tag is ignored.
  template <class Layout, class = decltype(Layout::name)>
  Tensor(ck_tile::detail::HostSizes lengths, ck_tile::detail::HostSizes strides,
         const Layout& /*tag*/)
      : ck_tile::HostTensor<T>(std::move(lengths), std::move(strides)) {}

  template <class From>
  explicit Tensor(const Tensor<From>& other) : Tensor(other.template CopyAsType<T>()) {}

  const std::vector<std::size_t>& GetLengths() const { return this->get_lengths(); }
  const std::vector<std::size_t>& GetStrides() const { return this->get_strides(); }
  std::size_t GetNumOfDimension() const { return this->get_num_of_dimension(); }
  std::size_t GetElementSize() const { return this->get_element_size(); }
  std::size_t GetElementSpaceSize() const {
    return ck_tile::ceil_div(this->get_element_space_size(), ck::packed_size_v<T>);
  }
  std::size_t GetElementSpaceSizeInBytes() const { return sizeof(T) * GetElementSpaceSize(); }

  template <class... Indices>
  std::size_t GetOffsetFromMultiIndex(const Indices&... indices) const {
    return this->mDesc.GetOffsetFromMultiIndex(indices...) / ck::packed_size_v<T>;
  }
  template <class... Indices>
  T& operator()(const Indices&... indices) {
    return this->mData[GetOffsetFromMultiIndex(indices...)];
  }
  template <class... Indices>
  const T& operator()(const Indices&... indices) const {
    return this->mData[GetOffsetFromMultiIndex(indices...)];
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

  /// Fills the whole storage with `map(distribution(engine))`, on one thread too.
  template <class Distribution = std::uniform_real_distribution<float>, class Map = ck::identity,
            class Engine = std::minstd_rand>
  void GenerateTensorDistr(Distribution distribution = Distribution(0, 1), Map map = {},
                           Engine engine = Engine(0), std::size_t /*threads*/ = 1) {
    std::generate(this->begin(), this->end(),
                  [&] { return ck::detail::drawn<T>([&] { return map(distribution(engine)); }); });
  }
};

// Later CK has these here.
namespace ck {
using ::HostTensorDescriptor, ::joinable_thread, ::LogRange, ::LogRangeAsType,
    ::make_ParallelTensorFunctor, ::Tensor;
}  // namespace ck
