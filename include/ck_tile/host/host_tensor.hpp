// Strided tensors that own host memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <numeric>
#include <ostream>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ck_tile/core/numeric.hpp"
#include "ck_tile/host/ranges.hpp"

namespace ck_tile {
namespace detail {

/// A length or a stride, given as an integer of any type.
struct HostSize {
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  HostSize(T size) : value(static_cast<std::size_t>(size)) {
    if (static_cast<std::ptrdiff_t>(size) < 0) {
      throw std::invalid_argument("a host tensor's length or stride is negative");
    }
  }
  std::size_t value;
};

/// Lengths or strides, given as a braced list or as a range.
struct HostSizes {
  HostSizes(std::initializer_list<HostSize> sizes) { append(sizes); }
  template <class Range,
            class = std::enable_if_t<std::is_integral_v<ranges::range_value_t<const Range>>>>
  HostSizes(const Range& sizes) {
    append(sizes);
  }

  template <class Range>
  void append(const Range& sizes) {
    for (const HostSize size : sizes) values.push_back(size.value);
  }
  std::vector<std::size_t> values;
};

inline std::size_t checked_multiply_add(std::size_t a, std::size_t b, std::size_t c = 0) {
  if (b != 0 && a > (~std::size_t{0} - c) / b)
    throw std::length_error("a host tensor is too large");
  return a * b + c;
}

}  // namespace detail

/// Lengths, and strides in elements.
class HostTensorDescriptor {
 public:
  HostTensorDescriptor() = default;

  /// Packed, with the last dimension fastest.
  HostTensorDescriptor(detail::HostSizes lengths)
      : lengths_(std::move(lengths.values)), strides_(lengths_.size(), 1) {
    for (std::size_t i = lengths_.size(); i > 1; --i) {
      strides_[i - 2] = detail::checked_multiply_add(strides_[i - 1], lengths_[i - 1]);
    }
  }

  template <class Length, class = std::enable_if_t<std::is_integral_v<Length>>>
  HostTensorDescriptor(std::initializer_list<Length> lengths)
      : HostTensorDescriptor(detail::HostSizes(lengths)) {}

  HostTensorDescriptor(detail::HostSizes lengths, detail::HostSizes strides)
      : lengths_(std::move(lengths.values)), strides_(std::move(strides.values)) {
    if (lengths_.size() != strides_.size()) {
      throw std::invalid_argument("a host tensor needs one stride for each length");
    }
  }

  /// Later CK also passes a layout's tag. The strides decide.
  template <class Layout, class = decltype(Layout::name)>
  HostTensorDescriptor(detail::HostSizes lengths, detail::HostSizes strides, const Layout& /*tag*/)
      : HostTensorDescriptor(std::move(lengths), std::move(strides)) {}

  const std::vector<std::size_t>& get_lengths() const { return lengths_; }
  const std::vector<std::size_t>& get_strides() const { return strides_; }
  std::size_t get_num_of_dimension() const { return lengths_.size(); }

  /// The product of the lengths.
  std::size_t get_element_size() const {
    std::size_t count = 1;
    for (const std::size_t length : lengths_) count = detail::checked_multiply_add(count, length);
    return count;
  }

  /// The largest offset plus 1, or 0 for an empty tensor.
  std::size_t get_element_space_size() const {
    if (get_element_size() == 0) return 0;
    std::size_t span = 1;
    for (std::size_t i = 0; i < lengths_.size(); ++i) {
      span = detail::checked_multiply_add(lengths_[i] - 1, strides_[i], span);
    }
    return span;
  }

  template <class... Indices>
  std::size_t GetOffsetFromMultiIndex(Indices... indices) const {
    return offset(
        std::array<std::size_t, sizeof...(Indices)>{static_cast<std::size_t>(indices)...});
  }
  std::size_t GetOffsetFromMultiIndex(const std::vector<std::size_t>& index) const {
    return offset(index);
  }

  // The spellings of CK's older host library.
  const std::vector<std::size_t>& GetLengths() const { return lengths_; }
  const std::vector<std::size_t>& GetStrides() const { return strides_; }
  std::size_t GetNumOfDimension() const { return get_num_of_dimension(); }
  std::size_t GetElementSize() const { return get_element_size(); }
  std::size_t GetElementSpaceSize() const { return get_element_space_size(); }

  friend std::ostream& operator<<(std::ostream& out, const HostTensorDescriptor& descriptor) {
    const auto print = [&](const char* label, const std::vector<std::size_t>& sizes) {
      out << label << " {";
      for (std::size_t i = 0; i < sizes.size(); ++i) out << (i == 0 ? "" : ", ") << sizes[i];
      out << '}';
    };
    print("lengths", descriptor.lengths_);
    print(", strides", descriptor.strides_);
    return out;
  }

