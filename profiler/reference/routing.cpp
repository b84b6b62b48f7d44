// The routing of tokens. Where two scores are too close for f32 to order, any choice will do.
#include <algorithm>
#include <numeric>
#include <span>

#include "profiler/reference/weighted_sum.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;

/// The places of the `count` best. It notes a near tie among them, or with the next.
std::vector<std::size_t> best_of(const Row& values, std::size_t count, double margin,
                                 bool& is_close) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return values[i]; });
  for (std::size_t i = 1; i < std::min(count + 1, order.size()); ++i) {
    const double gap = values[order[i - 1]] - values[order[i]];
    is_close = is_close || (gap > 0 && gap < margin);
  }
  order.resize(count);
  return order;
}

Row scores_of(std::span<const double> logits, ExpertScore scoring) {
  const double top = std::ranges::max(logits);
  double total = 0;
  for (const double logit : logits) total += std::exp(logit - top);
  Row scores;
  for (const double logit : logits)
    scores.push_back(scoring == ExpertScore::softmax ? std::exp(logit - top) / total
                                                     : 1 / (1 + std::exp(-logit)));
  return scores;
}

void drop_groups(Row& ranked, const RoutingProblem& p, double margin, bool& is_close) {
  const std::size_t size = ranked.size() / p.groups;
  Row of_groups;
  for (std::size_t first = 0; first < ranked.size(); first += size) {
    Row group(&ranked[first], &ranked[first] + size);
    std::ranges::sort(group, std::greater{});
    of_groups.push_back(group[0] + (size > 1 ? group[1] : 0));
  }
  const std::vector<std::size_t> kept = best_of(of_groups, p.top_groups, margin, is_close);
  for (std::size_t e = 0; e < ranked.size(); ++e) {
    if (std::ranges::count(kept, e / size) == 0) ranked[e] = -HUGE_VAL;
  }
}

}  // namespace

Answers answers_to(const RoutingProblem& p) {
  constexpr double kMargin = 0x1p-18;
  const int64_t experts = p.logits.lengths[1];
  const Row logits = download(p.logits);
  const Row bias = p.bias ? download(broadcast(*p.bias, {experts})) : Row(experts);
  std::vector<Expected> weights;
  std::vector<Expected> ids;
  for (int64_t token = 0; token < p.ids.lengths[0] && p.ids.lengths[1] > 0; ++token) {
    const Row scores = scores_of(std::span(logits).subspan(token * experts, experts), p.scoring);
    Row ranked(experts);
    std::ranges::transform(scores, bias, ranked.begin(), std::plus{});
    bool is_close = false;
    const double margin = p.bias || p.groups > 1 ? kMargin : 0;
    drop_groups(ranked, p, margin, is_close);
    const std::vector<std::size_t> chosen = best_of(ranked, p.ids.lengths[1], margin, is_close);
    double total = 1e-20;
    for (const std::size_t expert : chosen) total += scores[expert];
    for (const std::size_t expert : chosen) {
      const double weight = scores[expert] * p.scale / (p.renormalize ? total : 1);
      weights.push_back(is_close
                            ? kAnyNumber
                            : near(weight, slack_of(DataType::f32, experts) * std::abs(weight)));
      ids.push_back(is_close ? kAnyNumber : near(static_cast<double>(expert), 0));
    }
  }
  return {{"weights", std::move(weights)}, {"ids", std::move(ids)}};
}

}  // namespace ck::profiler
