#include "ops/attention/launch.hpp"

#include <algorithm>

#include "ck_tile/ops/attention/work.hpp"
#include "ops/attention/hopper_args.hpp"
#include "ops/attention/schedule.hpp"
#include "ops/built.hpp"

namespace ck::attention {
namespace {

using ck_tile::AttentionArgs;
using ck_tile::kChunkBytes;
using std::int64_t;

HeadTensor partial_strides(const Call& call) {
  const int64_t row =
      kChunkBytes + ck_tile::round_up(call.args.value_size * int{sizeof(float)}, kChunkBytes);
  const int64_t head = row * call.args.partition.slot_tokens();
  return {nullptr, head * call.heads, head, row, sizeof(float)};
}

int entries_of(const ck_tile::RowPartition& partition) {
  return partition.shares_slots() ? std::min(partition.sequences, 1) : partition.sequences;
}

/// For each split of a sequence that has all the tokens that it can have.
int tiles_of_a_sequence(const Call& call, const Tiling& tiling) {
  ck_tile::RowPartition one = call.args.partition;
  one.sequences = 1;
  const Tiling unsplit{tiling.rows, tiling.bundled_heads, tiling.value_parts};
  return tiled(one, call.heads, call.key_heads, unsplit).count;
}

void launch_attention(const Call& call, const Kernel& kernel, AttentionArgs args,
                      Launches& launches) {
  const int tiles = args.partition.count;
  if (!kernel.is_for_hopper() || tiles == 0) {
    launch_tiles(kernel.image, args, tiles, launches);
  } else if constexpr (kBuildsHopper) {
    args.bias_is_staged = can_stage_bias(call);
    ck_tile::HopperAttentionArgs hopper = make_hopper_args(call, args, kernel.spec);
    hopper.pairs = takes_pairs(args, tiles) ? 1 : 0;
    const int workers =
        std::min(current_device().compute_units, ck_tile::ceil_div(tiles, 1 + hopper.pairs));
    launches.add(kernel.image, hopper, kernel.is_persistent() ? workers : tiles);
  }
}

/// `entries` counts the splits of all sequences.
void launch_merge(const Call& call, int splits, int64_t entries, AttentionArgs args,
                  Launches& launches) {
  using Args = ck_tile::MergeSplitsArgs;
  args.partition =
      tiled(args.partition, call.heads, call.key_heads,
            {.rows = 1, .value_parts = ck_tile::ceil_div(args.value_size, Args::kStrip)});
  const int64_t strips =
      int64_t{args.partition.slot_tokens()} * call.heads * args.partition.value_parts.value;
  const int64_t useful =
      ck_tile::ceil_div(strips << Args::team_shift(splits), Args::kTeams * splits);
  // Most blocks may find nothing to merge, and then cost least if all run at once.
  const int64_t resident = Args::kBlocksOnAUnit * current_device().compute_units / entries;
  const int64_t blocks = std::max<int64_t>(1, std::min(useful, resident));
  launch_tiles(helpers().merge, Args{args, ck_tile::Divisor::of(blocks), 0}, blocks * entries,
               launches);
}

}  // namespace

bool can_list(const Call& call, const Kernel& kernel, const Tiling& tiling) {
  using Args = ck_tile::ListTilesArgs;
  const int splits = tiling.rule && tiling.rule->most > 0 ? tiling.rule->most : tiling.splits;
  return kernel.spec.config.takes_lists() &&
         call.args.partition.sequences <= Args::kMostSequences &&
         tiles_of_a_sequence(call, tiling) <= Args::kMostTilesOfASequence / splits;
}

Scratch::Scratch(const Call& call, const Tiling& tiling)
    : partition_(tiled(call.args.partition, call.heads, call.key_heads, tiling)),
      partial_(partial_strides(call)) {
  const int64_t sequences = partition_.sequences;
  entries_ = tiling.splits > 1 ? int64_t{tiling.splits} * entries_of(partition_) : 0;
  if (tiling.rule && tiling.rule->most > 0) {
    entries_ = sequences * tiling.rule->most;
    if (tiling.rule->total > 0) entries_ = std::min(entries_, tiling.rule->total + sequences);
    partition_.count = static_cast<int>(entries_ * tiles_of_a_sequence(call, tiling));
    owner_bytes_ = entries_ * sizeof(ck_tile::SplitOwner);
  }
  partial_bytes_ = entries_ * partial_.batch_stride;
  if (tiling.rule) tile_bytes_ = partition_.count * sizeof(ck_tile::TileWork);
}

int64_t Scratch::split_bytes(const Call& call) {
  return partial_strides(call).batch_stride * entries_of(call.args.partition);
}

void Scratch::lay_out(AttentionArgs& args, char* workspace) const {
  args.partition = partition_;
  args.splits = static_cast<int>(partition_.splits.value);
  args.partial = partial_;
  if (partial_bytes_ > 0) args.partial.data = workspace + kChunkBytes;
  if (tile_bytes_ == 0) return;
  args.listed_tiles = reinterpret_cast<ck_tile::TileWork*>(workspace + partial_bytes_);
  if (owner_bytes_ == 0) return;
  args.listed_owners =
      reinterpret_cast<ck_tile::SplitOwner*>(workspace + partial_bytes_ + tile_bytes_);
}

void launch(const Call& call, const Kernel& kernel, const Tiling& tiling, Launches& launches,
            char* workspace) {
  AttentionArgs args = call.args;
  const Scratch scratch(call, tiling);
  scratch.lay_out(args, workspace);
  if (tiling.rule && args.listed_tiles != nullptr) {
    const int blocks = ck_tile::ceil_div(args.partition.count, ck_tile::ListTilesArgs::kThreads);
    const int owners = args.listed_owners != nullptr ? static_cast<int>(scratch.entries()) : 0;
    launches.add(helpers().list_tiles, ck_tile::ListTilesArgs{args, *tiling.rule, owners},
                 std::clamp(blocks, 1, current_device().compute_units));
  }
  launch_attention(call, kernel, args, launches);

  if (args.partial.data != nullptr)
    launch_merge(call, tiling.splits, scratch.entries(), args, launches);
  args.partition = tiled(args.partition, call.heads, call.key_heads, {.rows = 1});
  if (args.partition.rows.starts && call.heads > 0 && !call.is_continued)
    launches.add(helpers().finish_varlen, args, current_device().compute_units);
  if (call.random_keys == 0) return;
  args.out = call.random;
  args.value_size = call.random_keys;
  launch_tiles(helpers().dropout_bytes, args, args.partition.count, launches);
}

}  // namespace ck::attention