 private:
  template <class Index>
  std::size_t offset(const Index& index) const {
    if (index.size() != strides_.size()) {
      throw std::invalid_argument("a host tensor needs one index for each dimension");
    }
    return std::inner_product(index.begin(), index.end(), strides_.begin(), std::size_t{0});
  }

  std::vector<std::size_t> lengths_;
  std::vector<std::size_t> strides_;
};

/// Starts as zeros. As a range it is its whole storage, the gaps between strided rows included.
template <class T>
struct HostTensor {
  HostTensor(HostTensorDescriptor descriptor)
      : mDesc(std::move(descriptor)), mData(mDesc.get_element_space_size()) {}
  HostTensor(detail::HostSizes lengths) : HostTensor(HostTensorDescriptor(std::move(lengths))) {}
  template <class Length, class = std::enable_if_t<std::is_integral_v<Length>>>
  HostTensor(std::initializer_list<Length> lengths) : HostTensor(HostTensorDescriptor(lengths)) {}
  HostTensor(detail::HostSizes lengths, detail::HostSizes strides)
      : HostTensor(HostTensorDescriptor(std::move(lengths), std::move(strides))) {}

  const std::vector<std::size_t>& get_lengths() const { return mDesc.get_lengths(); }
  const std::vector<std::size_t>& get_strides() const { return mDesc.get_strides(); }
  std::size_t get_num_of_dimension() const { return mDesc.get_num_of_dimension(); }
  std::size_t get_element_size() const { return mDesc.get_element_size(); }
  std::size_t get_element_space_size() const { return mDesc.get_element_space_size(); }
  std::size_t get_element_space_size_in_bytes() const {
    return sizeof(T) * get_element_space_size();
  }

  /// Takes one index for each dimension, or a vector of them.
  template <class... Indices>
  T& operator()(const Indices&... indices) {
    return mData[mDesc.GetOffsetFromMultiIndex(indices...)];
  }
  template <class... Indices>
  const T& operator()(const Indices&... indices) const {
    return mData[mDesc.GetOffsetFromMultiIndex(indices...)];
  }

  T* data() { return mData.data(); }
  const T* data() const { return mData.data(); }
  std::size_t size() const { return mData.size(); }
  auto begin() { return mData.begin(); }
  auto begin() const { return mData.begin(); }
  auto end() { return mData.end(); }
  auto end() const { return mData.end(); }

  void SetZero() { std::fill(begin(), end(), T{}); }

  /// Calls `visit(tensor, index)` for every index, a vector whose last entry changes fastest.
  template <class Visit>
  void ForEach(Visit&& visit) {
    for_each_index([&](const auto& index) { visit(*this, index); });
  }
  template <class Visit>
  void ForEach(Visit&& visit) const {
    for_each_index([&](const auto& index) { visit(*this, index); });
  }

  HostTensorDescriptor mDesc;
  std::vector<T> mData;

 private:
  template <class Visit>
  void for_each_index(Visit visit) const {
    const std::vector<std::size_t>& lengths = get_lengths();
    std::vector<std::size_t> index(lengths.size());
    for (std::size_t left = get_element_size(); left > 0; --left) {
      visit(index);
      for (std::size_t i = index.size(); i > 0 && ++index[i - 1] == lengths[i - 1]; --i) {
        index[i - 1] = 0;
      }
    }
  }
};

/// Gives a callable that takes a number of threads, and shares among them the calls of
/// `function(indices...)` for all indices below `lengths`. `function` must not throw.
template <class Function, class... Lengths>
auto make_ParallelTensorFunctor(Function function, Lengths... lengths) {
  return [function, space = HostTensorDescriptor({lengths...})](std::size_t threads = 1) {
    const std::size_t count = space.get_element_size();
    const std::size_t parts = std::max<std::size_t>(1, std::min(threads, count));
    const auto run_part = [&](std::size_t part) {
      for (std::size_t flat = count * part / parts; flat < count * (part + 1) / parts; ++flat) {
        std::array<std::size_t, sizeof...(Lengths)> index{};
        for (std::size_t i = 0; i < index.size(); ++i) {
          index[i] = flat / space.get_strides()[i] % space.get_lengths()[i];
        }
        std::apply(function, index);
      }
    };
    std::vector<std::thread> workers;
    for (std::size_t part = 1; part < parts; ++part) workers.emplace_back(run_part, part);
    run_part(0);
    for (std::thread& worker : workers) worker.join();
  };
}

}  // namespace ck_tile
