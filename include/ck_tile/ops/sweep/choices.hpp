// The choices that problems make and kernels read. Host headers include this file, so it stays
// C++17. Later versions append enumerators.
#pragma once

#include "ck_tile/core/basics.hpp"

namespace ck_tile {

enum class NormKind : uint8_t {
  standard,  ///< (x - mean) / sqrt(biased variance + epsilon).
  rms,       ///< x / sqrt(mean of squares + epsilon).
  rms_t5,    ///< The same, rounded to the type of x before gamma applies.
};

enum class ReduceKind : uint8_t { sum, product, min, max, max_from_zero };
enum class ReduceInput : uint8_t { plain, abs, square };

enum class ElementwiseOp : uint8_t {
  // Of one input.
  copy,
  abs,
  square,
  sqrt,
  relu,
  gelu,
  fast_gelu,
  sigmoid,
  silu,
  tanh,
  // Of two.
  add,
  subtract,
  multiply,
  min,
  max,
  // Of x, mean, variance, gamma and beta.
  normalize,
  // Of x, mean, mean of squares, gamma and beta.
  normalize_by_squares,
};

CK_TILE_HOST_DEVICE constexpr int input_count(ElementwiseOp op) {
  if (op >= ElementwiseOp::normalize) return 5;
  return op >= ElementwiseOp::add ? 2 : 1;
}

enum class PoolOp : uint8_t { max, average };

}  // namespace ck_tile
