// The built-in steps. A step is a struct with `T operator()(T x, const Element<T, Ds>& at) const`.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/epilogue/choices.hpp"

namespace ck_tile {

/// What the steps of a chain share: an element's place in the output, and its Ds.
template <class T, int Ds>
struct Element {
  int64_t batch;
  int64_t row;
  int64_t col;
  Array<T, max(Ds, 1)> d;
};

namespace detail {

/// The standard normal distribution's share below x, to 1e-7, in a third of the instructions of
/// `erf`. The polynomial is a weighted minimax fit to the tail's logarithm, and falls without end.
CK_TILE_DEVICE float normal_share(float x) {
  constexpr Array<float, 8> kTerms{
      2.8495273e-05F,   -1.38216739e-04F, -2.42619513e-04F, 7.18635786e-03F,
      -5.25692627e-02F, -0.45918864F,     -1.15110683F,     -1};
  float exponent = -1.86715272e-06F;
  CK_TILE_UNROLL
  for (int i = 0; i < kTerms.kSize; ++i) exponent = arch::fma(exponent, arch::abs(x), kTerms[i]);
  const float tail = arch::exp2(exponent);
  return x > 0 ? 1 - tail : tail;
}
CK_TILE_DEVICE double normal_share(double x) {
  return (1 + arch::erf(x * 0.70710678118654752)) / 2;
}

/// The second maximum ignores a NaN bound, so keeping NaN costs no branch.
template <class T>
CK_TILE_DEVICE T at_least(T lowest, T x, bool keeps_nan) {
  return arch::max_number(arch::max_or_nan(x, lowest), keeps_nan ? kNan<T> : lowest);
}

}  // namespace detail

template <class T>
CK_TILE_DEVICE T formula(StepKind kind, T x, T d = 0, T alpha = 1, T beta = 1, T gamma = 1) {
  switch (kind) {
    case StepKind::add:
      return x + alpha * d;
    case StepKind::multiply:
      return x * d;
    case StepKind::divide_by_std:
      return x / arch::sqrt(d + alpha);
    case StepKind::max:
      return arch::max_or_nan(x, d);
    case StepKind::min:
      return -arch::max_or_nan(-x, -d);
    case StepKind::scale:
      return alpha * x;
    case StepKind::divide:
      return x / alpha;
    case StepKind::abs:
      return arch::abs(x);
    case StepKind::square:
      return x * x;
    case StepKind::sqrt:
      return arch::sqrt(x);
    case StepKind::relu:
      return detail::at_least(T{0}, x, gamma != 0);
    case StepKind::leaky_relu:
      return x > 0 ? x : alpha * x;
    case StepKind::elu:
      return x > 0 ? x : alpha * arch::expm1(x);
    case StepKind::soft_relu:  // This form does not overflow.
      return (alpha * x > 0 ? x : 0) + arch::log1p(arch::exp(-arch::abs(alpha * x))) / alpha;
    case StepKind::gelu:
      return x * detail::normal_share(x);
    case StepKind::fast_gelu:
      return x * sigmoid(x * (T(kFastGeluLinear) + T(kFastGeluCubic) * x * x));
    case StepKind::sigmoid:
      return alpha * arch::reciprocal(1 + alpha * arch::exp(-x));
    case StepKind::silu:
      return x * sigmoid(alpha * x);
    case StepKind::tanh:
      return arch::tanh(x);
    case StepKind::power:
      return arch::pow(alpha + beta * x, gamma);
    default:
      return -arch::max_or_nan(-detail::at_least(alpha, x, gamma != 0), -beta);
  }
}

template <StepKind Kind, int D = 0>
struct BuiltinStep {
  double alpha = 1;
  double beta = 1;
  double gamma = 1;

  template <class T, int Ds>
  CK_TILE_DEVICE T operator()(T x, const Element<T, Ds>& at) const {
    static_assert(!reads_a_d(Kind) || D < Ds, "the chain reads no such D");
    return formula<T>(Kind, x, at.d[D], alpha, beta, gamma);
  }
};

namespace steps {

template <int D>
using Add = BuiltinStep<StepKind::add, D>;
template <int D>
using Multiply = BuiltinStep<StepKind::multiply, D>;
using Scale = BuiltinStep<StepKind::scale>;
using Relu = BuiltinStep<StepKind::relu>;
using Gelu = BuiltinStep<StepKind::gelu>;
using FastGelu = BuiltinStep<StepKind::fast_gelu>;
using Silu = BuiltinStep<StepKind::silu>;

/// The scales are in device memory.
struct ScaleRows {
  const float* scales;
  template <class T, int Ds>
  CK_TILE_DEVICE T operator()(T x, const Element<T, Ds>& at) const {
    return x * scales[at.row];
  }
};

struct ScaleColumns {
  const float* scales;
  template <class T, int Ds>
  CK_TILE_DEVICE T operator()(T x, const Element<T, Ds>& at) const {
    return x * scales[at.col];
  }
};

/// Rounds as a store to `Stored` would. The store itself converts, so a chain needs this only to
/// match two kernels' result.
template <class Stored>
struct RoundTo {
  template <class T, int Ds>
  CK_TILE_DEVICE T operator()(T x, const Element<T, Ds>& /*at*/) const {
    return convert_saturating<T>(convert_saturating<Stored>(Array<T, 1>{x}))[0];
  }
};

}  // namespace steps
}  // namespace ck_tile
