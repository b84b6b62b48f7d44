// Describing attention to the Hopper kernels. Only the nvidia platform defines `make_hopper_args`.
#pragma once

#include <numeric>

#include "attention/call.hpp"
#include "ck_tile/ops/attention/config.hpp"

namespace ck::attention {

/// No box spans two pages.
inline int box_rows_of_keys(const Call& call, const ck_tile::AttentionConfig& config) {
  const bool has_pages = call.args.keys.tokens > call.key_tokens;
  return has_pages ? std::gcd(call.key_tokens, config.keys) : config.keys;
}

/// Sets the maps. No tensor is empty, and TMA can address them all.
ck_tile::HopperAttentionArgs make_hopper_args(const Call& call, const ck_tile::AttentionSpec& spec);

}  // namespace ck::attention
