// Quantised matrices, decoded from their definitions.
#pragma once

#include <cstdint>

#include "profiler/reference/weighted_sum.hpp"

namespace ck::profiler {

/// Where a weight lies among the bytes of a B, with their last dimension fastest.
struct WeightPlace {
  WeightPlace(const Lengths& packed, DataType type, WeightFormat format, std::int64_t k,
              std::int64_t n);

  std::int64_t byte;
  /// Of its nibble, if it has one.
  int shift;
};

/// The columns of B, with their scales, zeros and factors applied. Of `p.weights` it reads only the
/// lengths.
std::vector<Token> columns_of(const UnpackWeightsProblem& p);

/// The most by which one rounding to a type changes a value, as a share of it.
inline double rounding_of(DataType type) {
  if (size_of(type) != 2) return size_of(type) == 1 ? 0x1p-4 : 0x1p-24;
  return type == DataType::bf16 ? 0x1p-8 : 0x1p-11;
}

}  // namespace ck::profiler
