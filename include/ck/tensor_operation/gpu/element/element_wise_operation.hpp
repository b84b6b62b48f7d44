// Functors that are called as `f(output, inputs...)`.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "ck/tensor_operation/gpu/element/requantization.hpp"
#include "ck/utility/data_type.hpp"

namespace ck::tensor_operation::element_wise {

struct PassThrough {
  template <class Y, class X>
  CK_TILE_HOST_DEVICE constexpr void operator()(Y& y, const X& x) const {
    y = type_convert<Y>(x);
  }
};

struct UnaryConvert : PassThrough {};

namespace detail {

/// Calls `Functor::of` on the inputs in f32, or in f64 if one of them needs it.
template <class Functor>
struct Computed {  // NOLINT(bugprone-crtp-constructor-accessibility): `Relu{}` calls it.
  template <class Y, class... X>
  CK_TILE_HOST_DEVICE void operator()(Y& y, const X&... x) const {
    using Real = std::conditional_t<((std::is_same_v<X, double> || std::is_same_v<X, int>) || ...),
                                    double, float>;
    y = type_convert<Y>(static_cast<const Functor&>(*this).of(type_convert<Real>(x)...));
  }
};

}  // namespace detail

#define CK_FORMULA(parameters, ...)           \
  template <class T>                          \
  CK_TILE_HOST_DEVICE T of parameters const { \
    return __VA_ARGS__;                       \
  }
#define CK_FUNCTOR(Name, parameters, ...) \
  struct Name : detail::Computed<Name> {  \
    CK_FORMULA(parameters, __VA_ARGS__)   \
  }

CK_FUNCTOR(UnaryAbs, (T x), std::abs(x));
CK_FUNCTOR(UnarySquare, (T x), (x * x));
CK_FUNCTOR(UnarySqrt, (T x), std::sqrt(x));
CK_FUNCTOR(Relu, (T x), x > 0 ? x : 0);
CK_FUNCTOR(Gelu, (T x), x / 2 * (1 + std::erf(x * T(0.70710678118654752))));
CK_FUNCTOR(FastGelu, (T x), x / (1 + std::exp(-2 * x * (T(0.797885) + T(0.035677) * x * x))));
CK_FUNCTOR(Sigmoid, (T x), 1 / (1 + std::exp(-x)));
CK_FUNCTOR(Silu, (T x), x / (1 + std::exp(-x)));
CK_FUNCTOR(TanH, (T x), std::tanh(x));
CK_FUNCTOR(Add, (T a, T b), a + b);
CK_FUNCTOR(Subtract, (T a, T b), a - b);
CK_FUNCTOR(Multiply, (T a, T b), (a * b));
CK_FUNCTOR(Max, (T a, T b), a > b || a != a ? a : b);
CK_FUNCTOR(Min, (T a, T b), a < b || a != a ? a : b);
CK_FUNCTOR(AddRelu, (T c, T d), Relu{}.of(c + d));
CK_FUNCTOR(AddSilu, (T c, T d), Silu{}.of(c + d));
CK_FUNCTOR(AddFastGelu, (T c, T d), FastGelu{}.of(c + d));
CK_FUNCTOR(MultiplyFastGelu, (T c, T d), FastGelu{}.of((c * d)));
CK_FUNCTOR(AddAdd, (T c, T d0, T d1), c + d0 + d1);
CK_FUNCTOR(AddReluAdd, (T c, T d0, T d1), Relu{}.of(c + d0) + d1);
CK_FUNCTOR(AddMultiply, (T c, T d0, T d1), (c + d0) * d1);
CK_FUNCTOR(MultiplyAdd, (T c, T d0, T d1), (c * d0) + d1);
CK_FUNCTOR(MultiplyMultiply, (T c, T d0, T d1), (c * d0 * d1));
CK_FUNCTOR(AddAddFastGelu, (T c, T d0, T d1), FastGelu{}.of(c + d0 + d1));
CK_FUNCTOR(MultiplyAddFastGelu, (T c, T d0, T d1), FastGelu{}.of((c * d0) + d1));

struct Scale : detail::Computed<Scale> {
  CK_TILE_HOST_DEVICE Scale(float scale = 1) : scale_(scale) {}
  CK_FORMULA((T x), (scale_ * x))
  float scale_;
};

struct UnaryDivide : detail::Computed<UnaryDivide> {
  CK_TILE_HOST_DEVICE UnaryDivide(std::int32_t divider = 1) : divider_(divider) {}
  CK_FORMULA((T x), x / divider_)
  std::int32_t divider_;
};

struct Swish : detail::Computed<Swish> {
  CK_TILE_HOST_DEVICE Swish(float beta = 1) : beta_(beta) {}
  CK_FORMULA((T x), x / (1 + std::exp(-beta_ * x)))
  float beta_;
};

struct SoftRelu : detail::Computed<SoftRelu> {
  CK_TILE_HOST_DEVICE SoftRelu(float alpha = 1) : alpha_(alpha) {}
  // This form does not overflow.
  CK_FORMULA((T x), (alpha_ * x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(alpha_ * x))) / alpha_)
  float alpha_;
};

