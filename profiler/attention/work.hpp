// The sequences that the profiler gives a problem, and the work that they make.
#pragma once

#include <cstdint>

#include "profiler/operation.hpp"

namespace ck::profiler {

/// They are all as long as they can be, and so equally long.
struct EvenSequences {
  explicit EvenSequences(const AttentionProblem& problem);

  std::int64_t count;
  std::int64_t queries;
  std::int64_t keys;
};

/// Of an attention problem. It leaves out masked scores, keys that no query sees, and the part of a
/// cache that is not written.
Work attention_work(const Problem& problem);

}  // namespace ck::profiler
