// Evaluates an epilogue's expression on the host in f64, so that a check does not rest on the
// compiler.
#pragma once

#include <array>
#include <functional>
#include <string>

#include "ck/problems/epilogue.hpp"

namespace ck::profiler {

struct FormulaInputs {
  double acc = 0;
  std::array<double, ck_tile::kMaxProductDs> d = {};
  double row = 0;
  double col = 0;
  double batch = 0;
  /// Evaluation raises it to the largest magnitude on the way, which bounds the rounding errors.
  double largest = 0;
};

using Formula = std::function<double(FormulaInputs&)>;

/// It reads numbers, the names that an expression has, calls, arithmetic, comparisons and `?:`.
/// Throws `std::invalid_argument` for other C++, and for a step's source.
Formula formula_of(const EpilogueStep& step);

}  // namespace ck::profiler
