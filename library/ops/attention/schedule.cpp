#include "ops/attention/schedule.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <limits>
#include <tuple>

#include "ops/attention/hopper_args.hpp"
#include "ops/attention/kernels.hpp"
#include "ops/attention/launch.hpp"

namespace ck::attention {
namespace {

using ck_tile::AttentionArgs;
using ck_tile::AttentionConfig;
using ck_tile::ceil_div;
using ck_tile::kChunkBytes;
using ck_tile::Scoring;
using std::int64_t;

constexpr int64_t kMostPartialBytes = 256 << 20;
/// A portable block's start and end take about as long as this many short steps.
constexpr int kOverheadSteps = 3;
constexpr int kLeastSplitKeys = 256;

/// The queries of a usual sequence that the call takes, and how many there are of those.
std::pair<double, int> typical_sequences(const ck_tile::RowPartition& partition) {
  if (!partition.shares_slots()) return {partition.slot_tokens(), partition.sequences};
  // In a batch with sequences that are decoded, the others are few and long.
  constexpr int kUsualPrefill = 1024;
  const int sequences =
      partition.min_length > 0
          ? std::min(partition.sequences, 1 + partition.rows.tokens / kUsualPrefill)
          : partition.sequences;
  return {typical_length(partition.rows, sequences), sequences};
}

bool can_split(const Call& call, const Kernel& kernel) {
  return kernel.spec.scoring != Scoring::linear &&
         (!kernel.is_for_hopper() || kernel.spec.scoring != Scoring::quantized) &&
         Scratch::split_bytes(call) > 0 && call.args.value_size > 0;
}

/// Of one step of keys, for a block that has a unit of an H100 to itself.
double step_microseconds(const Call& call, const ck_tile::AttentionSpec& spec, double rows) {
  const AttentionConfig& config = spec.config;
  const int features = config.head + config.value;
  const bool is_adjusted = spec.scoring == Scoring::adjusted;
  if (config.pipeline != ck_tile::AttentionPipeline::hopper) {
    constexpr std::array kFlopsInAMicrosecond{0.3e6, 1.8e6, 2.7e6};
    constexpr int kKeysWorthOfOverhead = 12;
    return 2 * rows * (config.keys + kKeysWorthOfOverhead) * features /
           kFlopsInAMicrosecond.at(static_cast<int>(config.pipeline)) *
           (spec.type == DataType::f32 ? 4 : 1) * (is_adjusted ? 1.1 : 1);
  }
  // For a million scores. A third warpgroup hides more of the softmax.
  const double adjusting = !is_adjusted ? 0 : !call.has_bias ? 20 : can_stage_bias(call) ? 50 : 80;
  const double rate = (43 + 0.185 * features + adjusting) * (config.rows > 128 ? 0.79 : 1) *
                      (spec.dequantizes_cache() ? 1.15 : 1);
  constexpr int kKeysWorthOfOverhead = 25;
  return 1e-6 * rows * (config.keys + kKeysWorthOfOverhead) * rate;
}

std::string why_unsuited_to_tma(const Call& call, const AttentionConfig& config) {
  const AttentionArgs& args = call.args;
  if (args.partition.rows.tokens == 0 || args.keys.tokens == 0 || call.key_batch == 0 ||
      args.head_size == 0)
    return "TMA cannot describe an empty tensor";
  for (const auto& [tensor, heads, batch] : {std::tuple{args.query, call.heads, call.batch},
                                             {args.key, call.key_heads, call.key_batch},
                                             {args.value, call.key_heads, call.key_batch}}) {
    if (!has_strides_for_tma(tensor, heads, batch)) {
      return "TMA takes strides from 0 to 2^40 bytes, and reaches 2^31 times the common factor of "
             "the head and batch strides";
    }
  }
  if (config.is_wide() && args.mask.left < ck_tile::MaskArgs::kUnlimited)
    return "its window has no left bound";
  if (box_rows_of_keys(call, config) % 8 != 0) return "its pages hold a multiple of 8 tokens";
  return args.value_size > config.value
             ? fmt::format("its values have at most {} features", config.value)
             : "";
}

}  // namespace

bool takes_pairs(const AttentionArgs& args, double tiles) {
  return args.mask.is_limited() && tiles > current_device().compute_units;
}

bool can_stage_bias(const Call& call) {
  const AttentionArgs& args = call.args;
  return call.has_bias && args.bias_type != DataType::f32 && args.soft_cap <= 0 &&
         args.bias_keys > 0 && args.bias_keys < INT32_MAX &&
         is_made_of(args.bias, size_of(args.bias_type), 0, kChunkBytes) &&
         is_aligned(args.bias, kChunkBytes) &&
         has_strides_for_tma(args.bias, call.heads, call.batch);
}

bool is_decoding(const Call& call) {
  return call.args.partition.slot_tokens() <= ck_tile::RowPartition::kFewQueries;
}

double typical_length(const ck_tile::SequenceArgs& side, int sequences) {
  return static_cast<double>(side.tokens) / (side.starts ? std::max(sequences, 1) : 1);
}

double typical_keys(const AttentionArgs& args, double tile_queries) {
  constexpr int kSamples = 4;
  const double queries = typical_sequences(args.partition).first;
  const double keys = typical_length(args.keys, args.partition.sequences);
  const double half = std::min(tile_queries, queries) / 2;
  double total = 0;
  for (int i = 0; i < kSamples; ++i) {
    const double at =
        (i + 0.5) / kSamples * queries + (args.mask.bottom_right ? keys - queries : 0);
    total += std::clamp(at + half + args.mask.right, 0.0, keys) -
             std::clamp(at - half - args.mask.left, 0.0, keys);
  }
  return total / kSamples;
}

bool has_strides_for_tma(const HeadTensor& tensor, int heads, int batch) {
  return (tensor.batch_stride | tensor.head_stride | tensor.token_stride) >> 40 == 0 &&
         OuterUnits(tensor, heads, batch).last < std::numeric_limits<int>::max();
}

std::string why_unsuited(const Call& call, const Kernel& kernel) {
  const DataType type = kernel.spec.type;
  const AttentionConfig& config = kernel.spec.config;
  const AttentionArgs& args = call.args;
  if (call.type != type) return fmt::format("its queries hold {}", name_of(type));
  if (kernel.is_general()) return {};
  if (args.head_size > config.head) return fmt::format("its head size is at most {}", config.head);
  if (config.is_wide() &&
      std::max(args.head_size, args.value_size) <= AttentionConfig::kWidestNarrow)
    return fmt::format("it is for head dimensions above {}", AttentionConfig::kWidestNarrow);
  if (kernel.spec.scoring == Scoring::plain && call.is_adjusted)
    return "it takes a positive scale, and no bias, ALiBi, soft cap or dropout";
  const int size = size_of(type);
  // A load through registers brings what becomes a chunk.
  const int stored = size_of(call.key_type);
  const int piece = config.pipeline == ck_tile::AttentionPipeline::staged
                        ? kChunkBytes * stored / size
                        : kChunkBytes;
  if (args.in_int4 || !is_made_of(args.query, size, args.head_size, kChunkBytes) ||
      !is_made_of(args.key, stored, args.head_size, piece) ||
      !is_made_of(args.value, stored, ck_tile::round_up(args.value_size, call.value_padding),
                  piece) ||
      !is_made_of(args.out, size_of(args.out_type), args.value_size, kChunkBytes)) {
    return "it needs contiguous features, and head sizes and strides that are multiples of 16 "
           "bytes";
  }
  return kernel.is_for_hopper() ? why_unsuited_to_tma(call, config) : "";
}

bool is_aligned_for(const Call& call, const Kernel& kernel) {
  const AttentionArgs& args = call.args;
  return kernel.is_general() ||
         std::ranges::all_of(
             std::array{args.query, args.key, args.value, args.out},
             [](const HeadTensor& tensor) { return is_aligned(tensor, kChunkBytes); });
}

Schedule schedule_of(const Call& call, const Kernel& kernel, int splits) {
  const AttentionConfig& config = kernel.spec.config;
  const AttentionArgs& args = call.args;
  const bool on_hopper = kernel.is_for_hopper();
  Tiling tiling{config.rows,
                kernel.is_persistent() ? 1 : std::max(1, call.heads / std::max(call.key_heads, 1)),
                std::max(1, ceil_div(args.value_size, config.value))};

  const auto [queries, sequences] = typical_sequences(args.partition);
  const double rows = queries * tiling.bundled_heads;
  const double tiles = std::max(1.0, std::ceil(rows / config.rows) * sequences * call.heads /
                                         tiling.bundled_heads * tiling.value_parts);
  const double keys = typical_keys(args, static_cast<double>(config.rows) / tiling.bundled_heads);
  const double units = current_device().compute_units;
  // Registers limit a unit to some 512 threads, and to half that where each holds many scores, or
  // where a wave of 32 does most of the loading.
  const bool loads_much = config.is_for_decoding() && current_device().target.starts_with("sm_");
  const int threads_on_a_unit =
      config.rows * config.keys >= 64 * config.threads || loads_much ? 256 : 512;
  const double resident = units * (on_hopper ? 1 : threads_on_a_unit / config.threads);
  const int64_t split_bytes = Scratch::split_bytes(call);
  if (can_split(call, kernel)) {
    const double fewest_keys =
        config.keys * (on_hopper || config.is_for_decoding() ? 1 : kOverheadSteps);
    const double wanted = splits > 0 ? splits : std::min(resident / tiles, keys / fewest_keys);
    // Empty sequences take no room for results, but they do count as tiles.
    const int64_t slots = tiled(args.partition, call.heads, call.key_heads, tiling).count;
    const int64_t most =
        std::min({int64_t{AttentionArgs::kMostSplits}, kMostPartialBytes / split_bytes,
                  (1 << 30) / std::max<int64_t>(slots, 1)});
    tiling.splits = static_cast<int>(std::max(1.0, std::min(wanted, static_cast<double>(most))));
  }

  // A block's waves skip the rows that do not exist, but on Hopper.
  const double busy_rows =
      on_hopper ? config.rows : std::min<double>(config.rows, std::ceil(rows / 16) * 16);
  const double overhead = on_hopper ? 0 : std::min(kOverheadSteps, 192 / config.keys);
  const double steps = std::ceil(keys / config.keys / tiling.splits) + overhead;
  const double blocks = tiles * tiling.splits;
  const double together = kernel.is_persistent() && takes_pairs(args, blocks) ? 2 : 1;
  const double between_tiles =
      on_hopper ? 0.5 + 0.007 * config.rows * (config.value + 128) / 192 : 0;
  const double multiplying =
      std::ceil(blocks / together / units) * together *
      (steps * step_microseconds(call, kernel.spec, busy_rows) + between_tiles);
  // A portable block waits for memory twice in each step, and a wave has a quarter of a unit.
  const double alone = 0.45 + step_microseconds(call, kernel.spec,
                                                128.0 * config.rows / std::max(config.threads, 1));
  const double waiting =
      on_hopper ? 0 : std::ceil(blocks / resident) * steps * (kernel.is_general() ? 8 : alone);
  const double bytes = keys * sequences * call.key_heads * size_of(call.key_type) *
                       (args.head_size + args.value_size);
  const double share = on_hopper || config.is_for_decoding() ? 0.9 : 0.75;
  const double streaming =
      estimate_microseconds(1, bytes, share, static_cast<int64_t>(blocks), 0.0);
  // The partial results are written and read again.
  const double merging =
      tiling.splits == 1
          ? 0
          : estimate_microseconds(1, 2.0 * tiling.splits * static_cast<double>(split_bytes), 1,
                                  kMaxBlocks, on_hopper ? 4 : 0);
  // Hopper's pipeline takes long to fill and to drain, which few rows do not win back.
  const double starting = kernel.is_persistent() && rows <= 32 ? 4 : 0;
  return {tiling, std::max({multiplying, waiting, streaming}) +
                      (multiplying + waiting + streaming) / 8 + merging + starting};
}

Schedule balanced(const Schedule& even, const Call& call, const Kernel& kernel) {
  // A shorter call could not win back the list's launch.
  constexpr double kWorthAList = 100;
  constexpr int kMostTokens = 16;
  const AttentionArgs& args = call.args;
  const ck_tile::RowPartition& partition = args.partition;
  const bool skips_some =
      partition.rows.starts && (partition.min_length > 0 || partition.max_length > 0);
  Tiling tiling = even.tiling;
  if (partition.shares_slots()) {
    // Gaps would leave some persistent blocks with several times the tiles of others.
    if (!skips_some || !kernel.is_persistent()) return even;
    tiling.rule.emplace();
  } else {
    if (!can_split(call, kernel) || partition.slot_tokens() > kMostTokens ||
        partition.sequences < 2 || (!args.keys.has_lengths() && !args.keys.starts) ||
        (!skips_some && even.microseconds < kWorthAList)) {
      return even;
    }
    tiling.rule = {tiling.splits * partition.sequences, kLeastSplitKeys,
                   AttentionArgs::kMostSplits};
  }
  if (can_list(call, kernel, tiling) && Scratch(call, tiling).bytes() <= 2 * kMostPartialBytes)
    return {tiling, even.microseconds};
  constexpr double kUsualImbalance = 1.5;
  return {even.tiling, even.microseconds * kUsualImbalance};
}

Schedule invariant_schedule(const Call& call, const Kernel& kernel) {
  constexpr int kUsualSequences = 16;
  constexpr int kUsualTokens = 4096;
  Call usual = call;
  usual.has_bias = false;
  usual.args.mask = {ck_tile::MaskArgs::kUnlimited, ck_tile::MaskArgs::kUnlimited, false};
  usual.args.keys = {{}, {}, {}, kUsualTokens};
  usual.args.partition = {};
  usual.args.partition.rows.tokens = is_decoding(call) ? 1 : kUsualTokens;
  usual.args.partition.sequences = kUsualSequences;
  Schedule schedule = schedule_of(usual, kernel, 0);
  Tiling& tiling = schedule.tiling;
  tiling.splits = 1;
  if (is_decoding(call) && can_split(call, kernel)) {
    // With many heads, a shorter split would write as much as it reads.
    const int keys = std::max(kLeastSplitKeys, 16 * tiling.bundled_heads);
    constexpr int64_t kMostSplits = 32;
    constexpr int64_t kMostBytesOfAToken = 1 << 20;
    const int64_t fitting = kMostBytesOfAToken * kUsualSequences / Scratch::split_bytes(usual);
    const auto most = static_cast<int>(std::clamp<int64_t>(fitting, 1, kMostSplits));
    tiling.rule = {0, keys, std::min(call.args.keys.tokens / keys + 1, most)};
  } else if (call.args.partition.shares_slots() && kernel.is_persistent()) {
    tiling.rule.emplace();
    if (!can_list(call, kernel, tiling)) tiling.rule.reset();
  }
  return schedule;
}

}  // namespace ck::attention
