// The gradients of a norm: in one sweep, in several, or by the fused kernel.
#include <bit>

#include "ops/rows/gradients.hpp"
#include "ops/rows/row_sweeps.hpp"
#include "ops/sweep/layout.hpp"

namespace ck::rows {
namespace {

using S = ck_tile::NormBackwardSettings;
using ck_tile::ceil_div;
using enum Use;

/// The lengths of dgamma and dbeta.
Lengths summed_lengths(const NormBackwardProblem& p) {
  if (p.dgamma) return p.dgamma->lengths;
  return p.dbeta ? p.dbeta->lengths : row_lengths(p.x, p.reduce_dims);
}

bool sums_rows(const NormBackwardProblem& p) {
  return summed_lengths(p) == row_lengths(p.x, p.reduce_dims);
}

/// `sums` is the use of dgamma and dbeta.
Sweep sweep_with(const NormBackwardProblem& p, Use sums) {
  Sweep sweep = over_rows(p.x, p.reduce_dims, p.inv_std ? 1 : 2);
  sweep.set(S::dy, streamed, "dy", p.dy);
  sweep.set(S::gamma, operand, "gamma", p.gamma);
  sweep.set(S::mean, operand, "mean", p.mean);
  sweep.set(S::inv_std, operand, "inv_std", p.inv_std);
  sweep.set(S::addend, sums == result ? streamed : operand, "addend", p.addend);
  sweep.set(S::dx, result, "dx", p.dx);
  if (sums != absent) {
    sweep.set(S::dgamma, sums, "dgamma", p.dgamma);
    sweep.set(S::dbeta, sums, "dbeta", p.dbeta);
  }
  sweep.writes_elements = p.dx.has_value();
  sweep.settings.norm_backward = {ck_tile::Real::of(p.epsilon), p.kind == NormKind::standard};
  return sweep;
}

/// dx comes last, since it may take the place of x or dy.
Draft plan_in_turn(const NormBackwardProblem& p, const Kernel& kernel, Workspace& workspace) {
  NormBackwardProblem sums{.x = p.x,
                           .dy = p.dy,
                           .mean = p.mean,
                           .inv_std = p.inv_std,
                           .dgamma = p.dgamma,
                           .dbeta = p.dbeta,
                           .kind = p.kind};
  const Lengths lengths = summed_lengths(p);
  for (int d = 0; d < std::ssize(lengths); ++d) {
    if (lengths[d] == 1) sums.reduce_dims.push_back(d);
  }
  if (std::string why = why_types_differ(sweep_with(p, row_result), kernel); !why.empty())
    return {why};

  NormProblem statistics{p.kind, p.x, p.reduce_dims, p.epsilon};
  const auto keep = [&](std::optional<OutputTensor>& statistic) {
    const DataType type = p.x.type == DataType::f64 ? DataType::f64 : DataType::f32;
    return as_input(statistic.emplace(workspace.take(type, row_lengths(p.x, p.reduce_dims))));
  };
  if (!p.inv_std) sums.inv_std = keep(statistics.inv_std);
  if (!p.inv_std && p.kind == NormKind::standard) sums.mean = keep(statistics.mean);
  Draft own = workspace.briefly([&] {
    return plan_rows(p.dx ? sweep_with(p, absent) : sweep_with(sums, row_result), kernel,
                     workspace);
  });
  if (!own.refusal.empty()) return own;
  Draft draft = p.inv_std ? Draft{} : inner_plan(statistics, workspace);
  if (p.dx) draft.then(inner_plan(sums, workspace));
  return draft.then(own);
}

Draft plan_fused(const NormBackwardProblem& p, const Kernel& kernel, Workspace& workspace) {
  constexpr const char* kForColumns =
      "it sums dgamma and dbeta over contiguous rows, which each have one mean";
  if (sums_rows(p) || is_empty(p.x)) return {kForColumns};
  const Sweep sweep = sweep_with(p, result);
  if (std::string why = why_types_differ(sweep, kernel); !why.empty()) return {why};
  Dimensions dimensions = merged_dimensions(sweep);
  if (dimensions.size() == 1) dimensions.emplace_back();
  const auto moves = [&](int slot, int d) {
    return stride_of(sweep.slots[slot], dimensions[d]) != 0;
  };
  if (dimensions.size() != 2 || !dimensions[0].reduced || dimensions[1].reduced ||
      moves(S::dgamma, 1) || moves(S::dbeta, 1) || moves(S::mean, 0) || moves(S::inv_std, 0))
    return {kForColumns};
  ck_tile::SweepArgs args{};
  if (std::string why = lay_out(sweep, dimensions, {0}, kernel, args); !why.empty()) return {why};
  ck_tile::RowPlan& plan = args.plan;
  const int threads = kernel.image.threads;
  plan.pieces = args.space.lengths[0].value;
  plan.rows = dimensions[1].length;
  if (plan.pieces > int64_t{threads} * kernel.pieces) return {"a row does not fit its registers"};
  if (plan.rows > 1 << 30) return {"it counts rows in 30 bits"};
  if (!is_aligned(args, kernel)) return {kMisaligned};

  const auto lanes =
      static_cast<int>(std::bit_ceil<unsigned>(ceil_div(plan.pieces, kernel.pieces)));
  plan.inverse_length = ck_tile::Real::of(1 / static_cast<double>(dimensions[0].length));
  plan.inner_bits = std::countr_zero<unsigned>(lanes);
  plan.row_bits = std::countr_zero<unsigned>(threads / lanes);
  // A block's sums are larger than its rows, so it takes two turns at least.
  plan.parts = static_cast<int>(std::min<int64_t>(
      ceil_div(plan.rows, 2 * threads / lanes), current_device().compute_units * (512 / threads)));
  const std::size_t part_bytes =
      sizeof(float) * dimensions[0].length * plan.parts * (p.dbeta ? 2 : 1);
  // A misaligned run takes several sweeps instead, whose statistics must fit too.
  const std::size_t statistic_bytes =
      ck_tile::round_up(sizeof(float) * plan.rows, Workspace::kAlignment);
  plan.workspace = workspace.take(std::max(part_bytes, 2 * statistic_bytes));
  const double turns = static_cast<double>(ceil_div(plan.rows * lanes, threads * plan.parts));
  return {
      .microseconds = estimate_microseconds(2, bytes_of(sweep) + static_cast<double>(part_bytes),
                                            0.85 - threads / 8192.0, plan.parts, turns + 1),
      .record = [args, image = kernel.image](Launches& launches) {
        launches.add(image, args, args.plan.parts);
        ck_tile::SweepArgs finishing = args;
        finishing.plan.finishes = true;
        finishing.plan.row_bits = 3;
        launches.add(
            image, finishing,
            2 * static_cast<int>(ceil_div(args.plan.pieces, 1 << finishing.plan.row_bits)));
      }};
}

}  // namespace

void check(const NormBackwardProblem& p) {
  const Lengths& whole = p.x.lengths;
  row_lengths(p.x, p.reduce_dims);
  const Lengths summed = summed_lengths(p);
  require_epsilon(p.epsilon);
  require_shape("dy", p.dy, whole);
  require_shape(p.dgamma ? "dgamma" : "dbeta", make_packed(p.x.data, p.x.type, summed), whole);
  require_shape("dbeta", p.dbeta, summed);
  require_shape("gamma", p.gamma, p.dx && (p.dgamma || p.dbeta) ? summed : whole);
  if (p.kind == NormKind::standard) {
    require(p.mean.has_value() == p.inv_std.has_value(), "mean and inv_std come together");
  } else {
    require(!p.mean, "an RMS norm has no mean");
  }
  require_shape("mean", p.mean, whole);
  require_shape("inv_std", p.inv_std, whole);
  require_shape("addend", p.addend, whole);
  require_shape("dx", p.dx, whole);
}

Draft plan(const NormBackwardProblem& p, const Kernel& kernel, Workspace& workspace) {
  if (kernel.engine == Engine::fused_norm_backward) return plan_fused(p, kernel, workspace);
  return sums_rows(p) ? plan_rows(sweep_with(p, row_result), kernel, workspace)
                      : plan_in_turn(p, kernel, workspace);
}

}  // namespace ck::rows
