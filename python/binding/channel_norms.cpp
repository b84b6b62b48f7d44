// The functions of `_channel_norms.py`.
#include <climits>
#include <utility>

#include "arguments.hpp"
#include "families.hpp"
#include "images.hpp"
#include "overlap.hpp"

namespace ck::python {
namespace {

InputTensor batch_of_images(Call& call, nb::handle array) {
  InputTensor x = float_input(call, array, "x");
  if (x.lengths.size() < 2)
    raise_wrong_shape("x", x.lengths, ", and must be [batch, channels, ...]");
  return x;
}

Result output_like(Call& call, const InputTensor& x) {
  return call.output(x.type, x.lengths, strides_like(x, x.lengths, x.lengths.size() - 2));
}

/// A vector with an entry for each channel, in the rank of x.
template <class Tensor>
Tensor per_channel(const InputTensor& x, Tensor vector, const char* name) {
  if (vector.lengths != Lengths{x.lengths[1]})
    raise_wrong_shape(name, vector.lengths, ", and x has ", x.lengths[1], " channels");
  vector.lengths.resize(x.lengths.size() - 1, 1);
  vector.strides.resize(x.lengths.size() - 1, 0);
  return with_rank(x.lengths.size(), with_floats(std::move(vector), name));
}

std::optional<InputTensor> parameter(Call& call, const InputTensor& x, nb::handle array,
                                     const char* name) {
  if (array.is_none()) return {};
  return per_channel(x, call.input(array, name), name);
}

/// With the arguments that both norms have.
NormProblem norm_of(Call& call, const InputTensor& x, nb::handle weight, nb::handle bias,
                    nb::handle eps) {
  return {.x = x,
          .epsilon = real_number(eps, "eps"),
          .gamma = parameter(call, x, weight, "weight"),
          .beta = parameter(call, x, bias, "bias")};
}

nb::object group_norm(nb::handle x_array, nb::handle num_groups, nb::handle weight, nb::handle bias,
                      nb::handle eps, nb::handle instance) {
  Call call;
  const InputTensor x = batch_of_images(call, x_array);
  const int groups = count_between(1, INT_MAX, num_groups, "num_groups");
  if (x.lengths[1] % groups != 0)
    raise_wrong_shape("x", x.lengths, ", whose channels do not divide into ", groups, " groups");
  NormProblem problem = norm_of(call, x, weight, bias, eps);
  Result y = output_like(call, x);
  problem.x = grouped(x, groups, 1);
  problem.y = grouped(std::move(y.tensor), groups, 1);
  if (problem.gamma) problem.gamma = grouped(*problem.gamma, groups, 1);
  if (problem.beta) problem.beta = grouped(*problem.beta, groups, 1);
  for (int d = 2; d < std::ssize(problem.x.lengths); ++d) problem.reduce_dims.push_back(d);
  call.run(std::move(problem), instance);
  return std::move(y.array);
}

/// Takes each channel's statistics from the batch. Returns whether it has any values.
bool reduce_all_but_channels(NormProblem& p) {
  double values = 1;
  for (int d = 0; d < std::ssize(p.x.lengths); ++d) {
    if (d == 1) continue;
    p.reduce_dims.push_back(d);
    values *= static_cast<double>(p.x.lengths[d]);
  }
  if (values == 1)
    raise_wrong_shape("x", p.x.lengths, ", and training needs more than one value in a channel");
  return values > 0;
}

/// It also updates the running statistics, if there are any.
NormProblem in_training(Call& call, NormProblem p, nb::handle running_mean,
                        nb::handle running_var) {
  const bool has_values = reduce_all_but_channels(p);
  if (running_mean.is_none()) return p;

  const OutputTensor mean =
      per_channel(p.x, call.output(running_mean, "running_mean"), "running_mean");
  const OutputTensor variance =
      per_channel(p.x, call.output(running_var, "running_var"), "running_var");
  if (may_overlap(variance, as_input(mean)))
    raise_value_error("running_var may overlap running_mean");
  if (!has_values) return p;
  p.old_mean = as_input(mean);
  p.old_variance = as_input(variance);
  p.running_mean = mean;
  p.running_variance = variance;
  p.unbiased_running_variance = true;
  return p;
}

ElementwiseProblem in_inference(Call& call, const NormProblem& p, nb::handle running_mean,
                                nb::handle running_var, OutputTensor y) {
  const auto statistic = [&](nb::handle array, const char* name) {
    if (array.is_none()) raise_value_error(name, " is None, which needs training=True");
    return per_channel(p.x, call.input(array, name), name);
  };
  const auto given_or = [&](const std::optional<InputTensor>& given, double value) {
    return given ? *given : with_rank(p.x.lengths.size(), call.constant(value));
  };
  return {
      .op = ElementwiseOp::normalize,
      .inputs = {p.x, statistic(running_mean, "running_mean"),
                 statistic(running_var, "running_var"), given_or(p.gamma, 1), given_or(p.beta, 0)},
      .y = std::move(y),
      .epsilon = p.epsilon};
}

nb::object batch_norm(nb::handle x_array, nb::handle running_mean, nb::handle running_var,
                      nb::handle weight, nb::handle bias, bool training, nb::handle momentum,
                      nb::handle eps, nb::handle instance) {
  Call call;
  NormProblem problem = norm_of(call, batch_of_images(call, x_array), weight, bias, eps);
  if (running_mean.is_none() != running_var.is_none())
    raise_value_error("running_mean and running_var must both be arrays, or both None");
  Result y = output_like(call, problem.x);
  if (training) {
    problem.momentum = real_number(momentum, "momentum");
    problem.y = std::move(y.tensor);
    call.run(in_training(call, std::move(problem), running_mean, running_var), instance);
  } else {
    call.run(in_inference(call, problem, running_mean, running_var, std::move(y.tensor)), instance);
  }
  return std::move(y.array);
}

/// Training on a batch with values, without writing to an argument. Returns y, the new running
/// statistics, and the batch's mean and inverse deviation as vectors.
nb::tuple batch_norm_update(nb::handle x_array, nb::handle running_mean, nb::handle running_var,
                            nb::handle weight, nb::handle bias, nb::handle eps, nb::handle momentum,
                            nb::handle instance) {
  Call call;
  NormProblem p = norm_of(call, batch_of_images(call, x_array), weight, bias, eps);
  reduce_all_but_channels(p);
  p.momentum = real_number(momentum, "momentum");
  p.unbiased_running_variance = true;
  const InputTensor mean =
      per_channel(p.x, call.input(running_mean, "running_mean"), "running_mean");
  const InputTensor variance =
      per_channel(p.x, call.input(running_var, "running_var"), "running_var");
  p.old_mean = mean;
  p.old_variance = variance;
  const auto vector = [&](std::optional<OutputTensor>& field, DataType type) {
    Result result = call.output(type, {p.x.lengths[1]});
    field = per_channel(p.x, std::move(result.tensor), "a statistic");
    return std::move(result.array);
  };
  const DataType wide = p.x.type == DataType::f64 ? DataType::f64 : DataType::f32;
  const Result y = output_like(call, p.x);
  p.y = y.tensor;
  nb::tuple results = nb::make_tuple(y.array, vector(p.running_mean, mean.type),
                                     vector(p.running_variance, variance.type),
                                     vector(p.mean, wide), vector(p.inv_std, wide));
  call.run(std::move(p), instance);
  return results;
}

}  // namespace

void bind_channel_norms(nb::module_& module) {
  define(module, "group_norm", group_norm);
  define(module, "batch_norm", batch_norm);
  define(module, "batch_norm_update", batch_norm_update);
}

}  // namespace ck::python
