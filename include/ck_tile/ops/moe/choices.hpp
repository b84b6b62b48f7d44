// The kinds of MoE layers. Host headers include this file, so it stays C++17.
#pragma once

#include "ck_tile/core/basics.hpp"

namespace ck_tile {

/// What an expert makes of its gate g and its up projection u.
enum class Gate : uint8_t {
  silu,       ///< silu(g) u.
  gelu,       ///< gelu(g) u.
  fast_gelu,  ///< The same with the tanh approximation.
  clamped,    ///< gpt-oss's: g sigmoid(1.702 g) (u + 1), with g at most a limit, and u within it.
};

/// What turns a token's logits into the scores of its experts.
enum class ExpertScore : uint8_t { softmax, sigmoid };

}  // namespace ck_tile
