#pragma once

#include "ck_tile/core/numeric.hpp"

namespace ck_tile {

/// Calls `function` with a value of the C++ type that `type` names. Those of four bits, and e8m0,
/// come as their bytes.
template <class Function>
CK_TILE_DEVICE auto with_type(DataType type, Function function) {
  switch (type) {
    case DataType::f64:
      return function(double{});
    case DataType::f32:
      return function(float{});
    case DataType::tf32:
      return function(tf32_t{});
    case DataType::f16:
      return function(half_t{});
    case DataType::bf16:
      return function(bf16_t{});
    case DataType::i32:
      return function(int{});
    case DataType::f8_ocp:
      return function(f8_ocp_t{});
    case DataType::bf8_ocp:
      return function(bf8_ocp_t{});
    case DataType::f8_fnuz:
      return function(f8_fnuz_t{});
    case DataType::bf8_fnuz:
      return function(bf8_fnuz_t{});
    default:
      return function(int8_t{});
  }
}

/// The same for f16, bf16 or f32.
template <class Function>
CK_TILE_DEVICE auto with_float_type(DataType type, Function function) {
  if (type == DataType::f16) return function(half_t{});
  return type == DataType::bf16 ? function(bf16_t{}) : function(float{});
}

}  // namespace ck_tile
