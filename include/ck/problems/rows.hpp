// Operations on the rows of x: a row is all elements that differ only along `reduce_dims`.
//
// Every tensor has the rank of x. An input broadcasts where its length is 1. An output has the
// lengths of x or, if it holds one value for each row, the length 1 along `reduce_dims`.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ck/problems/fields.hpp"
#include "ck/tensor.hpp"
#include "ck_tile/ops/sweep/choices.hpp"

namespace ck {

using ck_tile::ElementwiseOp;
using ck_tile::NormKind;
using ck_tile::ReduceInput;
using ck_tile::ReduceKind;

/// y = swish(normalised(x + residual) * gamma + beta), where each absent step is left out.
/// Layer, group, instance and batch norm differ only in `reduce_dims` and in how gamma broadcasts.
struct NormProblem {
  NormKind kind = NormKind::standard;
  InputTensor x = {};
  std::vector<int> reduce_dims = {};
  double epsilon = 1e-5;
  std::optional<InputTensor> gamma = {};
  std::optional<InputTensor> beta = {};
  /// swish(v) = v / (1 + exp(-swish_beta * v)).
  std::optional<double> swish_beta = {};
  std::optional<OutputTensor> y = {};

  /// The sum is rounded to the type of x. `sum` receives it, and may be `residual` or x.
  std::optional<InputTensor> residual = {};
  std::optional<OutputTensor> sum = {};

  /// For each row. An RMS norm's mean is 0.
  std::optional<OutputTensor> mean = {};
  std::optional<OutputTensor> inv_std = {};

  /// The unrounded y, quantised as by a `QuantizeProblem`.
  std::optional<InputTensor> smooth = {};
  std::optional<OutputTensor> q = {};
  std::optional<OutputTensor> scale = {};

