#include "profiler/sweep/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "profiler/reference/windows.hpp"
#include "profiler/verify/verify.hpp"

namespace ck::profiler {
namespace {

class Rewriter {
 public:
  void operator()(const auto& /*problem*/) {}
  void operator()(const NormProblem& p) { make_above(p.old_variance, 0); }
  void operator()(const NormBackwardProblem& p) { make_above(p.inv_std, 0.5); }
  void operator()(const QuantizeProblem& p) { make_above(p.given_scale, 0.01); }
  void operator()(const ElementwiseProblem& p) {
    if (p.op == ElementwiseOp::sqrt) make_above(p.inputs[0], 0);
    if (p.op == ElementwiseOp::normalize) make_above(p.inputs[2], 0.5);
    // More than the square of any mean that is drawn.
    if (p.op == ElementwiseOp::normalize_by_squares) make_above(p.inputs[2], 64);
  }

  void operator()(const PoolBackwardProblem& p) {
    const Windows windows(p.window, as_input(p.dx), p.dy.lengths);
    rewrite(p.indices, [&](std::size_t position, double /*value*/) {
      const std::optional<std::size_t> place = windows.place_of(position, random_() % windows.taps);
      return place ? windows.offset_of(*place) : -1;
    });
  }

  void operator()(const ScatterAddProblem& p) {
    std::vector<double> places(std::max(p.x.lengths[0], p.y.lengths[0]));
    std::iota(places.begin(), places.end(), 0);
    std::ranges::shuffle(places, random_);
    rewrite(p.indices, [&](std::size_t i, double /*value*/) {
      return p.unique_indices ? places[i] : below(p.y.lengths[0]);
    });
  }

  void operator()(const MoeSortingProblem& p) {
    rewrite(p.topk_ids, [&](std::size_t /*i*/, double /*value*/) { return below(p.experts); });
    rewrite(p.expert_mask, [&](std::size_t /*i*/, double /*value*/) { return below(2); });
    rewrite(p.local_tokens,
            [&](std::size_t /*i*/, double /*value*/) { return below(p.topk_ids.lengths[0] + 1); });
  }

 private:
  double below(std::int64_t limit) {
    return static_cast<double>(random_() % std::max<std::int64_t>(limit, 1));
  }

  static void rewrite(const std::optional<InputTensor>& tensor, auto function) {
    if (!tensor) return;
    std::vector<double> values = download(*tensor);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = function(i, values[i]);
    upload(values, *tensor);
  }

  static void make_above(const std::optional<InputTensor>& tensor, double least) {
    rewrite(tensor, [&](std::size_t /*i*/, double value) { return least + std::abs(value); });
  }

  std::minstd_rand random_;
};

}  // namespace

void make_inputs_plausible(const Problem& problem) { std::visit(Rewriter{}, problem); }

}  // namespace ck::profiler
