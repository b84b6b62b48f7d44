// What a fused GEMM can be asked to do. Host headers include this file, so it stays C++17.
#pragma once

#include "ck_tile/core/basics.hpp"

namespace ck_tile {

/// What a step makes of x. Its parameters are alpha, beta and gamma, and d is one of the Ds.
enum class StepKind : uint8_t {
  add,            ///< x + alpha * d
  multiply,       ///< x * d
  divide_by_std,  ///< x / sqrt(d + alpha), where d is a variance.
  max,            ///< The larger of x and d, or NaN if either is.
  min,
  scale,   ///< alpha * x
  divide,  ///< x / alpha
  abs,
  square,
  sqrt,
  relu,        ///< max(0, x). NaN stays NaN, unless gamma is 0: then it gives 0, as in CK.
  leaky_relu,  ///< x if it is positive, else alpha * x.
  elu,         ///< x if it is positive, else alpha * (exp(x) - 1).
  soft_relu,   ///< log(1 + exp(alpha * x)) / alpha
  gelu,
  fast_gelu,
  sigmoid,  ///< alpha / (1 + alpha * exp(-x))
  silu,     ///< x / (1 + exp(-alpha * x))
  tanh,
  power,       ///< (alpha + beta * x) ^ gamma
  clip,        ///< min(beta, max(alpha, x)). NaN stays NaN, or with a gamma of 0 gives alpha.
  expression,  ///< C++ text, compiled at run time.
  source,      ///< The text of a `struct Step`, compiled at run time.
};

CK_TILE_HOST_DEVICE constexpr bool reads_a_d(StepKind kind) { return kind <= StepKind::min; }
CK_TILE_HOST_DEVICE constexpr bool is_text(StepKind kind) { return kind >= StepKind::expression; }

/// The fast GELU is x * sigmoid(linear * x + cubic * x^3): 2 sqrt(2 / pi), and 0.044715 times that.
inline constexpr double kFastGeluLinear = 1.5957691216057308;
inline constexpr double kFastGeluCubic = 0.07135481627260025;

/// How two tensors merge into one operand, element by element.
enum class OperandOp : uint8_t { multiply, add };

/// How a Hopper kernel reads a D beside its accumulators.
enum class DAccess : uint8_t {
  any,
  pairs,    ///< Two neighbours in a row at once, which takes even lengths and strides.
  per_row,  ///< All columns have the same value.
};

inline constexpr int kMaxDs = 4;
/// Of a convolution or a contraction: a bias and the four vectors of a batch norm.
inline constexpr int kMaxProductDs = 5;
inline constexpr int kMaxSteps = 16;

}  // namespace ck_tile
