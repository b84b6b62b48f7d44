// Cross entropy of logits and class indices, with PyTorch's meaning.
//
// A row is the logits that differ only along `dim`. The tensors with a value for each row have the
// rank of the logits and the length 1 there, and inputs among them broadcast.
#pragma once

#include <cstdint>
#include <optional>

#include "ck/problems/fields.hpp"
#include "ck/tensor.hpp"

namespace ck {

struct Targets {
  /// i32, for each row: its class. One that is neither ignored nor in range gives NaN.
  InputTensor target = {};
  /// i32, for each row: the high words, if the classes are 64-bit numbers.
  std::optional<InputTensor> target_high = {};
  /// A row with this target has no loss and no gradient, and does not count.
  std::int64_t ignore_index = -100;
  /// From 0 to 1: the share of the target that is spread evenly over all classes.
  double label_smoothing = 0;
};
CK_FIELDS(Targets, "", target, target_high, ignore_index, label_smoothing)

struct CrossEntropyProblem {
  InputTensor logits = {};
  int dim = 1;
  Targets targets = {};
  /// For each row.
  OutputTensor losses = {};
  /// For each row, the two terms of its log-sum-exp: its largest logit, and the rest.
  std::optional<OutputTensor> largest = {};
  std::optional<OutputTensor> log_sum = {};
  /// With all lengths 1: the sum of `losses`, and the count of the rows that are not ignored.
  std::optional<OutputTensor> total = {};
  std::optional<OutputTensor> count = {};
  /// `total` is divided by that count.
  bool averages = false;
};
CK_FIELDS(CrossEntropyProblem, "cross_entropy", logits, dim, targets, losses, largest, log_sum,
          total, count, averages)

/// dlogits = (softmax(logits) - the smoothed target) * dloss / count.
struct CrossEntropyBackwardProblem {
  InputTensor logits = {};
  int dim = 1;
  Targets targets = {};
  /// For each row. The first two are what the forward pass wrote.
  InputTensor largest = {};
  InputTensor log_sum = {};
  InputTensor dloss = {};
  std::optional<InputTensor> count = {};
  OutputTensor dlogits = {};
};
CK_FIELDS(CrossEntropyBackwardProblem, "cross_entropy_backward", logits, dim, targets, largest,
          log_sum, dloss, count, dlogits)

}  // namespace ck
