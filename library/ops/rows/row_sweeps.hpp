// What the operations on rows share in their checks and their sweeps.
#pragma once

#include <vector>

#include "ops/rows/plan.hpp"
#include "runtime/require.hpp"

namespace ck::rows {

/// The lengths of a tensor with one value for each row.
inline Lengths row_lengths(const InputTensor& x, const std::vector<int>& dims) {
  Lengths lengths = x.lengths;
  for (const int dim : dims) {
    require(dim >= 0 && dim < std::ssize(lengths), "x has {} dimensions, and so no dimension {}",
            lengths.size(), dim);
    require(std::ranges::count(dims, dim) == 1, "the dimension {} is reduced twice", dim);
    lengths[dim] = 1;
  }
  return lengths;
}

/// With x in slot 0.
inline Sweep over_rows(const InputTensor& x, const std::vector<int>& reduce_dims, int reductions,
                       const char* name = "x") {
  Sweep sweep(x.lengths);
  sweep.set(0, Use::streamed, name, x);
  for (const int dim : reduce_dims) sweep.reduced |= 1U << dim;
  sweep.reductions = reductions;
  return sweep;
}

}  // namespace ck::rows
