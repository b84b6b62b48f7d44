#include "ops/attention/backward_schedule.hpp"

#include <algorithm>
#include <cmath>

#include "ops/attention/schedule.hpp"

namespace ck::attention {
namespace {

using ck_tile::AttentionPipeline;
using ck_tile::AttentionSpec;
using ck_tile::GradientPass;

constexpr double kMostSplitBytes = 256 << 20;

/// For a block that has an SM of an H100 to itself.
double step_microseconds(const AttentionSpec& spec, GradientPass pass, int parts) {
  const ck_tile::AttentionConfig& config = spec.config;
  const bool on_hopper = config.pipeline == AttentionPipeline::hopper;
  const int gradients = pass == GradientPass::fused ? 3 : (pass == GradientPass::keys ? 2 : 1);
  const int features = 2 * config.head * (on_hopper ? 1 : parts) + gradients * config.value;
  const double adjusting = spec.scoring == ck_tile::Scoring::adjusted ? 600 : 0;
  // What a score costs beside its products, in features.
  const double overhead = 10 + adjusting;
  const double hopper_rate = pass == GradientPass::fused ? 4.5e6 : 5.85e6;
  const double flops_in_a_microsecond =
      on_hopper ? hopper_rate : (config.pipeline == AttentionPipeline::staged ? 1.6e6 : 0.3e6);
  return 2 * config.rows * config.keys * (features + overhead) / flops_in_a_microsecond *
         (spec.type == DataType::f32 ? 4 : 1);
}

/// The steps of a tile in one head of the columns.
struct Steps {
  double typical;
  double most;
};

Steps steps_of(const ck_tile::AttentionArgs& args, const ck_tile::AttentionConfig& config,
               bool of_keys) {
  const double queries = typical_length(args.partition.rows, args.partition.sequences);
  const double keys = typical_length(args.keys, args.partition.sequences);
  const double columns = of_keys ? queries : keys;
  const double share = typical_keys(args, config.rows) / std::max(keys, 1.0);
  const double window = 1.0 * args.mask.left + args.mask.right + config.rows;
  const double most = std::ceil(std::min(columns, window) / config.keys);
  return {std::min(most, share * columns / config.keys + (share < 1 ? 0.5 : 1)), most};
}

/// As many as keep their columns, and the sums of their queries, in half of L2.
int interleaved_heads(const ck_tile::AttentionConfig& config, GradientPass pass, Steps steps,
                      double heads) {
  constexpr double kCachedBytes = 20e6;
  const double bytes = (pass == GradientPass::fused ? 8.0 : 4.0) * config.head * config.keys *
                       std::max(steps.typical, 1.0);
  const double most = std::clamp(std::floor(kCachedBytes / bytes), 1.0, std::max(heads, 1.0));
  // Even rounds leave few tickets without a tile.
  return static_cast<int>(std::max(1.0, std::ceil(heads / std::max(1.0, std::ceil(heads / most)))));
}

}  // namespace

PassSchedule schedule_of(const Call& call, const AttentionSpec& spec, GradientPass pass,
                         int splits) {
  const ck_tile::AttentionArgs& args = call.args;
  const ck_tile::AttentionConfig& config = spec.config;
  const bool of_keys = pass != GradientPass::queries;
  const bool on_hopper = config.pipeline == AttentionPipeline::hopper;
  const int heads = of_keys ? call.key_heads : call.heads;
  const double column_heads = of_keys ? call.heads / std::max(call.key_heads, 1) : 1;
  ck_tile::RowPartition side = args.partition;
  if (of_keys) side.rows = args.keys;
  const int parts =
      std::max(1, ck_tile::ceil_div(std::max(args.head_size, args.value_size), config.value));
  const auto partition_with = [&](int count) {
    return tiled(side, heads, call.key_heads, {config.rows, 1, parts, count});
  };

  const Steps steps = steps_of(args, config, of_keys);
  const double tiles = std::ceil(typical_length(side.rows, side.sequences) / config.rows) *
                       side.sequences * heads * parts;
  const double step = step_microseconds(spec, pass, parts);
  // A fused tile also waits for its first turn at the sums of dQ.
  const double between_tiles = pass == GradientPass::fused ? 5.5 : 2.5;
  const double units = current_device().compute_units;
  const double split_bytes = 4.0 * call.key_batch * call.key_heads * call.key_tokens *
                             (args.head_size + args.value_size + 16);
  const auto microseconds_with = [&](int count) {
    const double typical = steps.typical * column_heads / count * step + between_tiles;
    const double longest = std::ceil(steps.most * column_heads / count) * step + between_tiles;
    // Short tiles fill the gaps between long ones.
    const double waves = tiles * count / units;
    const double multiplying = steps.typical < 0.8 * steps.most
                                   ? std::max(longest, (waves + 0.2) * typical)
                                   : std::ceil(waves) * typical;
    return multiplying +
           (count == 1 ? estimate_microseconds(1, 0, 1, 1, 0)
                       : estimate_microseconds(2, 1.5 * count * split_bytes, 1, kMaxBlocks, 2));
  };

  const double most = !of_keys ? 1
                               : std::min({double{ck_tile::AttentionArgs::kMostSplits},
                                           kMostSplitBytes / std::max(split_bytes, 1.0),
                                           0x1p29 / std::max(partition_with(1).count, 1)});
  int best = static_cast<int>(std::max(1.0, std::min<double>(splits, most)));
  for (int count = 2; splits < 1 && count <= most; count *= 2) {
    if (microseconds_with(count) < microseconds_with(best)) best = count;
  }
  const double all_heads = 1.0 * heads * (side.rows.starts ? 1 : side.sequences);
  return {partition_with(best), on_hopper ? interleaved_heads(config, pass, steps, all_heads) : 1,
          microseconds_with(best)};
}

}  // namespace ck::attention
