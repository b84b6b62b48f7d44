// Cross entropy and its gradient.
#include <numeric>

#include "ops/rows/gradients.hpp"
#include "ops/rows/row_sweeps.hpp"

namespace ck::rows {
namespace {

using S = ck_tile::CrossEntropySettings;
using enum Use;

/// Returns the lengths of a tensor with a value for each row.
Lengths check_targets(const auto& p) {
  const Targets& targets = p.targets;
  require(p.dim >= 0 && p.dim < std::ssize(p.logits.lengths),
          "logits has {} dimensions, and so no dimension {}", p.logits.lengths.size(), p.dim);
  require(p.logits.lengths[p.dim] <= kMaxIndexed, "there are {} classes, more than i32 can index",
          p.logits.lengths[p.dim]);
  const Lengths rows = row_lengths(p.logits, {p.dim});
  require_tensor("target", targets.target, DataType::i32, rows, true);
  if (targets.target_high)
    require_tensor("target_high", *targets.target_high, DataType::i32, rows, true);
  require(targets.label_smoothing >= 0 && targets.label_smoothing <= 1,
          "label_smoothing is {}, and must be from 0 to 1", targets.label_smoothing);
  return rows;
}

void set_targets(Sweep& sweep, const auto& p) {
  sweep.set(S::target, operand, "target", p.targets.target).has_own_type = true;
  sweep.set(S::target_high, operand, "target_high", p.targets.target_high).has_own_type = true;
  sweep.settings.cross_entropy = {p.targets.ignore_index,
                                  ck_tile::Real::of(p.targets.label_smoothing),
                                  static_cast<int>(p.logits.lengths[p.dim]), false};
}

Sweep over_classes(const auto& p, int reductions) {
  Sweep sweep = over_rows(p.logits, {p.dim}, reductions, "logits");
  sweep.set_coordinate(S::class_coordinate).strides[p.dim] = 1;
  set_targets(sweep, p);
  return sweep;
}

Sweep total_of(const CrossEntropyProblem& p) {
  std::vector<int> all(p.logits.lengths.size());
  std::iota(all.begin(), all.end(), 0);
  Sweep sweep = over_rows(as_input(p.losses), all, 1, "losses");
  set_targets(sweep, p);
  sweep.set(S::losses, row_result, "total", p.total);
  sweep.set(S::count, row_result, "count", p.count);
  sweep.writes_elements = false;
  sweep.settings.cross_entropy.averages = p.averages;
  return sweep;
}

const Kernel& total_loss_kernel() {
  static const Kernels& kernels = *[] {
    auto* made = new Kernels;
    add_total_loss_kernel(*made);
    return made;
  }();
  return kernels.at(0);
}

}  // namespace

void check(const CrossEntropyProblem& p) {
  const Lengths rows = check_targets(p);
  require_shape("losses", p.losses, rows);
  require_shape("largest", p.largest, rows);
  require_shape("log_sum", p.log_sum, rows);
  require_shape("total", p.total, Lengths(rows.size(), 1));
  require_shape("count", p.count, Lengths(rows.size(), 1));
}

Draft plan(const CrossEntropyProblem& p, const Kernel& kernel, Workspace& workspace) {
  Sweep sweep = over_classes(p, 1);
  sweep.set(S::losses, row_result, "losses", p.losses);
  sweep.set(S::largest, row_result, "largest", p.largest);
  sweep.set(S::log_sum, row_result, "log_sum", p.log_sum);
  sweep.writes_elements = false;
  Draft draft = plan_rows(sweep, kernel, workspace);
  if (!draft.refusal.empty() || (!p.total && !p.count)) return draft;
  return draft.then(plan_rows(total_of(p), total_loss_kernel(), workspace));
}

void check(const CrossEntropyBackwardProblem& p) {
  const Lengths rows = check_targets(p);
  require_shape("largest", p.largest, rows);
  require_shape("log_sum", p.log_sum, rows);
  require_shape("dloss", p.dloss, rows);
  require_shape("count", p.count, rows);
  require_shape("dlogits", p.dlogits, p.logits.lengths);
}

Sweep sweep_of(const CrossEntropyBackwardProblem& p) {
  Sweep sweep = over_classes(p, 0);
  sweep.set(S::largest, operand, "largest", p.largest);
  sweep.set(S::log_sum, operand, "log_sum", p.log_sum);
  sweep.set(S::losses, operand, "dloss", p.dloss);
  sweep.set(S::count, operand, "count", p.count);
  sweep.set(S::dlogits, result, "dlogits", p.dlogits);
  return sweep;
}

}  // namespace ck::rows
