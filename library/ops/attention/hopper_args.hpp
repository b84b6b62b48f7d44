// Describing attention to the Hopper kernels. Only a build for Hopper defines the last two
// functions.
#pragma once

#include <numeric>

#include "ck_tile/ops/attention/config.hpp"
#include "ops/attention/call.hpp"

namespace ck::attention {

/// No box spans two pages.
inline int box_rows_of_keys(const Call& call, const ck_tile::AttentionConfig& config) {
  const bool has_pages = call.args.keys.tokens > call.key_tokens;
  return has_pages ? std::gcd(call.key_tokens, config.keys) : config.keys;
}

/// The heads and the batch of a tensor, as the one dimension that a `TokenMap` has for both.
struct OuterUnits {
  OuterUnits(const HeadTensor& tensor, int heads, int entries) {
    const std::int64_t head_bytes = heads > 1 ? tensor.head_stride : 0;
    const std::int64_t batch_bytes = entries > 1 ? tensor.batch_stride : 0;
    bytes = std::gcd(head_bytes, batch_bytes);
    if (bytes == 0) return;
    head = head_bytes / bytes;
    batch = batch_bytes / bytes;
    last = (heads - 1) * head + (entries - 1) * batch;
  }

  std::int64_t bytes = 0;
  std::int64_t head = 0;
  std::int64_t batch = 0;
  std::int64_t last = 0;
};

ck_tile::TokenMap map_of(const InputTensor& tensor, int box_rows);

/// Adds the maps to `args`. No tensor is empty, and TMA can address them all.
ck_tile::HopperAttentionArgs make_hopper_args(const Call& call, const ck_tile::AttentionArgs& args,
                                              const ck_tile::AttentionSpec& spec);

}  // namespace ck::attention
