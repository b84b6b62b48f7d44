// Tensors as problems describe them: a pointer, a type and a shape. They own no memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ck/config.h"
#include "ck_tile/core/numeric.hpp"

namespace ck {

using ck_tile::bits_of;
using ck_tile::data_type_v;
using ck_tile::DataType;
using ck_tile::size_of;
using ck_tile::ToInteger;
using ck_tile::values_in;

/// The enumerator's name: "f16", "f8_ocp" and so on.
CK_API const char* name_of(DataType type);

enum class Packing : std::uint8_t {
  strided,
  preshuffled,  ///< As `preshuffle_weights` writes it. `strides` is not used.
};

template <class Pointee>
struct BasicTensor {
  /// Device memory, aligned for one element.
  Pointee* data = nullptr;
  DataType type = DataType::f32;
  std::vector<std::int64_t> lengths = {};
  /// In elements, one for each length. A stride of 0 broadcasts.
  std::vector<std::int64_t> strides = {};
  Packing packing = Packing::strided;
  /// For an output of integers. CK's classes set it, to keep CK's arithmetic. A plain GEMM always
  /// wraps, and a quantizer always rounds to nearest.
  ToInteger to_integer = ToInteger::nearest;
};

using InputTensor = BasicTensor<const void>;
using OutputTensor = BasicTensor<void>;

/// A tensor without gaps, whose last dimension is fastest.
template <class Pointee>
BasicTensor<Pointee> make_packed(Pointee* data, DataType type, std::vector<std::int64_t> lengths) {
  std::vector<std::int64_t> strides(lengths.size(), 1);
  // Unsigned, so that sizes which overflow are left for validation to refuse.
  for (std::size_t i = lengths.size(); i > 1; --i) {
    strides[i - 2] = static_cast<std::int64_t>(static_cast<std::uint64_t>(strides[i - 1]) *
                                               static_cast<std::uint64_t>(lengths[i - 1]));
  }
  return {data, type, std::move(lengths), std::move(strides)};
}

inline InputTensor as_input(const OutputTensor& tensor) {
  return {tensor.data, tensor.type, tensor.lengths, tensor.strides, tensor.packing};
}

enum class MatrixLayout : std::uint8_t { row_major, column_major };

/// A `rows` by `columns` matrix whose rows, or columns, start `leading` elements apart.
template <class Pointee>
BasicTensor<Pointee> make_matrix(Pointee* data, DataType type, std::int64_t rows,
                                 std::int64_t columns, MatrixLayout layout, std::int64_t leading) {
  if (layout == MatrixLayout::row_major) return {data, type, {rows, columns}, {leading, 1}};
  return {data, type, {rows, columns}, {1, leading}};
}

/// `count` copies of the shape of `tensor`, `stride` elements apart, as a new first dimension.
template <class Pointee>
BasicTensor<Pointee> make_batch(BasicTensor<Pointee> tensor, std::int64_t count,
                                std::int64_t stride) {
  tensor.lengths.insert(tensor.lengths.begin(), count);
  tensor.strides.insert(tensor.strides.begin(), stride);
  return tensor;
}

}  // namespace ck
