// The functions of `_rows.py`.
#include <climits>
#include <utility>

#include "arguments.hpp"
#include "families.hpp"
#include "runtime/tensors.hpp"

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

DataType quantized_type(nb::handle dtype, const char* name) {
  const std::string text = text_of(dtype, name);
  const std::optional<DataType> type = find_type(text);
  if (!type || size_of(*type) != 1)
    raise_type_error(name, " is ", text, ", and must be int8 or an 8-bit float");
  return *type;
}

/// Sets `q` and `scale` in a problem, and returns their arrays. `name` is that of `dtype`.
nb::tuple quantized_outputs(Call& call, auto& problem, nb::handle dtype, const char* name) {
  Lengths rows = problem.x.lengths;
  rows.back() = 1;
  Result q = call.output(quantized_type(dtype, name), problem.x.lengths);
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

QuantizeProblem quantization_of(Call& call, nb::handle x, nb::handle smooth) {
  QuantizeProblem problem{.x = call.input(x, "x")};
  problem.reduce_dims = {last_dim(problem.x, "x")};
  problem.smooth = per_column(call, problem.x, smooth, "smooth");
  return problem;
}

nb::tuple quantize_rows(nb::handle x, nb::handle smooth, nb::handle dtype, nb::handle instance) {
  Call call;
  QuantizeProblem problem = quantization_of(call, x, smooth);
  nb::tuple results = quantized_outputs(call, problem, dtype, "dtype");
  call.run(std::move(problem), instance);
  return results;
}

nb::object quantize_statically(nb::handle x, nb::handle smooth, nb::handle scale, nb::handle dtype,
                               nb::handle instance) {
  Call call;
  QuantizeProblem p = quantization_of(call, x, smooth);
  Lengths rows = p.x.lengths;
  rows.back() = 1;
  p.given_scale = broadcastable(input_of(f32, call, scale, "scale"), "scale", rows);
  return call.run_into(p, p.q, nb::none(), quantized_type(dtype, "dtype"), p.x.lengths, instance);
}

/// `count` runs of `length` columns of a matrix, from the column `first`, as [rows, count, length].
template <class Tensor>
Tensor runs_of(Tensor matrix, std::int64_t first, std::int64_t count, std::int64_t length) {
  const std::int64_t step = matrix.strides[1];
  matrix.data = moved(matrix.data, matrix.type, first * step);
  matrix.lengths = {matrix.lengths[0], count, length};
  matrix.strides = {matrix.strides[0], length * step, step};
  return matrix;
}

/// x is a matrix. The scales are [blocks, rows], with the rows padded so that TMA can read them.
nb::tuple quantize_blocks(nb::handle x, nb::handle smooth, nb::handle block_size, nb::handle dtype,
                          nb::handle instance) {
  Call call;
  const QuantizeProblem whole = quantization_of(call, x, smooth);
  const int block = count_between(1, INT_MAX, block_size, "block");
  const std::int64_t rows = whole.x.lengths.at(0);
  const std::int64_t k = whole.x.lengths.at(1);
  const Result q = call.output(quantized_type(dtype, "dtype"), {rows, k});
  const Result scale = call.output(f32, {ck_tile::ceil_div(k, block), ck_tile::round_up(rows, 4)});
  OutputTensor by_row = transposed(scale.tensor, 0);
  by_row.lengths[0] = rows;
  const auto run = [&](std::int64_t first, std::int64_t count, std::int64_t length) {
    if (rows * count * length == 0) return;
    QuantizeProblem part{.x = runs_of(whole.x, first, count, length),
                         .reduce_dims = {2},
                         .q = runs_of(q.tensor, first, count, length),
                         .scale = runs_of(by_row, first / block, count, 1)};
    if (whole.smooth) part.smooth = runs_of(*whole.smooth, first, count, length);
    call.run(std::move(part), instance);
  };
  run(0, k / block, block);
  run(k - k % block, 1, k % block);
  return nb::make_tuple(q.array, scale.array);
}

}  // namespace

void bind_rows(nb::module_& module) {
  define(module, "norm", norm);
  define(module, "softmax", softmax<true>);
  define(module, "pytorch_softmax", softmax<false>);
  define(module, "quantize_rows", quantize_rows);
  define(module, "quantize_statically", quantize_statically);
  define(module, "quantize_blocks", quantize_blocks);
}

}  // namespace ck::python
