// What all families ask of a problem's tensors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ck/tensor.hpp"

namespace ck {

/// Whether memory can hold it. tf32 is only computed in.
constexpr bool is_stored(DataType type) {
  return type <= DataType::bf8_fnuz && type != DataType::tf32;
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

/// So many elements on. A question about support has no pointers, and null stays null.
template <class Pointee>
Pointee* moved(Pointee* data, DataType type, std::int64_t elements) {
  using Byte = std::conditional_t<std::is_const_v<Pointee>, const char, char>;
  return data == nullptr ? nullptr : static_cast<Byte*>(data) + elements * size_of(type);
}

}  // namespace ck
