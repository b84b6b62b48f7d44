// Times that can be compared. A GPU at its power limit changes speed from moment to moment, so
// contenders take turns and each gets its median.
#pragma once

#include <cstddef>
#include <vector>

#include "profiler/peers/peer.hpp"

namespace ck::profiler {

/// The time of a lone launch on the first copy, launch cost included: a guide for `race`.
double rough_milliseconds(const Contender& contender, hipStream_t stream);

struct Entry {
  const Contender* contender;
  double rough_milliseconds;
};

struct RaceLength {
  /// A turn replays a graph that passes through all the copies and lasts at least this long.
  double turn_milliseconds;
  /// There are as many rounds of turns as fit in this time, within the limits.
  double total_milliseconds;
  int min_rounds;
  int max_rounds;
};

/// The median milliseconds of one launch of each entry. All of them launch on `stream`.
std::vector<double> race(const std::vector<Entry>& entries, std::size_t copies, hipStream_t stream,
                         const RaceLength& length);

}  // namespace ck::profiler
