#include "attention/hopper_args.hpp"
#include "tensor_map.hpp"

namespace ck::attention {
namespace {

/// `lengths` are those of the features, the tokens, the heads and the batch.
ck_tile::TokenMap map_of(const HeadTensor& tensor, DataType type, std::array<int, 4> lengths,
                         int box_rows) {
  const auto [features, tokens, heads, batch] = lengths;
  const int size = size_of(type);
  const std::int64_t token = tensor.token_stride / size;
  // A load's two coordinates add up to its token plus `tokens`.
  return {make_tensor_map({.data = tensor.data - tokens * tensor.token_stride,
                           .type = type,
                           .lengths = {features, tokens, tokens + 1, heads, batch},
                           .outer_strides = {token, token, tensor.head_stride / size,
                                             tensor.batch_stride / size},
                           .box_row_bytes = 128,
                           .box_rows = box_rows,
                           .rank = 5}),
          tokens, box_rows};
}

}  // namespace

ck_tile::HopperAttentionArgs make_hopper_args(const Call& call,
                                              const ck_tile::AttentionSpec& spec) {
  const ck_tile::AttentionArgs& args = call.args;
  const auto of_keys = [&](const HeadTensor& tensor, int features) {
    return map_of(tensor, spec.type, {features, call.key_tokens, call.key_heads, call.key_batch},
                  box_rows_of_keys(call, spec.config));
  };
  return {map_of(args.query, spec.type,
                 {args.head_size, args.partition.rows.tokens, call.heads, call.batch},
                 spec.config.rows),
          of_keys(args.key, args.head_size),
          size_of(spec.type) == 2
              ? of_keys(args.value, args.value_size)
              : map_of(args.value, spec.value_type,
                       {spec.config.keys, static_cast<int>(call.transposed_rows), call.key_heads,
                        call.key_batch},
                       spec.config.value),
          {},
          0};
}

}  // namespace ck::attention