  /// For each row, running = (1 - momentum) * old + momentum * this row's. Give all four or none;
  /// the running ones may be the old ones.
  double momentum = 0.1;
  std::optional<InputTensor> old_mean = {};
  std::optional<InputTensor> old_variance = {};
  std::optional<OutputTensor> running_mean = {};
  std::optional<OutputTensor> running_variance = {};
  /// The running variance takes n / (n - 1) times that of a row of n, as in PyTorch. Otherwise it
  /// takes the biased variance, as in CK. y always uses the biased one.
  bool unbiased_running_variance = false;
};
CK_FIELDS(NormProblem, "norm", kind, x, reduce_dims, epsilon, gamma, beta, swish_beta, y, residual,
          sum, mean, inv_std, smooth, q, scale, momentum, old_mean, old_variance, running_mean,
          running_variance, unbiased_running_variance)

/// The gradients of a norm. With n = (x - mean) * inv_std, g = dy * gamma, and averages over a row:
///
///     dx = inv_std * (g - average(g) - n * average(g * n)) + addend
///     dgamma = sum(dy * n),  dbeta = sum(dy)
///
/// An RMS norm has no mean and no average(g). dgamma and dbeta have the same lengths, and sum along
/// the dimensions where those are 1. If these are not `reduce_dims`, as in layer and group norm, a
/// launch needs its workspace or the statistics.
struct NormBackwardProblem {
  InputTensor x = {};
  InputTensor dy = {};
  std::vector<int> reduce_dims = {};
  std::optional<InputTensor> gamma = {};
  /// Without these two, they are computed for each row, with `epsilon`.
  std::optional<InputTensor> mean = {};
  std::optional<InputTensor> inv_std = {};
  double epsilon = 1e-5;
  std::optional<OutputTensor> dx = {};
  std::optional<OutputTensor> dgamma = {};
  std::optional<OutputTensor> dbeta = {};
  NormKind kind = NormKind::standard;
  /// Such as the gradient of a `NormProblem`'s `sum`.
  std::optional<InputTensor> addend = {};
};
CK_FIELDS(NormBackwardProblem, "norm_backward", x, dy, reduce_dims, gamma, mean, inv_std, epsilon,
          dx, dgamma, dbeta, kind, addend)

/// y = alpha * softmax(x) + beta * addend.
struct SoftmaxProblem {
  InputTensor x = {};
  std::vector<int> reduce_dims = {};
  OutputTensor y = {};
  double alpha = 1;
  double beta = 0;
  /// It may be y, and is not read if beta is 0.
  std::optional<InputTensor> addend = {};
  /// For each row.
  std::optional<OutputTensor> log_sum_exp = {};
  /// The softmax of a row that is all -infinity is 0, and otherwise NaN as in PyTorch.
  bool masked_rows_are_zero = true;
};
CK_FIELDS(SoftmaxProblem, "softmax", x, reduce_dims, y, alpha, beta, addend, log_sum_exp,
          masked_rows_are_zero)

/// dx = y * (dy - the row's sum of y * dy), where y is the softmax.
struct SoftmaxBackwardProblem {
  InputTensor y = {};
  InputTensor dy = {};
  std::vector<int> reduce_dims = {};
  OutputTensor dx = {};
};
CK_FIELDS(SoftmaxBackwardProblem, "softmax_backward", y, dy, reduce_dims, dx)

/// The gradients of y = op(x) * up, and those of biases that x and up include.
struct ActivationBackwardProblem {
  /// `copy`, or one from `relu` to `tanh`.
  ElementwiseOp op = ElementwiseOp::relu;
  InputTensor x = {};
  InputTensor dy = {};
  /// Those along which the biases broadcast.
  std::vector<int> reduce_dims = {};
  OutputTensor dx = {};
  /// For each row, the sum of dx.
  std::optional<OutputTensor> dbias = {};
  /// For a gate. Without them, y = op(x).
  std::optional<InputTensor> up = {};
  std::optional<OutputTensor> dup = {};
  std::optional<OutputTensor> dup_bias = {};
};
CK_FIELDS(ActivationBackwardProblem, "activation_backward", op, x, dy, reduce_dims, dx, dbias, up,
          dup, dup_bias)

/// For each row, y = alpha * root(op of input(x) / divisor) + beta * addend.
struct ReduceProblem {
  ReduceKind op = ReduceKind::sum;
  InputTensor x = {};
  std::vector<int> reduce_dims = {};
  OutputTensor y = {};
  ReduceInput input = ReduceInput::plain;
  double divisor = 1;
  bool square_root = false;
  double alpha = 1;
  double beta = 0;
  /// It may be y, and is not read if beta is 0.
  std::optional<InputTensor> addend = {};
  /// Whether a NaN wins a minimum or maximum, or is skipped.
  bool propagate_nan = true;
  /// i32: the first winner's position in the row, with the last of `reduce_dims` fastest.
  std::optional<OutputTensor> indices = {};
  /// Sum in f64, whatever the types.
  bool in_f64 = false;
};
CK_FIELDS(ReduceProblem, "reduce", op, x, reduce_dims, y, input, divisor, square_root, alpha, beta,
          addend, propagate_nan, indices, in_f64)

/// The k largest of each row in descending order, or the k smallest in ascending order, where k is
/// the outputs' length along `dim`. Equal values keep their order, and NaN counts as the largest.
struct TopkProblem {
  InputTensor x = {};
  int dim = 0;
  OutputTensor values = {};
  OutputTensor indices = {};  ///< i32.
  bool largest = true;
  /// The values are those of the whole row's softmax, and are not renormalised.
  bool softmax = false;
};
CK_FIELDS(TopkProblem, "topk", x, dim, values, indices, largest, softmax)

/// q = x * smooth / scale, rounded to nearest even and saturated. Give one of the two scales.
struct QuantizeProblem {
  InputTensor x = {};
  std::vector<int> reduce_dims = {};
  std::optional<InputTensor> smooth = {};
  OutputTensor q = {};  ///< i8, or an 8-bit float.
  /// f32, for each row: the largest magnitude of x * smooth over the largest value of q's type, but
  /// at least the smallest normal f32.
  std::optional<OutputTensor> scale = {};
  std::optional<InputTensor> given_scale = {};
};
CK_FIELDS(QuantizeProblem, "quantize", x, reduce_dims, smooth, q, scale, given_scale)

}  // namespace ck
