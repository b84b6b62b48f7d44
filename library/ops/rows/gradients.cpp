// The gradients of softmax and of activations.
#include "ops/rows/gradients.hpp"

#include "ops/rows/row_sweeps.hpp"
#include "runtime/fields.hpp"

namespace ck::rows {

using enum Use;

void check(const SoftmaxBackwardProblem& p) {
  row_lengths(p.y, p.reduce_dims);
  require_shape("dy", p.dy, p.y.lengths);
  require_shape("dx", p.dx, p.y.lengths);
}

Sweep sweep_of(const SoftmaxBackwardProblem& p) {
  using S = ck_tile::SoftmaxBackwardSettings;
  Sweep sweep = over_rows(p.y, p.reduce_dims, 1, "y");
  sweep.set(S::dy, streamed, "dy", p.dy);
  sweep.set(S::dx, result, "dx", p.dx);
  return sweep;
}

void check(const ActivationBackwardProblem& p) {
  require(
      p.op == ElementwiseOp::copy || (p.op >= ElementwiseOp::relu && p.op <= ElementwiseOp::tanh),
      "{} is no activation", enumerator_name(p.op));
  const Lengths rows = row_lengths(p.x, p.reduce_dims);
  require_shape("dy", p.dy, p.x.lengths);
  require_shape("dx", p.dx, p.x.lengths);
  require_shape("dbias", p.dbias, rows);
  require(p.up.has_value() == p.dup.has_value() && (p.up || !p.dup_bias),
          "up and dup come together, and dup_bias only with them");
  require_shape("up", p.up, p.x.lengths);
  require_shape("dup", p.dup, p.x.lengths);
  require_shape("dup_bias", p.dup_bias, rows);
}

Sweep sweep_of(const ActivationBackwardProblem& p) {
  using S = ck_tile::ActivationBackwardSettings;
  Sweep sweep = over_rows(p.x, p.reduce_dims, 1);
  sweep.set(S::dy, streamed, "dy", p.dy);
  sweep.set(S::up, operand, "up", p.up);
  sweep.set(S::dx, result, "dx", p.dx);
  sweep.set(S::dup, result, "dup", p.dup);
  sweep.set(S::dbias, row_result, "dbias", p.dbias);
  sweep.set(S::dup_bias, row_result, "dup_bias", p.dup_bias);
  sweep.writes_elements = false;  // Its reduction does.
  sweep.settings.activation_backward = {p.op};
  return sweep;
}

}  // namespace ck::rows
