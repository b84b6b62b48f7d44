// The names that an epilogue's expression can use, beside acc, the Ds, row, col and batch.
#pragma once

#include "ck_tile/ops/epilogue/steps.hpp"

namespace ck_tile::detail {

/// A base of the step that holds the expression. They are no templates, so that `max(acc, 0)`
/// works.
template <class T>
struct ExpressionScope {
  T alpha;
  T beta;
  T gamma;

  CK_TILE_DEVICE static T abs(T x) { return arch::abs(x); }
  CK_TILE_DEVICE static T sqrt(T x) { return arch::sqrt(x); }
  CK_TILE_DEVICE static T exp(T x) { return arch::exp(x); }
  CK_TILE_DEVICE static T log(T x) { return arch::log(x); }
  CK_TILE_DEVICE static T erf(T x) { return arch::erf(x); }
  CK_TILE_DEVICE static T tanh(T x) { return arch::tanh(x); }
  CK_TILE_DEVICE static T relu(T x) { return formula(StepKind::relu, x); }
  CK_TILE_DEVICE static T gelu(T x) { return formula(StepKind::gelu, x); }
  CK_TILE_DEVICE static T fast_gelu(T x) { return formula(StepKind::fast_gelu, x); }
  CK_TILE_DEVICE static T sigmoid(T x) { return formula(StepKind::sigmoid, x); }
  CK_TILE_DEVICE static T silu(T x) { return formula(StepKind::silu, x); }
  CK_TILE_DEVICE static T pow(T x, T y) { return arch::pow(x, y); }
  CK_TILE_DEVICE static T max(T x, T y) { return formula(StepKind::max, x, y); }
  CK_TILE_DEVICE static T min(T x, T y) { return formula(StepKind::min, x, y); }
};

}  // namespace ck_tile::detail
