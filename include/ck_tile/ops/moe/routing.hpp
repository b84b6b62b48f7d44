// Chooses each token's experts and their weights. 32 lanes take a token.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/moe/routing_args.hpp"
#include "ck_tile/ops/quant/output.hpp"
#include "ck_tile/ops/rows/keys.hpp"

namespace ck_tile {

class RouteTokens {
  static constexpr int kLanes = RoutingArgs::kLanes;
  struct Scratch {
    /// The bits of the scores, and then their keys.
    Array<uint32_t, RoutingArgs::kMostExperts> scores;
    Array<float, RoutingArgs::kMostGroups> of_groups;
    Array<int, RoutingArgs::kMostChosen> chosen;
  };

 public:
  using Args = RoutingArgs;
  static constexpr int kThreads = Args::kTokensOfABlock * kLanes;
  using Shared = Array<Scratch, Args::kTokensOfABlock>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    const int number = arch::block_id() * Args::kTokensOfABlock + arch::thread_id() / kLanes;
    const int token = min(number, static_cast<int>(args.ids.rows) - 1);
    Scratch& scratch = shared[arch::thread_id() / kLanes];
    arch::await_earlier_kernels();
    const RouteTokens router(args, token);
    // Logits order as their scores do, and never tie by underflow.
    const bool ranks_logits = args.bias.data == nullptr && args.groups == 1;
    for (int e = lane(); e < args.experts; e += kLanes)
      scratch.scores[e] = bit_cast<uint32_t>(
          ranks_logits ? router.logit(e) : router.score(e) + bias_at(args.bias, e));
    const uint32_t groups = args.groups == 1 ? 1 : best_groups(args, scratch);
    choose(args, groups, scratch);

    const auto topk = static_cast<int>(args.ids.cols);
    float total = 0;
    for (int slot = lane(); slot < topk; slot += kLanes)
      total += router.score(scratch.chosen[slot]);
    total = across_lanes(total, [](float a, float b) { return a + b; });
    const float factor = args.renormalize ? args.scale / (total + 1e-20F) : args.scale;
    for (int slot = lane(); slot < topk && number == token; slot += kLanes) {
      const int expert = scratch.chosen[slot];
      store_values(args.ids, {token, slot}, Array<int, 1>{expert});
      store_values(args.weights, {token, slot}, Array<float, 1>{router.score(expert) * factor});
    }
  }

 private:
  CK_TILE_DEVICE RouteTokens(const Args& args, int token)
      : logits_(args.logits), is_softmax_(args.scoring == ExpertScore::softmax) {
    logits_.data =
        static_cast<const char*>(logits_.data) + token * logits_.row_stride * size_of(logits_.type);
    if (!is_softmax_) return;
    for (int e = lane(); e < args.experts; e += kLanes)
      largest_ = arch::max_or_nan(largest_, logit(e));
    largest_ = across_lanes(largest_, [](float a, float b) { return arch::max_or_nan(a, b); });
    for (int e = lane(); e < args.experts; e += kLanes) sum_ += arch::exp(logit(e) - largest_);
    sum_ = across_lanes(sum_, [](float a, float b) { return a + b; });
  }

  CK_TILE_DEVICE float logit(int expert) const { return bias_at(logits_, expert); }
  CK_TILE_DEVICE float score(int expert) const {
    return is_softmax_ ? arch::exp(logit(expert) - largest_) / sum_ : sigmoid(logit(expert));
  }

  CK_TILE_DEVICE static int lane() { return arch::thread_id() % kLanes; }

  template <class Combine>
  CK_TILE_DEVICE static float across_lanes(float value, Combine combine) {
    CK_TILE_UNROLL
    for (int bit = 1; bit < kLanes; bit *= 2)
      value = combine(value, bit_cast<float>(arch::exchange(bit_cast<uint32_t>(value), bit)));
    return value;
  }

  /// A bit for each group that is kept. A group counts the sum of its two best scores.
  CK_TILE_DEVICE static uint32_t best_groups(const Args& args, Scratch& scratch) {
    const auto size = static_cast<int>(args.group_size.value);
    arch::block_barrier();
    if (lane() < args.groups) {
      Array<float, 2> best = repeat<2>(-kInfinity<float>);
      for (int i = 0; i < size; ++i) {
        const auto score = bit_cast<float>(scratch.scores[lane() * size + i]);
        best = {arch::max_or_nan(best[0], score), max(best[1], min(best[0], score))};
      }
      scratch.of_groups[lane()] = size == 1 ? best[0] : best[0] + best[1];
    }
    arch::block_barrier();
    uint32_t kept = 0;
    const uint32_t own = lane() < args.groups ? ascending_key(scratch.of_groups[lane()]) : 0;
    for (int i = 0; i < args.top_groups; ++i)
      kept |= 1U << place_of_best((kept >> lane() & 1) != 0 ? 0 : own, lane());
    return kept;
  }

  CK_TILE_DEVICE static void choose(const Args& args, uint32_t groups, Scratch& scratch) {
    // Each lane turns its own scores into keys, of which 0 is never the best.
    auto& keys = scratch.scores;
    for (int e = lane(); e < args.experts; e += kLanes)
      keys[e] = (groups >> args.group_size.divide(e) & 1) != 0
                    ? ascending_key(bit_cast<float>(keys[e]))
                    : 0;
    for (int slot = 0; slot < args.ids.cols; ++slot) {
      uint32_t key = 0;
      int own = 0;
      for (int e = lane(); e < args.experts; e += kLanes) {
        if (keys[e] > key) own = e;
        key = max(key, keys[e]);
      }
      const int expert = place_of_best(key, own);
      if (expert % kLanes != lane()) continue;
      keys[expert] = 0;
      scratch.chosen[slot] = expert;
    }
    arch::block_barrier();
  }

  DView logits_;
  bool is_softmax_;
  float largest_ = -kInfinity<float>;
  float sum_ = 0;
};

}  // namespace ck_tile
