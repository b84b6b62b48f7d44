// Describing a tensor to Hopper's copy engine (TMA).
#pragma once

#include <array>
#include <cstdint>

#include "ck/tensor.hpp"
#include "ck_tile/core/tensor_map.hpp"

namespace ck {

struct BoxedTensor {
  const void* data;
  /// With tf32, the copy rounds f32.
  DataType type;
  /// Innermost first; that dimension is contiguous.
  std::array<std::int64_t, 5> lengths;
  std::array<std::int64_t, 4> outer_strides;
  int box_row_bytes;
  int box_rows;
  bool swizzled = true;
  /// L2 then fetches two lines at a time, which suits DRAM.
  bool streamed = false;
  int rank = 3;
};

ck_tile::TensorMap make_tensor_map(const BoxedTensor& tensor);

}  // namespace ck
