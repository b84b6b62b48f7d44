// The operations and the bytes that a problem's rates count.
#pragma once

#include <cstdint>

#include "ck/problem.hpp"

namespace ck::profiler {

/// What one launch does.
struct Work {
  double flop = 0;
  /// The parts of the inputs and of the outputs that it has no need to touch.
  double unread_bytes = 0;
  double unwritten_bytes = 0;
};

/// Of a valid problem outside the GEMMs. A sweep has no operations.
Work work_of(const Problem& problem);

/// The sequences that the profiler gives a problem: as long as they can be, and so equally long.
struct EvenSequences {
  explicit EvenSequences(const AttentionProblem& problem);

  std::int64_t count;
  std::int64_t queries;
  std::int64_t keys;
};

}  // namespace ck::profiler
