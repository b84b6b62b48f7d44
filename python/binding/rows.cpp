// The functions of `_rows.py`.
#include <utility>

#include "arguments.hpp"
#include "families.hpp"

namespace ck::python {
namespace {

using enum DataType;

std::optional<InputTensor> per_column(Call& call, const InputTensor& x, nb::handle array,
                                      const char* name) {
  if (array.is_none()) return {};
  InputTensor tensor = call.input(array, name);
  if (tensor.lengths != Lengths{x.lengths.back()}) {
    raise_wrong_shape(name, tensor.lengths, ", and x has rows of ", x.lengths.back());
  }
  return with_rank(x.lengths.size(), std::move(tensor));
}

/// Sets `q` and `scale` in a problem, and returns their arrays. `name` is that of `dtype`.
nb::tuple quantized_outputs(Call& call, auto& problem, nb::handle dtype, const char* name) {
  const std::string text = text_of(dtype, name);
  const std::optional<DataType> type = find_type(text);
  if (!type || size_of(*type) != 1)
    raise_type_error(name, " is ", text, ", and must be int8 or an 8-bit float");
  Lengths rows = problem.x.lengths;
  rows.back() = 1;
  Result q = call.output(*type, problem.x.lengths);
  Result scale = call.output(f32, rows);
  problem.q = std::move(q.tensor);
  problem.scale = std::move(scale.tensor);
  return nb::make_tuple(q.array, scale.array);
}

nb::object norm(bool centred, nb::handle x_array, nb::handle gamma, nb::handle beta, nb::handle eps,
                nb::handle residual, nb::handle quantize, nb::handle instance) {
  Call call;
  NormProblem problem{.kind = centred ? NormKind::standard : NormKind::rms,
                      .x = float_input(call, x_array, "x")};
  const InputTensor& x = problem.x;
  problem.epsilon = real_number(eps, "eps");
  problem.reduce_dims = {last_dim(x, "x")};
  problem.gamma = per_column(call, x, gamma, "gamma");
  problem.beta = per_column(call, x, beta, "beta");
  problem.residual = optional_input_of(x.type, call, residual, "residual");
  if (problem.residual && problem.residual->lengths != x.lengths)
    raise_wrong_shape("residual", problem.residual->lengths, ", and x has ", shape_text(x.lengths));

  const auto like_x = [&](std::optional<OutputTensor>& field) {
    Result result = call.output(x.type, x.lengths);
    field = std::move(result.tensor);
    return std::move(result.array);
  };
  nb::object results = quantize.is_none() ? like_x(problem.y)
                                          : quantized_outputs(call, problem, quantize, "quantize");
  if (problem.residual) {
    const nb::object sum = like_x(problem.sum);
    results = problem.y ? nb::make_tuple(results, sum) : results + nb::make_tuple(sum);
  }
  call.run(std::move(problem), instance);
  return results;
}

template <bool MaskedRowsAreZero>
nb::object softmax(nb::handle x_array, nb::handle instance) {
  Call call;
  InputTensor x = float_input(call, x_array, "x");
  const int dim = last_dim(x, "x");
  Result y = call.output(x.type, x.lengths);
  call.run(SoftmaxProblem{.x = std::move(x),
                          .reduce_dims = {dim},
                          .y = std::move(y.tensor),
                          .masked_rows_are_zero = MaskedRowsAreZero},
           instance);
  return std::move(y.array);
}

nb::tuple quantize_rows(nb::handle x_array, nb::handle smooth, nb::handle dtype,
                        nb::handle instance) {
  Call call;
  QuantizeProblem problem{.x = call.input(x_array, "x")};
  problem.reduce_dims = {last_dim(problem.x, "x")};
  problem.smooth = per_column(call, problem.x, smooth, "smooth");
  nb::tuple results = quantized_outputs(call, problem, dtype, "dtype");
  call.run(std::move(problem), instance);
  return results;
}

}  // namespace

void bind_rows(nb::module_& module) {
  define(module, "norm", norm);
  define(module, "softmax", softmax<true>);
  define(module, "pytorch_softmax", softmax<false>);
  define(module, "quantize_rows", quantize_rows);
}

}  // namespace ck::python