struct LeakyRelu : detail::Computed<LeakyRelu> {
  CK_TILE_HOST_DEVICE LeakyRelu(float alpha = 0.01F) : alpha_(alpha) {}
  CK_FORMULA((T x), x > 0 ? x : alpha_ * x)
  float alpha_;
};

struct Elu : detail::Computed<Elu> {
  CK_TILE_HOST_DEVICE Elu(float alpha = 1) : alpha_(alpha) {}
  CK_FORMULA((T x), x > 0 ? x : alpha_ * std::expm1(x))
  float alpha_;
};

struct Logistic : detail::Computed<Logistic> {
  CK_TILE_HOST_DEVICE Logistic(float alpha = 1) : alpha_(alpha) {}
  CK_FORMULA((T x), alpha_ / (1 + alpha_ * std::exp(-x)))
  float alpha_;
};

struct ClippedRelu : detail::Computed<ClippedRelu> {
  CK_TILE_HOST_DEVICE ClippedRelu(float alpha = 0, float beta = 1) : alpha_(alpha), beta_(beta) {}
  CK_FORMULA((T x), std::fmin(T(beta_), std::fmax(T(alpha_), x)))
  float alpha_;
  float beta_;
};

#define CK_CLAMP(Name, parameters, value)                           \
  struct Name : detail::Computed<Name> {                            \
    CK_TILE_HOST_DEVICE Name(float floor = 0, float ceil = FLT_MAX) \
        : floor_(floor), ceil_(ceil) {}                             \
    CK_FORMULA(parameters, ClippedRelu(floor_, ceil_).of(value))    \
    float floor_;                                                   \
    float ceil_;                                                    \
  }
CK_CLAMP(Clamp, (T c), c);
CK_CLAMP(AddClamp, (T c, T d), c + d);

struct Power : detail::Computed<Power> {
  CK_TILE_HOST_DEVICE Power(float alpha = 0, float beta = 1, float gamma = 2)
      : alpha_(alpha), beta_(beta), gamma_(gamma) {}
  CK_FORMULA((T x), std::pow(alpha_ + beta_ * x, T(gamma_)))
  float alpha_;
  float beta_;
  float gamma_;
};

struct ScaleAdd : detail::Computed<ScaleAdd> {
  CK_TILE_HOST_DEVICE ScaleAdd(float scale = 1) : scale_(scale) {}
  CK_FORMULA((T a, T b), (scale_ * a) + b)
  float scale_;
};

struct Bilinear : detail::Computed<Bilinear> {
  CK_TILE_HOST_DEVICE Bilinear(float alpha = 1, float beta = 1) : alpha_(alpha), beta_(beta) {}
  CK_FORMULA((T a, T b), (alpha_ * a) + (beta_ * b))
  float alpha_;
  float beta_;
};

struct Normalize : detail::Computed<Normalize> {
  CK_TILE_HOST_DEVICE Normalize(double epsilon = 1e-4) : epsilon_(epsilon) {}
  CK_FORMULA((T x, T mean, T mean_square, T gamma, T beta),
             (x - mean) / std::sqrt(mean_square - mean * mean + T(epsilon_)) * gamma + beta)
  double epsilon_;
};

struct NormalizeInInfer : detail::Computed<NormalizeInInfer> {
  CK_TILE_HOST_DEVICE NormalizeInInfer(double epsilon = 1e-4) : epsilon_(epsilon) {}
  CK_FORMULA((T x, T mean, T variance, T gamma, T beta),
             (x - mean) / std::sqrt(variance + T(epsilon_)) * gamma + beta)
  double epsilon_;
};

