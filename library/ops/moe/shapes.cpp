#include "ops/moe/shapes.hpp"

#include <fmt/format.h>

#include "ck_tile/ops/moe/routing_args.hpp"
#include "ops/quant/require.hpp"
#include "ops/quant/shapes.hpp"
#include "platform/f8_encodings.hpp"

namespace ck::moe {
namespace {

using namespace quant;
using ck_tile::ceil_div;
using std::int64_t;
using enum DataType;

void check_limits(int64_t pairs, int64_t experts, int64_t features) {
  require(pairs < 1 << 24 && experts <= 1 << 16 && features <= 1 << 17,
          "the limits are tokens * topk below 2^24, 2^16 experts, and 2^17 features");
}

/// One of w1 and w2, and what goes with it.
struct Matrices {
  std::string name;
  const InputTensor& weights;
  const std::optional<InputTensor>& bias;
  const std::optional<InputTensor>& scale;
  const std::optional<InputTensor>& zero;
  const std::optional<InputTensor>& factor;

  void check(const ExpertsProblem& p, int64_t rows, int64_t k) const {
    const int64_t experts = p.w1.lengths[0];
    const DataType type = weight_type(weights.type, p.format);
    if (weights.type != p.x.type || p.format != WeightFormat::plain) {
      check_weight_type(name.c_str(), weights.type, p.format, k);
    } else {
      require(!scale && !factor && weights.lengths.size() == 3,
              "only narrow weights have scales or are preshuffled, and {} holds {}", name,
              name_of(type));
    }
    Lengths lengths{experts, rows, ceil_div(k, values_in(type))};
    if (weights.lengths.size() > 3) {
      lengths = packed_lengths(k, rows, type, Packing::preshuffled);
      lengths.insert(lengths.begin(), experts);
    }
    require_shape(name.c_str(), weights, lengths, false);
    if (lengths.size() > 3) require_packed(name.c_str(), weights);
    const Lengths groups{experts, ceil_div(rows, p.block_n), ceil_div(k, p.block_k)};
    check_group_scale((name + "_scale").c_str(), scale, groups);
    check_zero((name + "_zero").c_str(), zero, type, groups);
    check_scale((name + "_factor").c_str(), factor, {experts, rows});
    if (bias) require_one_of((name + "_bias").c_str(), bias->type, {f32, bf16, f16});
    require_shape((name + "_bias").c_str(), bias, {experts, rows});
  }
};

}  // namespace

void check(const MoeSortingProblem& p) {
  const Lengths& pairs = p.topk_ids.lengths;
  require(pairs.size() == 2 && pairs[0] < 1 << 24 && pairs[1] < 256,
          "topk_ids is [{}], and must be [tokens x topk], below 2^24 and 256",
          fmt::join(pairs, " x "));
  require_type("topk_ids", p.topk_ids.type, i32);
  require_tensor("weights", p.weights, f32, pairs);
  require(p.experts >= 0 && p.unit_size >= 1, "there are {} experts and a unit has {} entries",
          p.experts, p.unit_size);
  const int64_t capacity = moe_sorting_capacity(pairs[0], pairs[1], p.experts, p.unit_size);
  require(capacity <= kMaxIndexed, "{} entries are more than i32 can count", capacity);
  require_vector("token_ids", p.token_ids, i32, capacity);
  require_vector("sorted_weights", p.sorted_weights, f32, capacity);
  require_vector("expert_ids", p.expert_ids, i32, (capacity + p.unit_size - 1) / p.unit_size);
  require_vector("total", p.total, i32, 1);
  if (p.expert_mask) require_vector("expert_mask", *p.expert_mask, i32, p.experts);
  if (p.local_tokens) require_vector("local_tokens", *p.local_tokens, i32, 1);
  if (p.moe_buf) require_packed("moe_buf", *p.moe_buf);
}

void check(const MoeProblem& p) {
  const int64_t tokens = lengths_of("x", p.x)[0];
  const int64_t hidden = p.x.lengths[1];
  const int64_t experts = lengths_of("gate", p.gate, 3)[0];
  const int64_t inner = p.gate.lengths[1];
  const DataType f8 = f8_for(p.gate.type);
  require_one_of("x", p.x.type, {bf16, f16});
  require_one_of("logits", p.logits.type, {f32, bf16, f16});
  require_one_of("gate", p.gate.type, {p.x.type, f8});
  require_type("up", p.up.type, p.gate.type);
  require_type("down", p.down.type, p.gate.type);
  require_type("out", p.out.type, p.x.type);
  require_shape("logits", p.logits, {tokens, experts}, false);
  require_shape("gate", p.gate, {experts, inner, hidden}, false);
  require_shape("up", p.up, {experts, inner, hidden}, false);
  require_shape("down", p.down, {experts, hidden, inner}, false);
  require_shape("out", p.out, {tokens, hidden});
  require(p.topk >= 1 && p.topk <= std::min<int64_t>(experts, 255),
          "topk is {}, and must be from 1 to the {} experts, and below 256", p.topk, experts);
  check_limits(tokens * p.topk, experts, std::max(hidden, inner));
  require(p.gate.type == f8 || !(p.gate_scale || p.up_scale || p.down_scale),
          "only weights of {} have scales", name_of(f8));
  check_scale("gate_scale", p.gate_scale, {experts, inner});
  check_scale("up_scale", p.up_scale, {experts, inner});
  check_scale("down_scale", p.down_scale, {experts, hidden});
}

void check(const RoutingProblem& p) {
  using Limits = ck_tile::RoutingArgs;
  const int64_t tokens = lengths_of("logits", p.logits)[0];
  const int64_t experts = p.logits.lengths[1];
  const int64_t topk = lengths_of("ids", p.ids)[1];
  require_one_of("logits", p.logits.type, {f32, bf16, f16});
  require_tensor("ids", p.ids, i32, {tokens, topk});
  require_tensor("weights", p.weights, f32, {tokens, topk});
  if (p.bias) require_one_of("bias", p.bias->type, {f32, bf16, f16});
  require_shape("bias", p.bias, {experts});
  require(tokens <= 1 << 22 && experts <= Limits::kMostExperts && topk <= Limits::kMostChosen,
          "the limits are 2^22 tokens, {} experts, and a topk of {}", Limits::kMostExperts,
          Limits::kMostChosen);
  require(p.groups >= 1 && p.groups <= Limits::kMostGroups && experts % p.groups == 0,
          "groups is {}, and must divide the {} experts, and be from 1 to {}", p.groups, experts,
          Limits::kMostGroups);
  require(p.top_groups >= 1 && p.top_groups <= p.groups,
          "top_groups is {}, and must be from 1 to the {} groups", p.top_groups, p.groups);
  require(topk <= experts / p.groups * p.top_groups,
          "topk is {}, and only {} experts can be chosen", topk, experts / p.groups * p.top_groups);
}

void check(const ExpertsProblem& p) {
  const int64_t tokens = lengths_of("x", p.x)[0];
  const int64_t hidden = p.x.lengths[1];
  const int64_t topk = lengths_of("ids", p.ids)[1];
  require_one_of("x", p.x.type, {bf16, f16});
  require_tensor("out", p.out, p.x.type, p.x.lengths);
  require_tensor("ids", p.ids, i32, {tokens, topk});
  if (p.ids_high) require_tensor("ids_high", *p.ids_high, i32, {tokens, topk});
  require_one_of("weights", p.weights.type, {f32, bf16, f16});
  require_shape("weights", p.weights, {tokens, topk}, false);
  require(topk >= 1 && topk < 256, "a token has {} slots, and must have from 1 to 255", topk);
  require(p.inner >= 0, "inner is {}, and must not be negative", p.inner);
  require(p.limit >= 0, "limit is {}, and must be at least 0", p.limit);
  require(!p.w1.lengths.empty(), "w1 has no dimensions");
  require_type("w2", p.w2.type, p.w1.type);
  check_limits(tokens * topk, p.w1.lengths[0], std::max<int64_t>(hidden, p.inner));
  check_blocks(p.block_n, p.block_k);
  Matrices{"w1", p.w1, p.w1_bias, p.w1_scale, p.w1_zero, p.w1_factor}.check(p, 2 * int64_t{p.inner},
                                                                            hidden);
  Matrices{"w2", p.w2, p.w2_bias, p.w2_scale, p.w2_zero, p.w2_factor}.check(p, hidden, p.inner);
}

}  // namespace ck::moe
