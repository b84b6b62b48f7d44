#include "ops/attention/sage_inputs.hpp"

#include "ops/attention/schedule.hpp"

namespace ck::attention {
namespace {

using ck_tile::ceil_div;
using ck_tile::kChunkBytes;
using ck_tile::round_up;
using ck_tile::SageOperand;
using std::int64_t;
using Role = SageOperand::Role;

int batch_of(const ck_tile::RowPartition& partition) {
  return partition.rows.starts ? 1 : partition.sequences;
}

/// As `Span::first_block` numbers them.
int64_t block_count(const ck_tile::RowPartition& partition, int shift) {
  return (partition.rows.tokens >> shift) + (partition.rows.starts ? partition.sequences : 1);
}

}  // namespace

SageInputs::SageInputs(const Call& given, SagePrecision precision, const Kernel& kernel,
                       Workspace& workspace)
    : call_(given), quantizes_(size_of(given.type) == 2), workspace_(&workspace) {
  ck_tile::AttentionArgs& args = call_.args;
  call_.type = call_.key_type = kernel.spec.type;
  call_.value_type = kernel.spec.value_type;
  call_.value_padding = kChunkBytes;
  args.head_size = round_up(args.head_size, kChunkBytes);
  args.in_int4 = false;

  const int sequences = args.partition.sequences;
  // Enough parts to fill a device.
  const int64_t parts = std::min(512 / std::max<int64_t>(1, int64_t{sequences} * given.key_heads),
                                 int64_t{given.key_tokens} / 512);
  args_.parts = ck_tile::Divisor::of(round_up<int64_t>(
      std::clamp<int64_t>(parts, 1, ck_tile::SagePrepareArgs::kMostParts), args_.kClasses));
  args_.strips =
      ck_tile::Divisor::of(ceil_div(std::max(args.head_size, args.value_size), args_.kStrip));
  args_.mask = args.mask;
  auto& [value, key, query] = args_.operands.values;
  value = operand(Role::value, given);
  key = operand(Role::key, given);
  query = operand(Role::query, given);
  if (precision != SagePrecision::f8)
    query.limit = key.limit = precision == SagePrecision::int4 ? 7 : 127;

  args.query = query.to =
      allocate(given.batch, given.heads, query.partition.rows.tokens, args.head_size, 1);
  key.is_tiled = value.is_tiled = kernel.is_for_hopper();
  const int64_t tiles = block_count(key.partition, SageOperand::kTileShift);
  if (key.is_tiled) call_.key_tokens = static_cast<int>(tiles * SageOperand::kTileTokens);
  args.key = key.to =
      allocate(given.key_batch, given.key_heads, call_.key_tokens, args.head_size, 1);
  const int value_size = round_up(args.value_size, kChunkBytes);
  args.value = value.to =
      value.is_tiled ? allocate(given.key_batch, given.key_heads, tiles * value_size,
                                SageOperand::kTileTokens, 1)
                     : allocate(given.key_batch, given.key_heads, given.key_tokens, value_size, 1);

  if (quantizes_) {
    args.query_scales = allocate_scales(query, SageOperand::kQueryShift);
    args.key_scales = allocate_scales(key, SageOperand::kKeyShift);
    query.scales = args.query_scales.scales;
    key.scales = args.key_scales.scales;
    value.scales = args.value_scales =
        allocate(sequences, given.key_heads, 1, value_size, sizeof(float));
    for (SageOperand* each : {&value, &key}) {
      each->statistics =
          allocate(sequences, given.key_heads, args_.parts.value, each->features, sizeof(float));
    }
  }
}

HeadTensor SageInputs::allocate(int batch, int heads, int64_t tokens, int64_t features, int size) {
  const int64_t row = features * size;
  const int64_t entry = row * tokens * heads;
  bytes_ += entry * batch;
  return {workspace_->take(entry * batch), entry, row * tokens, row, size};
}

SageOperand SageInputs::operand(Role role, const Call& given) {
  const ck_tile::AttentionArgs& args = given.args;
  ck_tile::RowPartition partition = args.partition;
  if (role != Role::query) {
    partition.rows = args.keys;
    partition.min_length = partition.max_length = 0;
  }
  const int heads = role == Role::query ? given.heads : given.key_heads;
  const bool is_value = role == Role::value;
  SageOperand made{};
  made.from = is_value ? args.value : role == Role::key ? args.key : args.query;
  made.partition = tiled(partition, heads, heads, {.rows = SageOperand::kTileTokens});
  made.role = role;
  made.from_type = is_value ? given.value_type : given.type;
  made.to_type = is_value ? call_.value_type : call_.type;
  made.features = is_value ? args.value_size : args.head_size;
  made.limit = call_.value_type == DataType::f8_ocp ? 448 : 240;
  made.from_int4 = args.in_int4 && !is_value;
  const int size = size_of(made.from_type);
  made.is_packed = !made.from_int4 && is_made_of(made.from, size, made.features, 8 * size) &&
                   is_aligned(made.from, 8 * size);
  return made;
}

ck_tile::BlockScales SageInputs::allocate_scales(const SageOperand& operand, int shift) {
  const ck_tile::RowPartition& partition = operand.partition;
  const int64_t blocks = block_count(partition, shift);
  return {allocate(batch_of(partition), static_cast<int>(partition.bundles.value), 1, blocks,
                   sizeof(float)),
          {},
          shift,
          static_cast<int>(blocks - 1)};
}

double SageInputs::microseconds() const {
  // The inputs are twice as large as the results, and most are read twice.
  return estimate_microseconds(
      quantizes_ ? 2 : 1, static_cast<double>(bytes_) * (quantizes_ ? 4.3 : 2), 0.7, INT32_MAX, 4);
}

void SageInputs::prepare(Launches& launches) const {
  if (quantizes_) {
    launch_tiles(sage_helpers(call_.value_type).statistics, args_,
                 2 * args_.parts.value * args_.strips.value * call_.key_heads *
                     call_.args.partition.sequences,
                 launches);
  }
  int64_t tiles = 0;
  for (const SageOperand& operand : args_.operands.values) tiles += operand.partition.count;
  launch_tiles(sage_helpers(call_.value_type).quantize, args_, tiles, launches);
}

}  // namespace ck::attention
