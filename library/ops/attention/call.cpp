#include "ops/attention/call.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "ops/attention/shapes.hpp"
#include "ops/dropout_rate.hpp"
#include "runtime/tensors.hpp"

namespace ck::attention {
namespace {

using ck_tile::Divisor;
using std::int64_t;

int length(const InputTensor& tensor, int dimension) {
  return static_cast<int>(tensor.lengths[dimension]);
}

HeadTensor view_if(const std::optional<InputTensor>& tensor, int dimensions = kAll) {
  return tensor ? view_of(*tensor, dimensions) : HeadTensor{};
}

int bound_of(int given) {
  constexpr int kUnlimited = ck_tile::MaskArgs::kUnlimited;
  return given < 0 ? kUnlimited : std::min(given, kUnlimited);
}

Call common_call(const auto& p, int features) {
  const Sequences& s = p.sequences;
  Call call{.type = p.query.type,
            .key_type = p.key.type,
            .value_type = p.value.type,
            .batch = length(p.query, 0),
            .heads = length(p.query, 1),
            .key_batch = length(p.key, 0),
            .key_heads = length(p.key, 1),
            .key_tokens = length(p.key, 2)};
  ck_tile::AttentionArgs& args = call.args;
  args.query = view_of(p.query);
  args.key = view_of(p.key);
  args.value = view_of(p.value);
  args.out = view_of(as_input(p.out));
  args.head_size = features;
  args.value_size = length(p.value, 3);
  args.out_type = p.out.type;
  args.scale = static_cast<float>(p.scale.value_or(1 / std::sqrt(std::max(features, 1))));
  args.gain = 1;
  args.partition.rows = {indices_of(s.query_starts), indices_of(s.query_lengths),
                         indices_of(s.cumulative_query_lengths), length(p.query, 2)};
  args.partition.sequences = static_cast<int>(count_of(s, p.query));
  args.partition.min_length = s.min_query_length;
  args.partition.max_length = std::max(s.max_query_length, 0);
  args.keys = {indices_of(s.key_starts), indices_of(s.key_lengths),
               indices_of(s.cumulative_key_lengths), call.key_tokens};
  args.mask = {bound_of(p.mask.left), bound_of(p.mask.right), p.mask.bottom_right};
  args.clears_margins = s.clears_margins;
  args.bias_keys = INT32_MAX;
  args.dropout.threshold = 0xff;
  call.is_adjusted = args.scale < 0x1p-64F;
  return call;
}

void set_bias(ck_tile::AttentionArgs& args, const InputTensor& bias, int dimensions) {
  args.bias = view_of(bias, dimensions);
  if (bias.lengths.back() != 1) args.bias_keys = static_cast<int>(bias.lengths.back());
  args.bias_type = bias.type;
  const int size = size_of(bias.type);
  args.bias_in_pairs = is_made_of(args.bias, size, 0, 2 * size) && is_aligned(args.bias, 2 * size);
}

ck_tile::BlockScales scales_of(const std::optional<InputTensor>& scales,
                               const std::optional<InputTensor>& starts, unsigned block) {
  if (!scales) return {};
  const HeadTensor view = view_of(*scales, kBatch | kHeads | kFeatures);
  if (block == 0) return {view, {}, 0, INT32_MAX / 2};  // Its one scale broadcasts.
  return {view, indices_of(starts), std::countr_zero(block), length(*scales, 2) - 1};
}

}  // namespace

HeadTensor view_of(const InputTensor& tensor, int dimensions) {
  std::array<int64_t, 4> strides{};
  for (std::size_t d = 0, next = 0; d < strides.size(); ++d) {
    if ((dimensions & kBatch >> d) != 0)
      strides[d] = stride_of(tensor, next++) * size_of(tensor.type);
  }
  return {static_cast<char*>(const_cast<void*>(tensor.data)), strides[0], strides[1], strides[2],
          strides[3]};
}

ck_tile::IndexVector indices_of(const std::optional<InputTensor>& tensor) {
  if (!tensor || is_empty(*tensor)) return {};
  // A problem without pointers must be planned as it will be with them. It is never launched.
  static constexpr int kNeverRead = 0;
  return {tensor->data == nullptr ? &kNeverRead : static_cast<const int*>(tensor->data),
          tensor->strides.back()};
}

ck_tile::CacheScale cache_scale_of(double on_host, const std::optional<InputTensor>& on_device) {
  return {static_cast<float>(on_host), view_if(on_device, kHeads)};
}

ck_tile::PageTable page_table_of(const CacheMap& map, const InputTensor& cache, int& tokens) {
  const std::optional<InputTensor>& table = map.page_table ? map.page_table : map.cache_batches;
  tokens = length(cache, 2) * (map.page_table ? length(*map.page_table, 1) : 1);
  if (!table) return {};
  return {indices_of(table), table->strides[0], Divisor::of(cache.lengths[2]), length(cache, 0)};
}

Call call_of(const AttentionProblem& p) {
  Call call = common_call(p, length(p.query, 3));
  ck_tile::AttentionArgs& args = call.args;
  args.page_table = page_table_of(p.cache, p.key, args.keys.tokens);
  if (p.log_sum_exp) args.log_sum_exp = view_of(as_input(*p.log_sum_exp), kAll & ~kFeatures);
  const CacheScales& scales = p.cache_scales;
  args.key_scale = cache_scale_of(scales.key_scale, scales.device_key_scale);
  args.value_scale = cache_scale_of(scales.value_scale, scales.device_value_scale);
  args.sinks = view_if(p.sinks, kHeads);
  args.sink_type = p.sinks ? p.sinks->type : DataType::f32;
  args.soft_cap = static_cast<float>(p.soft_cap);
  if (p.bias) set_bias(args, *p.bias, kAll);
  call.has_bias = p.bias.has_value();
  args.slopes = view_if(p.alibi_slopes, kBatch | kHeads);
  args.slopes_bottom_right = p.mask.bottom_right || (p.mask.left < 0 && p.mask.right < 0);
  const DropoutRate rate = DropoutRate::of(p.dropout);
  using Words = decltype(args.dropout.seed);
  args.dropout = {std::bit_cast<Words>(p.seed),
                  std::bit_cast<Words>(p.offset),
                  indices_of(p.device_seed),
                  indices_of(p.device_offset),
                  static_cast<std::uint32_t>(rate.largest_kept),
                  call.heads};
  args.gain = static_cast<float>(rate.gain());
  if (p.random) {
    call.random = view_of(as_input(*p.random));
    call.random_keys = static_cast<int>(p.random->lengths[3]);
  }
  call.is_adjusted =
      call.is_adjusted || p.soft_cap > 0 || p.bias || p.alibi_slopes || p.dropout > 0;
  return call;
}

Call call_of(const SageAttentionProblem& p) {
  Call call = common_call(p, static_cast<int>(features_of(p)));
  const ScaleBlocks blocks = blocks_of(p.scale_mode);
  call.args.in_int4 = p.precision == SagePrecision::int4 && p.query.type == DataType::i8;
  call.args.query_scales = scales_of(p.query_scale, p.query_scale_starts, blocks.query);
  call.args.key_scales = scales_of(p.key_scale, p.key_scale_starts, blocks.key);
  call.args.value_scales = view_if(p.value_scale, kAll & ~kTokens);
  return call;
}

Call call_of(const GemmGemmProblem& p) {
  const auto with_head = [](auto tensor) {
    tensor.lengths.insert(tensor.lengths.begin() + 1, 1);
    tensor.strides.insert(tensor.strides.begin() + 1, 0);
    return tensor;
  };
  Call call = common_call(
      AttentionProblem{with_head(p.a), with_head(p.b0), with_head(p.b1), with_head(p.out)},
      length(p.a, 2));
  if (p.d0) set_bias(call.args, *p.d0, kAll & ~kHeads);
  call.args.addend = view_if(p.d1, kAll & ~kHeads);
  call.args.relu = p.relu;
  return call;
}

ck_tile::RowPartition tiled(ck_tile::RowPartition partition, int heads, int key_heads,
                            Tiling tiling) {
  const bool is_grouped = partition.shares_slots();
  const int64_t rows = int64_t{partition.slot_tokens()} * tiling.bundled_heads;
  const int64_t slots =
      is_grouped ? rows / tiling.rows + partition.sequences : ck_tile::ceil_div(rows, tiling.rows);
  const int bundles = heads / tiling.bundled_heads;
  partition.splits = Divisor::of(tiling.splits);
  partition.value_parts = Divisor::of(tiling.value_parts);
  partition.slots = Divisor::of(slots);
  partition.bundles = Divisor::of(bundles);
  partition.bundled_heads = Divisor::of(tiling.bundled_heads);
  partition.bundles_per_key_head = Divisor::of(bundles / std::max(key_heads, 1));
  partition.tile_rows = Divisor::of(tiling.rows);
  const int entries = is_grouped ? std::min(partition.sequences, 1) : partition.sequences;
  partition.count =
      static_cast<int>(slots * entries * bundles * tiling.value_parts * tiling.splits);
  return partition;
}

bool is_made_of(const HeadTensor& tensor, int element_bytes, int features, int piece_bytes) {
  const int64_t all = tensor.batch_stride | tensor.head_stride | tensor.token_stride |
                      int64_t{features} * element_bytes;
  return tensor.feature_stride == element_bytes && all % piece_bytes == 0;
}

}  // namespace ck::attention
