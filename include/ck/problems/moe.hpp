// A mixture of experts: its routing, and a whole layer.
#pragma once

#include <cstdint>
#include <optional>

#include "ck/problems/fields.hpp"
#include "ck/problems/quant.hpp"
#include "ck/tensor.hpp"
#include "ck_tile/ops/moe/choices.hpp"

namespace ck {

using ck_tile::ExpertScore;
using ck_tile::Gate;

/// Groups the (token, slot) pairs by expert, in order, and pads each group to whole units. A pair
/// whose expert is out of range is skipped. Weights are f32, and all else but `moe_buf` is i32.
struct MoeSortingProblem {
  InputTensor topk_ids = {};  ///< [tokens, topk], with tokens below 2^24 and topk below 256.
  InputTensor weights = {};   ///< The same.
  int experts = 0;
  int unit_size = 1;

  /// At least `moe_sorting_capacity` entries each. An id is token + (slot << 24); padding is
  /// tokens + (topk << 24), with the weight 0. It also follows the total, up to the capacity.
  OutputTensor token_ids = {};
  OutputTensor sorted_weights = {};
  /// The expert of each unit: at least the capacity over `unit_size`, rounded up. Past the total
  /// it is -1.
  OutputTensor expert_ids = {};
  /// The entries written and, if its length is 2, the count of tokens.
  OutputTensor total = {};

  /// Packed, of any type and rank. It is zeroed.
  std::optional<OutputTensor> moe_buf = {};
  /// [experts]. Those marked 0 are dropped, and the others are numbered consecutively.
  std::optional<InputTensor> expert_mask = {};
  /// [1]. Replaces the count of tokens, to which it is clamped.
  std::optional<InputTensor> local_tokens = {};
  /// If false, ids are bare token numbers.
  bool pack_slots = true;
};
CK_FIELDS(MoeSortingProblem, "moe_sorting", topk_ids, weights, experts, unit_size, token_ids,
          sorted_weights, expert_ids, total, moe_buf, expert_mask, local_tokens, pack_slots)

constexpr std::int64_t moe_sorting_capacity(std::int64_t tokens, std::int64_t topk,
                                            std::int64_t experts, std::int64_t unit_size) {
  return tokens * topk + experts * (unit_size - 1);
}

/// Each token x gives the sum, over the `topk` experts with the largest logits, of
/// softmax(logits) * down (silu(gate x) * (up x)). It needs its workspace.
struct MoeProblem {
  /// [tokens, hidden]: bf16 or f16, with tokens * topk below 2^24.
  InputTensor x = {};
  /// [tokens, experts]: f32, bf16 or f16. Of equals, the first wins.
  InputTensor logits = {};
  /// [experts, inner, hidden] twice, and [experts, hidden, inner]. All hold x's type, or all
  /// one f8. Each row that meets them is then quantised to it, with a scale of its own.
  InputTensor gate = {};
  InputTensor up = {};
  InputTensor down = {};
  /// Like x.
  OutputTensor out = {};
  /// From 1 to the experts, and below 256.
  int topk = 1;
  /// A token's weights are divided by their sum.
  bool renormalize = false;
  /// Only for f8: f32, with the first two lengths of their weights, or 1 to broadcast.
  std::optional<InputTensor> gate_scale = {};
  std::optional<InputTensor> up_scale = {};
  std::optional<InputTensor> down_scale = {};
};
CK_FIELDS(MoeProblem, "fused_moe", x, logits, gate, up, down, out, topk, renormalize, gate_scale,
          up_scale, down_scale)

/// The experts with the largest score + bias, best first, and their scores without the bias. Of
/// equals the first wins, and NaN counts as the largest.
struct RoutingProblem {
  /// [tokens, experts]: f32, bf16 or f16, with up to 4096 experts.
  InputTensor logits = {};
  /// [tokens, topk] of f32 and of i32, with topk below 256.
  OutputTensor weights = {};
  OutputTensor ids = {};
  ExpertScore scoring = ExpertScore::softmax;
  /// [experts]: f32, bf16 or f16.
  std::optional<InputTensor> bias = {};
  /// The experts form up to 32 groups of one size, each worth the sum of its two best. Only those
  /// of the `top_groups` best can be chosen.
  int groups = 1;
  int top_groups = 1;
  /// A token's weights are divided by their sum plus 1e-20, and then multiplied by `scale`.
  bool renormalize = false;
  double scale = 1;
};
CK_FIELDS(RoutingProblem, "moe_routing", logits, weights, ids, scoring, bias, groups, top_groups,
          renormalize, scale)

/// Each token x gives the sum over its slots of weight * (w2 gate(w1 x + w1_bias) + w2_bias), with
/// the matrices of the slot's expert. A slot whose id is out of range is skipped. It needs its
/// workspace, and has the limits of a `MoeProblem`.
struct ExpertsProblem {
  /// [tokens, hidden]: bf16 or f16.
  InputTensor x = {};
  /// [tokens, topk]: i32, and f32, bf16 or f16.
  InputTensor ids = {};
  InputTensor weights = {};
  /// [experts, 2 inner, hidden] and [experts, hidden, inner], of one type: x's, or that of a
  /// `ScaledGemmProblem`'s B. Their rows then count bytes, or each matrix is preshuffled.
  InputTensor w1 = {};
  InputTensor w2 = {};
  /// Like x.
  OutputTensor out = {};
  int inner = 0;
  Gate gate = Gate::silu;
  /// For `Gate::clamped`.
  double limit = 7;
  /// The rows of w1 are a gate and its up projection in turn. Otherwise the gates come first.
  bool interleaved = false;
  /// [experts, rows]: f32, bf16 or f16. These and all that follow broadcast where their length
  /// is 1.
  std::optional<InputTensor> w1_bias = {};
  std::optional<InputTensor> w2_bias = {};

  // For narrow weights, as in a `ScaledGemmProblem`.
  WeightFormat format = WeightFormat::plain;
  int block_n = 1;
  int block_k = 128;
  /// [experts, rows / block_n, K / block_k].
  std::optional<InputTensor> w1_scale = {};
  std::optional<InputTensor> w2_scale = {};
  std::optional<InputTensor> w1_zero = {};
  std::optional<InputTensor> w2_zero = {};
  /// [experts, rows].
  std::optional<InputTensor> w1_factor = {};
  std::optional<InputTensor> w2_factor = {};
  /// The high words of 64-bit ids.
  std::optional<InputTensor> ids_high = {};
};
CK_FIELDS(ExpertsProblem, "fused_experts", x, ids, weights, w1, w2, out, inner, gate, limit,
          interleaved, w1_bias, w2_bias, format, block_n, block_k, w1_scale, w2_scale, w1_zero,
          w2_zero, w1_factor, w2_factor, ids_high)

}  // namespace ck
