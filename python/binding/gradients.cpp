// What training runs in `ck_device_ops.torch`. The callers allocate the gradients, and None leaves
// one out. Arrays of a lower rank broadcast as in NumPy.
#include <utility>

#include "arguments.hpp"
#include "families.hpp"
#include "images.hpp"
#include "runtime/tensors.hpp"

namespace ck::python {
namespace {

/// The arrays of one call, in the rank of its first.
class Arrays {
 public:
  Arrays(nb::handle array, const char* name) : first(float_input(call_, array, name)) {}

  std::optional<InputTensor> input(nb::handle array, const char* name) {
    if (array.is_none()) return {};
    return with_rank(first.lengths.size(), call_.input(array, name));
  }
  std::optional<OutputTensor> output(nb::handle array, const char* name) {
    if (array.is_none()) return {};
    return with_rank(first.lengths.size(), call_.output(array, name));
  }
  InputTensor whole_input(nb::handle array, const char* name) { return call_.input(array, name); }
  OutputTensor whole_output(nb::handle array, const char* name) {
    return call_.output(array, name);
  }
  Result new_output(DataType type, const Lengths& lengths) { return call_.output(type, lengths); }
  void run(const Problem& problem) { call_.run(problem, nb::none()); }

 private:
  Call call_;

 public:
  const InputTensor first;
};

std::vector<int> dims_of_length_1(const Lengths& lengths) {
  std::vector<int> dims;
  for (int d = 0; d < std::ssize(lengths); ++d) {
    if (lengths[d] == 1) dims.push_back(d);
  }
  return dims;
}

/// Leaves the first half of the last dimension in `tensor`, and returns the second.
template <class Tensor>
Tensor split_off_half(Tensor& tensor) {
  if (tensor.lengths.empty() || tensor.lengths.back() % 2 != 0)
    raise_wrong_shape("an array", tensor.lengths, ", and a gate needs an even number of columns");
  tensor.lengths.back() /= 2;
  Tensor second = tensor;
  second.data = moved(tensor.data, tensor.type, tensor.lengths.back() * tensor.strides.back());
  return second;
}

ElementwiseOp op_of(nb::handle activation) {
  if (activation.is_none()) return ElementwiseOp::copy;
  switch (read_activation(activation)) {
    case StepKind::relu:
      return ElementwiseOp::relu;
    case StepKind::gelu:
      return ElementwiseOp::gelu;
    case StepKind::fast_gelu:
      return ElementwiseOp::fast_gelu;
    case StepKind::silu:
      return ElementwiseOp::silu;
    case StepKind::sigmoid:
      return ElementwiseOp::sigmoid;
    default:
      return ElementwiseOp::tanh;
  }
}

void activate(nb::handle x, nb::handle activation, bool gated, nb::handle y) {
  Arrays arrays(x, "x");
  ElementwiseProblem p{op_of(activation), {arrays.first}, arrays.whole_output(y, "y")};
  p.gated = gated;
  if (gated) p.inputs.push_back(split_off_half(p.inputs[0]));
  arrays.run(std::move(p));
}

void activation_backward(nb::handle x, nb::handle dy, nb::handle activation, bool gated,
                         nb::handle dx, nb::handle dbias) {
  Arrays arrays(x, "x");
  ActivationBackwardProblem p{op_of(activation),
                              arrays.first,
                              arrays.whole_input(dy, "dy"),
                              {},
                              arrays.whole_output(dx, "dx"),
                              arrays.output(dbias, "dbias")};
  if (p.dbias) p.reduce_dims = dims_of_length_1(p.dbias->lengths);
  if (gated) {
    p.up = split_off_half(p.x);
    p.dup = split_off_half(p.dx);
    if (p.dbias) p.dup_bias = split_off_half(*p.dbias);
  }
  arrays.run(std::move(p));
}

void bias_gradient(nb::handle dy, nb::handle dbias) {
  Arrays arrays(dy, "dy");
  OutputTensor sums = with_rank(arrays.first.lengths.size(), arrays.whole_output(dbias, "dbias"));
  arrays.run(ReduceProblem{
      .x = arrays.first, .reduce_dims = dims_of_length_1(sums.lengths), .y = std::move(sums)});
}

/// Returns y, and each row's mean and inverse deviation in the rank of x. These are f32 unless
/// `narrow`, and an RMS norm has no mean. Given None for y, it is a new, packed array.
nb::tuple norm_with_statistics(nb::handle x, nb::handle gamma, nb::handle beta, nb::handle dims,
                               bool centred, nb::handle eps, bool narrow, nb::handle running_mean,
                               nb::handle running_var, nb::handle momentum, nb::handle y) {
  Arrays arrays(x, "x");
  const Lengths reduced = read_list(dims, 0, "dims");
  NormProblem p{.kind = centred ? NormKind::standard : NormKind::rms,
                .x = arrays.first,
                .reduce_dims = {reduced.begin(), reduced.end()},
                .epsilon = real_number(eps, "eps"),
                .gamma = arrays.input(gamma, "gamma"),
                .beta = arrays.input(beta, "beta"),
                .y = arrays.output(y, "y"),
                .momentum = real_number(momentum, "momentum"),
                .running_mean = arrays.output(running_mean, "running_mean"),
                .running_variance = arrays.output(running_var, "running_var"),
                .unbiased_running_variance = true};
  if (p.running_mean) p.old_mean = as_input(*p.running_mean);
  if (p.running_variance) p.old_variance = as_input(*p.running_variance);

  const auto allocate = [&](std::optional<OutputTensor>& field, DataType type,
                            const Lengths& lengths) {
    Result result = arrays.new_output(type, lengths);
    field = std::move(result.tensor);
    return std::move(result.array);
  };
  Lengths rows = p.x.lengths;
  for (const std::int64_t dim : reduced) rows.at(dim) = 1;
  const DataType type = narrow ? p.x.type : DataType::f32;
  nb::tuple results = nb::make_tuple(p.y ? nb::borrow(y) : allocate(p.y, p.x.type, p.x.lengths),
                                     centred ? allocate(p.mean, type, rows) : nb::none(),
                                     allocate(p.inv_std, type, rows));
  arrays.run(std::move(p));
  return results;
}

void norm_backward(nb::handle x, nb::handle dy, nb::handle gamma, nb::handle mean,
                   nb::handle inv_std, nb::handle addend, nb::handle dims, bool centred,
                   nb::handle eps, nb::handle dx, nb::handle dgamma, nb::handle dbeta) {
  Arrays arrays(x, "x");
  const Lengths reduced = read_list(dims, 0, "dims");
  NormBackwardProblem p{.x = arrays.first,
                        .dy = arrays.whole_input(dy, "dy"),
                        .reduce_dims = {reduced.begin(), reduced.end()},
                        .gamma = arrays.input(gamma, "gamma"),
                        .mean = arrays.input(mean, "mean"),
                        .inv_std = arrays.input(inv_std, "inv_std"),
                        .epsilon = real_number(eps, "eps"),
                        .kind = centred ? NormKind::standard : NormKind::rms,
                        .addend = arrays.input(addend, "addend")};
  p.dx = arrays.output(dx, "dx");
  p.dgamma = arrays.output(dgamma, "dgamma");
  p.dbeta = arrays.output(dbeta, "dbeta");
  arrays.run(std::move(p));
}

void softmax_backward(nb::handle y, nb::handle dy, nb::handle dx) {
  Arrays arrays(y, "y");
  arrays.run(SoftmaxBackwardProblem{arrays.first,
                                    arrays.whole_input(dy, "dy"),
                                    {last_dim(arrays.first, "y")},
                                    arrays.whole_output(dx, "dx")});
}

}  // namespace

void bind_gradients(nb::module_& module) {
  define(module, "activate", activate);
  define(module, "activation_backward", activation_backward);
  define(module, "bias_gradient", bias_gradient);
  define(module, "norm_with_statistics", norm_with_statistics);
  define(module, "norm_backward", norm_backward);
  define(module, "softmax_backward", softmax_backward);
}

}  // namespace ck::python