struct BiasNormalizeInInferClamp : detail::Computed<BiasNormalizeInInferClamp> {
  CK_TILE_HOST_DEVICE BiasNormalizeInInferClamp(float floor = 0, float ceil = FLT_MAX,
                                                float epsilon = 1e-4F)
      : clamp_(floor, ceil), epsilon_(epsilon) {}
  CK_FORMULA((T c, T bias, T mean, T variance, T gamma, T beta),
             clamp_.of(NormalizeInInfer(epsilon_).of(c + bias, mean, variance, gamma, beta)))
  Clamp clamp_;
  float epsilon_;
};

struct ScaleAddScaleAddRelu : detail::Computed<ScaleAddScaleAddRelu> {
  CK_TILE_HOST_DEVICE ScaleAddScaleAddRelu(float alpha1 = 1, float alpha2 = 1)
      : alpha1_(alpha1), alpha2_(alpha2) {}
  CK_FORMULA((T c, T d0, T d1), Relu{}.of((alpha1_ * c) + (alpha2_ * d0) + d1))
  float alpha1_;
  float alpha2_;
};

#define CK_CONV_SCALE(Name, parameters, ...)                                 \
  struct Name : detail::Computed<Name> {                                     \
    CK_TILE_HOST_DEVICE Name(float in = 1, float weights = 1, float out = 1) \
        : scale_in_(in), scale_wei_(weights), scale_out_(out) {}             \
    CK_FORMULA(parameters, __VA_ARGS__)                                      \
    float scale_in_;                                                         \
    float scale_wei_;                                                        \
    float scale_out_;                                                        \
  }
CK_CONV_SCALE(ConvScale, (T c), (c * scale_in_ * scale_wei_ * scale_out_));
CK_CONV_SCALE(ConvInvscale, (T c), c / scale_in_ / scale_wei_ / scale_out_);
CK_CONV_SCALE(ConvScaleRelu, (T c), Relu{}.of((c * scale_in_ * scale_wei_)) * scale_out_);
CK_CONV_SCALE(ConvScaleAdd, (T c, T d), ((c * scale_in_ * scale_wei_) + d) * scale_out_);

/// Acts as the functor that it was made from. Only the host can call it.
struct DynamicUnaryOp {
  using Choice = std::variant<PassThrough, Swish, Sigmoid, Logistic, TanH, Relu, SoftRelu, UnaryAbs,
                              Power, ClippedRelu, LeakyRelu, Elu>;

  template <class Functor, std::enable_if_t<std::is_convertible_v<Functor, Choice>, int> = 0>
  DynamicUnaryOp(const Functor& functor) : choice_(functor) {}

  template <class Y, class X>
  void operator()(Y& y, const X& x) const {
    std::visit([&](const auto& functor) { functor(y, x); }, choice_);
  }

  Choice choice_;
};

/// Applies the functors from left to right.
template <class... Functors>
struct UnaryCombinedOp : PassThrough {
  template <class Visit>
  void for_each(Visit /*visit*/) const {}
};

template <class First, class... Rest>
struct UnaryCombinedOp<First, Rest...> : detail::Computed<UnaryCombinedOp<First, Rest...>> {
  UnaryCombinedOp() = default;
  CK_TILE_HOST_DEVICE UnaryCombinedOp(First first, Rest... rest) : first_(first), rest_{rest...} {}

  template <class T>
  CK_TILE_HOST_DEVICE T of(T x) const {
    first_(x, T{x});
    rest_(x, T{x});
    return x;
  }
  template <class Visit>
  void for_each(Visit visit) const {
    visit(first_);
    rest_.for_each(visit);
  }

 private:
  First first_;
  UnaryCombinedOp<Rest...> rest_;
};

using ScaleScalePass = UnaryCombinedOp<Scale, Scale, PassThrough>;
using ScaleScaleRelu = UnaryCombinedOp<Scale, Scale, Relu>;

#undef CK_CLAMP
#undef CK_CONV_SCALE
#undef CK_FUNCTOR
#undef CK_FORMULA

}  // namespace ck::tensor_operation::element_wise
