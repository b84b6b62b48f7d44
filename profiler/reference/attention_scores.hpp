// The scores and the dropout of attention, which its forward and backward references share.
#pragma once

#include <thread>

#include "profiler/reference/sequences.hpp"
#include "profiler/reference/weighted_sum.hpp"

namespace ck::profiler {

/// Calls `function(task, slice, slices)`. Tasks are cut into slices if they are fewer than cores.
void for_each_slice(std::int64_t tasks, double products, auto function) {
  if (tasks == 0) return;
  const std::int64_t cores =
      products < 0x1p22 ? 1 : std::max(std::thread::hardware_concurrency(), 1U);
  const std::int64_t slices = ck_tile::ceil_div(cores, tasks);
  ck_tile::make_ParallelTensorFunctor(
      [&](std::size_t i) { function(i / slices, i % slices, slices); }, tasks * slices)(cores);
}

bool descends(const std::optional<InputTensor>& starts);

class AttentionScores {
 public:
  struct Query {
    const Sequence& sequence;
    std::int64_t head;
    std::int64_t position;
  };

  /// `features` is the count in a query, whose elements may hold two.
  AttentionScores(const AttentionProblem& p, std::int64_t features);

  double scale() const { return scale_; }
  /// The largest random byte that keeps its probability, and what multiplies those that are kept.
  double largest_kept() const { return std::floor(255 * (1 - p_.dropout)); }
  double gain() const { return 256 / (largest_kept() + 1); }

  /// -infinity if there are none.
  double sink(std::int64_t head) const { return p_.sinks ? sinks_(head) : -HUGE_VAL; }
  /// If the score `largest` has the weight 1.
  static Expected weight_of_sink(double sink, double largest) {
    if (sink == -HUGE_VAL) return {0, 0};
    const double weight = std::exp(sink - largest);
    return {weight, weight * slack_of(DataType::f32) * (1 + std::abs(sink) + std::abs(largest))};
  }

  /// For each key, with -infinity if it is hidden. The errors are also relative ones of weights.
  std::vector<Expected> logits_of(const Query& query, const Token& token,
                                  const std::vector<Token>& keys, bool in_f8) const;
  std::vector<std::uint8_t> random_bytes(const Query& query, std::int64_t count) const;

 private:
  const AttentionProblem& p_;
  double scale_;
  std::uint64_t seed_;
  std::uint64_t offset_;
  Mirror bias_{p_.bias};
  Mirror slopes_{p_.alibi_slopes};
  Mirror sinks_{p_.sinks};
};

}  // namespace ck::profiler
