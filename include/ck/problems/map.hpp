// Operations that compute each output element on its own.
//
// Unless a comment says otherwise, every tensor has the lengths of the output, and an input
// broadcasts where its length is 1.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ck/problems/fields.hpp"
#include "ck/tensor.hpp"
#include "ck_tile/ops/sweep/choices.hpp"

namespace ck {

using ck_tile::ElementwiseOp;
using ck_tile::PoolOp;

/// y = op(alpha * inputs[0], beta * inputs[1], ...). Strides that differ express a permutation.
struct ElementwiseProblem {
  ElementwiseOp op = ElementwiseOp::copy;
  std::vector<InputTensor> inputs = {};
  OutputTensor y = {};
  double alpha = 1;
  double beta = 1;
  /// Added to the variance by the two that normalise.
  double epsilon = 1e-5;
  /// Otherwise `relu` gives 0 for NaN, as CK's `Relu` does.
  bool relu_keeps_nan = true;
  /// For an `op` of one input: there is a second, which multiplies the result.
  bool gated = false;
};
CK_FIELDS(ElementwiseProblem, "elementwise", op, inputs, y, alpha, beta, epsilon, relu_keeps_nan,
          gated)

/// Rotary position embedding. The last length of `cos` and `sin` is a number of pairs, at most half
/// that of x. Each pair (a, b) becomes (a cos - b sin, b cos + a sin); other features are copied.
struct RopeProblem {
  InputTensor x = {};
  InputTensor cos = {};
  InputTensor sin = {};
  OutputTensor y = {};
  /// Pair p is the features 2p and 2p + 1, instead of p and p + pairs.
  bool interleaved = false;
  /// Turns the other way, which also makes the gradient of x from that of y.
  bool inverse = false;
};
CK_FIELDS(RopeProblem, "rope", x, cos, sin, y, interleaved, inverse)

/// Keeps x where the random byte is at most t = floor(255 (1 - probability)), and gives 0
/// elsewhere. That keeps the share (t + 1) / 256, by which the kept values are divided.
struct DropoutProblem {
  InputTensor x = {};
  InputTensor random = {};  ///< i8, read as unsigned.
  OutputTensor y = {};
  double probability = 0;
};
CK_FIELDS(DropoutProblem, "dropout", x, random, y, probability)

/// Copies [..., M, N], with -infinity where row i does not see column j. It sees those from
/// i + offset - left to i + offset + right. The defaults make a causal mask.
struct MaskProblem {
  InputTensor x = {};
  OutputTensor y = {};
  /// A negative bound is unlimited.
  int left = -1;
  int right = 0;
  /// The offset is N - M, instead of 0.
  bool bottom_right = false;
};
CK_FIELDS(MaskProblem, "mask", x, y, left, right, bottom_right)

/// A window that slides over one to three spatial dimensions, which are a tensor's last. Each list
/// has an entry for each. Tap t of position p lies at p * stride + t * dilation - left pad. The
/// count of positions is taken from the tensors, so it needs no right pads.
struct Window {
  std::vector<std::int64_t> lengths = {};
  std::vector<std::int64_t> strides = {};
  std::vector<std::int64_t> dilations = {};
  std::vector<std::int64_t> left_pads = {};
};
CK_FIELDS(Window, "", lengths, strides, dilations, left_pads)

/// A maximum ignores padding. By default an average divides by the whole window, padding included.
struct PoolProblem {
  PoolOp op = PoolOp::max;
  InputTensor x = {};   ///< [..., image].
  OutputTensor y = {};  ///< [..., positions].
  Window window = {};
  /// i32, like y: the first maximum's offset from the start of x, in elements.
  std::optional<OutputTensor> indices = {};
  /// An index is instead the position in its own image, with the last dimension fastest, whatever
  /// the strides of x. These are PyTorch's indices.
  bool indices_per_image = false;
  /// For each spatial dimension: an average divides by the count of the taps that lie at most this
  /// far outside the image, or by 1 if none does. Zeros leave all padding out.
  std::vector<int> counted_pads = {};
  /// What an average divides by instead of a count.
  std::optional<double> divisor = {};
};
CK_FIELDS(PoolProblem, "pool", op, x, y, window, indices, indices_per_image, counted_pads, divisor)

struct PoolBackwardProblem {
  PoolOp op = PoolOp::max;
  InputTensor dy = {};   ///< [..., positions].
  OutputTensor dx = {};  ///< [..., image].
  Window window = {};
  /// For a maximum, like dy: offsets from the start of dx. One outside its window is skipped.
  std::optional<InputTensor> indices = {};
  /// As in the forward pass.
  bool indices_per_image = false;
  std::vector<int> counted_pads = {};
  std::optional<double> divisor = {};
};
CK_FIELDS(PoolBackwardProblem, "pool_backward", op, dy, dx, window, indices, indices_per_image,
          counted_pads, divisor)

/// Copies each window of an image, with 0 for padding.
struct Im2colProblem {
  InputTensor image = {};     ///< [..., image].
  OutputTensor columns = {};  ///< [..., positions, taps]; both groups have the window's rank.
  Window window = {};
};
CK_FIELDS(Im2colProblem, "im2col", image, columns, window)

/// The reverse: each element of the image is the sum of the entries that lie on it.
struct Col2imProblem {
  InputTensor columns = {};
  OutputTensor image = {};
  Window window = {};
};
CK_FIELDS(Col2imProblem, "col2im", columns, image, window)

/// y[j] = the sum of the x[i] whose index is j. An index outside y is skipped. All have rank 1.
struct ScatterAddProblem {
  InputTensor x = {};
  InputTensor indices = {};  ///< i32.
  OutputTensor y = {};
  /// A promise that no index repeats. Without it, a launch needs its workspace.
  bool unique_indices = false;
  /// With `unique_indices`: an element that no index names keeps its value, instead of becoming 0.
  bool keeps_others = false;
};
CK_FIELDS(ScatterAddProblem, "scatter_add", x, indices, y, unique_indices, keeps_others)

}  // namespace ck
