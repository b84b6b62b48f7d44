#include "ops/attention/hopper_args.hpp"
#include "platform/nvidia/tensor_map.hpp"

namespace ck::attention {
namespace {

/// `lengths` are those of the features, the tokens, the heads and the batch.
ck_tile::TokenMap map_of(const HeadTensor& tensor, DataType type, std::array<int, 4> lengths,
                         int box_rows) {
  const auto [features, tokens, heads, batch] = lengths;
  const int size = size_of(type);
  const std::int64_t token = tensor.token_stride / size;
  constexpr int kWindow = ck_tile::TokenMap::kWindow;
  constexpr std::int64_t kWrappingStride = std::int64_t{1} << 34;
  const std::int64_t back = -tensor.token_stride & (kWrappingStride - 1);
  const OuterUnits outer(tensor, heads, batch);
  return {make_tensor_map({.data = tensor.data,
                           .type = type,
                           .lengths = {features, kWindow, kWindow + 1, tokens + 1, outer.last + 1},
                           .outer_strides = {token, back / size, token, outer.bytes / size},
                           .box_row_bytes = 128,
                           .box_rows = box_rows,
                           .rank = 5}),
          static_cast<int>(outer.head), static_cast<int>(outer.batch), box_rows};
}

}  // namespace

ck_tile::TokenMap map_of(const InputTensor& tensor, int box_rows) {
  const auto length = [&](int dim) { return static_cast<int>(tensor.lengths[dim]); };
  return map_of(view_of(tensor), tensor.type, {length(3), length(2), length(1), length(0)},
                box_rows);
}

ck_tile::HopperAttentionArgs make_hopper_args(const Call& call, const ck_tile::AttentionArgs& args,
                                              const ck_tile::AttentionSpec& spec) {
  const auto of_keys = [&](const HeadTensor& tensor, int features) {
    return map_of(tensor, spec.key_storage,
                  {features, call.key_tokens, call.key_heads, call.key_batch},
                  box_rows_of_keys(call, spec.config));
  };
  return {map_of(args.query, spec.type,
                 {args.head_size, args.partition.rows.tokens, call.heads, call.batch},
                 spec.config.rows),
          of_keys(args.key, args.head_size),
          size_of(spec.type) == 2
              ? of_keys(args.value, args.value_size)
              : map_of(args.value, spec.value_type,
                       {spec.config.keys,
                        call.key_tokens / spec.config.keys *
                            ck_tile::round_up(args.value_size, call.value_padding),
                        call.key_heads, call.key_batch},
                       spec.config.value),
          args.bias_is_staged
              ? map_of(args.bias, args.bias_type,
                       {args.bias_keys, args.partition.rows.tokens, call.heads, call.batch},
                       spec.config.rows)
              : ck_tile::TokenMap{},
          args,
          0};
}

}  // namespace ck::attention
