// What all families ask of a problem's tensors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "ck/tensor.hpp"

namespace ck {

inline constexpr int kMaxTensorRank = 16;

/// The build's `f8_t`.
inline constexpr DataType kF8 = CK_FP8_TYPE_FNUZ ? DataType::f8_fnuz : DataType::f8_ocp;

/// Whether any operation can find it in memory. tf32 is only computed in.
constexpr bool is_stored(DataType type) {
  return type <= DataType::bf8_fnuz && type != DataType::tf32;
}

/// Whether only quantised GEMMs and MoE layers take it.
constexpr bool is_only_for_weights(DataType type) {
  return type >= DataType::i4 && type <= DataType::e8m0;
}

template <class Pointee>
bool is_empty(const BasicTensor<Pointee>& tensor) {
  return std::ranges::find(tensor.lengths, 0) != tensor.lengths.end();
}

/// 0 where no step is taken: the tensor broadcasts there, and the stride that it has may be any.
template <class Pointee>
std::int64_t stride_of(const BasicTensor<Pointee>& tensor, std::size_t dim) {
  return tensor.lengths[dim] <= 1 ? 0 : tensor.strides[dim];
}

/// Whether its elements lie end to end, the last dimension fastest. An empty one's strides may be
/// any.
template <class Pointee>
bool is_packed(const BasicTensor<Pointee>& tensor) {
  if (is_empty(tensor)) return true;
  const auto strides = make_packed<void>(nullptr, tensor.type, tensor.lengths).strides;
  for (std::size_t d = 0; d < strides.size(); ++d) {
    if (tensor.lengths[d] != 1 && tensor.strides[d] != strides[d]) return false;
  }
  return true;
}

/// Of its distinct elements: what broadcasts counts once.
template <class Pointee>
double bytes_of(const BasicTensor<Pointee>& tensor) {
  double bytes = size_of(tensor.type);
  for (std::size_t d = 0; d < tensor.lengths.size(); ++d) {
    if (tensor.packing != Packing::strided || tensor.strides[d] != 0 || tensor.lengths[d] == 0)
      bytes *= static_cast<double>(tensor.lengths[d]);
  }
  return bytes;
}

/// So many elements on. A question about support has no pointers, and null stays null.
template <class Pointee>
Pointee* moved(Pointee* data, DataType type, std::int64_t elements) {
  using Byte = std::conditional_t<std::is_const_v<Pointee>, const char, char>;
  return data == nullptr ? nullptr : static_cast<Byte*>(data) + elements * size_of(type);
}

/// Keeps at most `count` indices of a dimension, from `first` on, unless it broadcasts there.
template <class Pointee>
void narrow(BasicTensor<Pointee>& tensor, std::size_t dim, std::int64_t first, std::int64_t count) {
  if (tensor.lengths[dim] == 1) return;
  if (tensor.packing == Packing::strided)
    tensor.data = moved(tensor.data, tensor.type, first * tensor.strides[dim]);
  tensor.lengths[dim] = std::min(count, tensor.lengths[dim] - first);
}

/// Swaps a dimension with the next.
template <class Pointee>
BasicTensor<Pointee> transposed(BasicTensor<Pointee> tensor, std::size_t first = 0) {
  std::swap(tensor.lengths[first], tensor.lengths[first + 1]);
  std::swap(tensor.strides[first], tensor.strides[first + 1]);
  return tensor;
}

inline std::optional<InputTensor> transposed(const std::optional<InputTensor>& tensor,
                                             std::size_t first = 0) {
  return tensor ? std::optional(transposed(*tensor, first)) : std::nullopt;
}

}  // namespace ck
