// The operations on rows: what makes each invalid, and the sweep that computes it.
#include <ranges>

#include "ck_tile/core/numeric.hpp"
#include "ops/families.hpp"
#include "ops/rows/gradients.hpp"
#include "ops/rows/packed_rows.hpp"
#include "ops/rows/row_sweeps.hpp"

namespace ck::rows {
namespace {

using ck_tile::Real;
using enum Use;

double row_length(const InputTensor& x, const std::vector<int>& dims) {
  double length = 1;
  for (const int dim : dims) length *= static_cast<double>(x.lengths[dim]);
  return length;
}

void require_quantized(const OutputTensor& q, const Lengths& lengths) {
  require(size_of(q.type) == 1, "q holds {}, and must hold i8 or an 8-bit float", name_of(q.type));
  require_shape("q", q, lengths);
}

void require_addend(const std::optional<InputTensor>& addend, double beta, const Lengths& lengths) {
  require(addend || beta == 0, "beta is {}, and there is no addend", beta);
  require_shape("addend", addend, lengths);
}

float largest_of(DataType quantized) {
  if (quantized == DataType::i8) return 127;
  if (quantized == DataType::f8_ocp) return ck_tile::f8_ocp_t(1e9);
  return quantized == DataType::f8_fnuz ? float{ck_tile::f8_fnuz_t(1e9)}
                                        : float{ck_tile::bf8_ocp_t(1e9)};
}

void set_quantized(Slot& q) {
  q.has_own_type = true;
  q.to_integer = ToInteger::nearest;  // The typed kernels know no other way.
}

void check(const NormProblem& p) {
  const Lengths& whole = p.x.lengths;
  const Lengths rows = row_lengths(p.x, p.reduce_dims);
  require_epsilon(p.epsilon);
  require_shape("gamma", p.gamma, whole);
  require_shape("beta", p.beta, whole);
  require_shape("y", p.y, whole);
  require_shape("residual", p.residual, whole);
  require_shape("sum", p.sum, whole);
  require_shape("mean", p.mean, rows);
  require_shape("inv_std", p.inv_std, rows);
  require_shape("smooth", p.smooth, whole);
  require_shape("scale", p.scale, rows);
  require(p.q.has_value() == p.scale.has_value() && (p.q || !p.smooth),
          "q and scale come together, and smooth only with them");
  if (p.q && p.scale) {
    require_quantized(*p.q, whole);
    require_type("scale", p.scale->type, DataType::f32);
  }
  const std::initializer_list<bool> running{p.old_mean.has_value(), p.old_variance.has_value(),
                                            p.running_mean.has_value(),
                                            p.running_variance.has_value()};
  require(std::min(running) == std::max(running),
          "the old and the running statistics come together");
  require_shape("old_mean", p.old_mean, rows);
  require_shape("old_variance", p.old_variance, rows);
  require_shape("running_mean", p.running_mean, rows);
  require_shape("running_variance", p.running_variance, rows);
  require(!p.unbiased_running_variance || !p.running_variance || row_length(p.x, p.reduce_dims) > 1,
          "an unbiased variance needs rows of at least 2 elements");
}

Sweep sweep_of(const NormProblem& p) {
  using S = ck_tile::NormSettings;
  Sweep sweep = over_rows(p.x, p.reduce_dims, p.q ? 2 : 1);
  sweep.set(S::residual, streamed, "residual", p.residual);
  sweep.set(S::gamma, operand, "gamma", p.gamma);
  sweep.set(S::beta, operand, "beta", p.beta);
  sweep.set(S::y, result, "y", p.y);
  sweep.set(S::sum, result, "sum", p.sum);
  sweep.set(S::mean, row_result, "mean", p.mean);
  sweep.set(S::inv_std, row_result, "inv_std", p.inv_std);
  sweep.set(S::smooth, operand, "smooth", p.smooth);
  set_quantized(sweep.set(S::q, result, "q", p.q));
  sweep.set(S::scale, row_result, "scale", p.scale);
  sweep.set(S::old_mean, operand, "old_mean", p.old_mean);
  sweep.set(S::old_variance, operand, "old_variance", p.old_variance);
  sweep.set(S::running_mean, row_result, "running_mean", p.running_mean);
  sweep.set(S::running_variance, row_result, "running_variance", p.running_variance);
  sweep.writes_elements = p.y || p.sum || p.q;
  const double length = row_length(p.x, p.reduce_dims);
  sweep.settings.norm = {p.kind,
                         p.swish_beta.has_value(),
                         Real::of(p.epsilon),
                         Real::of(p.swish_beta.value_or(1)),
                         Real::of(p.momentum),
                         largest_of(p.q ? p.q->type : DataType::i8),
                         Real::of(p.unbiased_running_variance ? length / (length - 1) : 1)};
  return sweep;
}

void check(const SoftmaxProblem& p) {
  require_shape("log_sum_exp", p.log_sum_exp, row_lengths(p.x, p.reduce_dims));
  require_shape("y", p.y, p.x.lengths);
  require_addend(p.addend, p.beta, p.x.lengths);
}

Sweep sweep_of(const SoftmaxProblem& p) {
  using S = ck_tile::SoftmaxSettings;
  Sweep sweep = over_rows(p.x, p.reduce_dims, 1);
  sweep.set(S::y, result, "y", p.y);
  if (p.beta != 0) sweep.set(S::addend, operand, "addend", p.addend);
  sweep.set(S::log_sum_exp, row_result, "log_sum_exp", p.log_sum_exp);
  sweep.settings.softmax = {Real::of(p.alpha), Real::of(p.beta), p.masked_rows_are_zero ? 0 : NAN};
  return sweep;
}

void check(const ReduceProblem& p) {
  const Lengths rows = row_lengths(p.x, p.reduce_dims);
  require_shape("y", p.y, rows);
  require_addend(p.addend, p.beta, rows);
  if (!p.indices) return;
  require(p.op != ReduceKind::sum && p.op != ReduceKind::product,
          "a sum or product has no indices");
  require_shape("indices", p.indices, rows);
  require_type("indices", p.indices->type, DataType::i32);
  const double length = row_length(p.x, p.reduce_dims);
  require(length >= 1 && length <= kMaxIndexed,
          "with indices, a row has 1 to 2^31 - 1 elements, not {}", length);
}

Sweep sweep_of(const ReduceProblem& p) {
  using S = ck_tile::ReduceSettings;
  Sweep sweep = over_rows(p.x, p.reduce_dims, 1);
  sweep.set(S::y, row_result, "y", p.y);
  if (p.beta != 0) sweep.set(S::addend, operand, "addend", p.addend);
  sweep.set(S::indices, row_result, "indices", p.indices).has_own_type = true;
  if (p.indices) {
    Slot& position = sweep.set_coordinate(S::position_coordinate);
    int64_t stride = 1;
    for (const int dim : std::views::reverse(p.reduce_dims)) {
      position.strides[dim] = stride;
      stride *= p.x.lengths[dim];
    }
  }
  sweep.writes_elements = false;
  // A sum of integers is to be exact.
  sweep.needs_f64 = p.in_f64 || (p.x.type == DataType::i8 && p.op <= ReduceKind::product);
  sweep.settings.reduce = {p.op,
                           p.input,
                           p.square_root,
                           p.propagate_nan,
                           Real::of(p.divisor),
                           Real::of(p.alpha),
                           Real::of(p.beta)};
  return sweep;
}

void check(const QuantizeProblem& p) {
  const Lengths rows = row_lengths(p.x, p.reduce_dims);
  require_shape("smooth", p.smooth, p.x.lengths);
  require_quantized(p.q, p.x.lengths);
  require(p.scale.has_value() != p.given_scale.has_value(), "give either scale or given_scale");
  require_shape("scale", p.scale, rows);
  require_shape("given_scale", p.given_scale, rows);
  if (p.scale) require_type("scale", p.scale->type, DataType::f32);
}

Sweep sweep_of(const QuantizeProblem& p) {
  using S = ck_tile::QuantizeSettings;
  Sweep sweep = over_rows(p.x, p.reduce_dims, p.scale ? 1 : 0);
  sweep.set(S::smooth, operand, "smooth", p.smooth);
  set_quantized(sweep.set(S::q, result, "q", p.q));
  sweep.set(S::scale, row_result, "scale", p.scale);
  sweep.set(S::given_scale, operand, "given_scale", p.given_scale);
  sweep.settings.quantize = {largest_of(p.q.type)};
  return sweep;
}

void check(const TopkProblem& p) {
  Lengths results = row_lengths(p.x, {p.dim});
  const int64_t length = p.x.lengths[p.dim];
  if (p.values.lengths.size() == results.size()) results[p.dim] = p.values.lengths[p.dim];
  require_shape("values", p.values, results);
  require_shape("indices", p.indices, results);
  require_type("indices", p.indices.type, DataType::i32);
  require(results[p.dim] <= length, "k is {}, and a row has only {} elements", results[p.dim],
          length);
  require(length <= kMaxIndexed, "a row has {} elements, more than i32 can index", length);
  require(p.x.type != DataType::f64 && p.x.type != DataType::i32,
          "x holds {}, and top-k compares in f32", name_of(p.x.type));
}

using rows::check;
using rows::sweep_of;

Draft plan_any(const Problem& problem, const Kernel& kernel, Workspace& workspace) {
  return std::visit(
      [&]<class Operation>(const Operation& p) {
        if constexpr (std::is_same_v<Operation, NormProblem> ||
                      std::is_same_v<Operation, SoftmaxProblem>) {
          if (workspace.is_batch_invariant()) {
            Operation packed = p;
            const Copies copies = pack_rows(packed, workspace);
            return copies.around(plan_rows(sweep_of(packed), kernel, workspace), workspace);
          }
        }
        if constexpr (requires { sweep_of(p); }) return plan_rows(sweep_of(p), kernel, workspace);
        if constexpr (requires { plan(p, kernel, workspace); }) return plan(p, kernel, workspace);
        return plan_topk(std::get<TopkProblem>(problem), kernel, workspace);
      },
      problem);
}

constexpr auto kCheck = [](const auto& problem) -> decltype(check(problem)) { check(problem); };

}  // namespace

constexpr Family kFamily =
    table_family<Kernel, kCheck, plan_any, add_norm_kernels, add_quantizing_norm_kernels,
                 add_norm_backward_kernels, add_softmax_kernels, add_reduce_kernels,
                 add_quantize_kernels, add_topk_kernels, add_gradient_kernels,
                 add_cross_entropy_kernels>();

}  // namespace ck::rows
