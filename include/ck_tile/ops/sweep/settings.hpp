// What the host tells each operation of the rows and map engines: the places of its tensors among
// the views, and its scalars. A `coordinate` is a view without memory, whose offset is the value.
#pragma once

#include "ck_tile/core/divisor.hpp"
#include "ck_tile/core/real.hpp"
#include "ck_tile/ops/sweep/choices.hpp"

namespace ck_tile {

struct NormSettings {
  enum Slot {
    x,
    residual,
    gamma,
    beta,
    y,
    sum,
    mean,
    inv_std,
    smooth,
    q,
    scale,
    old_mean,
    old_variance,
    running_mean,
    running_variance
  };
  NormKind kind;
  bool swishes;
  Real epsilon;
  Real swish_beta;
  Real momentum;
  float largest_q;
  /// From a row's biased variance to what the running one takes.
  Real variance_correction;
};

struct NormBackwardSettings {
  enum Slot { x, dy, gamma, mean, inv_std, dx, dgamma, dbeta, addend };
  Real epsilon;
  bool centred;
};

struct SoftmaxSettings {
  enum Slot { x, y, addend, log_sum_exp };
  Real alpha;
  Real beta;
  /// The softmax of a row that is all -infinity.
  float masked;
};

struct SoftmaxBackwardSettings {
  enum Slot { y, dy, dx };
};

struct ActivationBackwardSettings {
  enum Slot { x, dy, up, dx, dup, dbias, dup_bias };
  ElementwiseOp op;
};

/// `losses` also holds their total, and in the backward pass their gradient.
struct CrossEntropySettings {
  enum Slot {
    logits,
    target,
    target_high,
    losses,
    largest,
    log_sum,
    count,
    dlogits,
    class_coordinate
  };
  int64_t ignore_index;
  Real smoothing;
  int classes;
  bool averages;
};

struct ReduceSettings {
  enum Slot { x, y, addend, indices, position_coordinate };
  ReduceKind op;
  ReduceInput input;
  bool square_root;
  bool propagate_nan;
  Real divisor;
  Real alpha;
  Real beta;
};

struct QuantizeSettings {
  enum Slot { x, smooth, q, scale, given_scale };
  float largest_q;
};

struct ElementwiseSettings {
  enum Slot { first, second, third, gamma, beta, y };
  ElementwiseOp op;
  bool relu_keeps_nan;
  Real first_factor;
  Real second_factor;
  Real epsilon;
};

/// x and y come as their two halves. If `interleaved`, each half is a piece of whole pairs; without
/// a table, the halves are copied.
struct RopeSettings {
  enum Slot { x_first, x_second, cos, sin, y_first, y_second };
  bool interleaved;
  Real direction;
};

struct DropoutSettings {
  enum Slot { x, random, y };
  int largest_kept;
  Real factor;
};

struct MaskSettings {
  enum Slot { x, y, diagonal_coordinate };
  /// The visible range of column - row.
  int64_t lowest;
  int64_t highest;
};

/// The source's view leads to the start of an image, or of its grid of positions.
struct WindowSettings {
  enum Slot { source, result, indices, offset_coordinate, place_coordinates };
  static constexpr int kRank = 3;

  /// The fastest comes last. Those that a problem lacks come first, with one tap.
  struct Axis {
    int taps;
    int dilation;
    int left_pad;
    /// The source's length and stride in bytes.
    int length;
    int64_t source_stride;
    /// In the indices: the value's change when going forward, and the address's when going back.
    int64_t index_stride;
    /// In the columns, in bytes.
    int64_t tap_stride;
    Divisor stride;
    int image_length;
  };
  Axis axes[kRank];
  bool averages;
  /// The divisor is the count of the taps within `counted_pads` of the image.
  bool counts_taps;
  int counted_pads[kRank];
  Real divisor;
};

/// With repeated indices, each element of y has a linked list of the elements of x that reach it.
struct ScatterSettings {
  enum Slot { x, indices, y, place_coordinate };
  enum class Stage : uint8_t { zero, store, clear_lists, link, sum_lists };
  Stage stage;
  int* heads;
  int* links;
  int64_t y_length;
  /// In bytes. Each stage walks either x or y, and reaches into the other.
  int64_t other_stride;
};

union Settings {
  WindowSettings window;  // The largest comes first, so that `{}` zeroes all.
  NormSettings norm;
  NormBackwardSettings norm_backward;
  SoftmaxSettings softmax;
  ActivationBackwardSettings activation_backward;
  CrossEntropySettings cross_entropy;
  ReduceSettings reduce;
  QuantizeSettings quantize;
  ElementwiseSettings elementwise;
  RopeSettings rope;
  DropoutSettings dropout;
  MaskSettings mask;
  ScatterSettings scatter;
};

}  // namespace ck_tile
