// How a kernel would run one pass of attention's backward, and how long that would take.
#pragma once

#include "ck_tile/ops/attention/backward/args.hpp"
#include "ops/attention/call.hpp"
#include "ops/attention/kernels.hpp"

namespace ck::attention {

struct PassSchedule {
  ck_tile::RowPartition partition;
  /// On Hopper: how many heads' tiles are drawn in turn.
  int interleaved_heads;
  double microseconds;
};

/// `splits` is a wish, or below 1 for none. Only a pass over the keys splits.
PassSchedule schedule_of(const Call& call, const ck_tile::AttentionSpec& spec,
                         ck_tile::GradientPass pass, int splits);

}  // namespace ck::attention
