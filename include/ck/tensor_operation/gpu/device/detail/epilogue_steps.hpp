// Turns CK's functors into the steps of an epilogue. The Ds follow the sum, in their order.
#pragma once

#include <type_traits>
#include <variant>
#include <vector>

#include "ck/problems/epilogue.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"

namespace ck::tensor_operation::device::detail::steps {

using namespace element_wise;
using Kind = StepKind;
using List = std::vector<EpilogueStep>;

inline EpilogueStep with(Kind kind, double alpha = 1, double beta = 1, double gamma = 1) {
  return {kind, 0, alpha, beta, gamma};
}
inline EpilogueStep add(int d, double factor = 1) { return {Kind::add, d, factor}; }
inline EpilogueStep times(int d) { return {Kind::multiply, d}; }
inline EpilogueStep scale(double factor) { return with(Kind::scale, factor); }
inline EpilogueStep divide(double divisor) { return with(Kind::divide, divisor); }
// CK's functors turn NaN into the lower bound.
inline EpilogueStep relu() { return with(Kind::relu, 1, 1, 0); }
inline EpilogueStep clip(double lowest, double highest) {
  return with(Kind::clip, lowest, highest, 0);
}

#define CK_STEPS(Functor, ...) \
  inline List of([[maybe_unused]] const Functor& f) { return {__VA_ARGS__}; }

CK_STEPS(PassThrough, )
CK_STEPS(Scale, scale(f.scale_))
CK_STEPS(UnaryDivide, divide(f.divider_))
CK_STEPS(UnarySquare, with(Kind::square))
CK_STEPS(UnaryAbs, with(Kind::abs))
CK_STEPS(UnarySqrt, with(Kind::sqrt))
CK_STEPS(Relu, relu())
CK_STEPS(Gelu, with(Kind::gelu))
CK_STEPS(FastGelu, with(Kind::fast_gelu))
CK_STEPS(Sigmoid, with(Kind::sigmoid))
CK_STEPS(Logistic, with(Kind::sigmoid, f.alpha_))
CK_STEPS(Silu, with(Kind::silu))
CK_STEPS(Swish, with(Kind::silu, f.beta_))
CK_STEPS(TanH, with(Kind::tanh))
CK_STEPS(SoftRelu, with(Kind::soft_relu, f.alpha_))
CK_STEPS(LeakyRelu, with(Kind::leaky_relu, f.alpha_))
CK_STEPS(Elu, with(Kind::elu, f.alpha_))
CK_STEPS(ClippedRelu, clip(f.alpha_, f.beta_))
CK_STEPS(Clamp, clip(f.floor_, f.ceil_))
CK_STEPS(AddClamp, add(0), clip(f.floor_, f.ceil_))
CK_STEPS(Power, with(Kind::power, f.alpha_, f.beta_, f.gamma_))
CK_STEPS(Add, add(0))
CK_STEPS(Subtract, add(0, -1))
CK_STEPS(Multiply, times(0))
CK_STEPS(Max, with(Kind::max))
CK_STEPS(Min, with(Kind::min))
CK_STEPS(ScaleAdd, scale(f.scale_), add(0))
CK_STEPS(AddRelu, add(0), relu())
CK_STEPS(AddSilu, add(0), with(Kind::silu))
CK_STEPS(AddFastGelu, add(0), with(Kind::fast_gelu))
CK_STEPS(MultiplyFastGelu, times(0), with(Kind::fast_gelu))
CK_STEPS(AddAdd, add(0), add(1))
CK_STEPS(AddReluAdd, add(0), relu(), add(1))
CK_STEPS(AddMultiply, add(0), times(1))
CK_STEPS(MultiplyAdd, times(0), add(1))
CK_STEPS(MultiplyMultiply, times(0), times(1))
CK_STEPS(AddAddFastGelu, add(0), add(1), with(Kind::fast_gelu))
CK_STEPS(MultiplyAddFastGelu, times(0), add(1), with(Kind::fast_gelu))
CK_STEPS(ScaleAddScaleAddRelu, scale(f.alpha1_), add(0, f.alpha2_), add(1), relu())
CK_STEPS(BiasNormalizeInInferClamp, add(0), add(1, -1), {Kind::divide_by_std, 2, f.epsilon_},
         times(3), add(4), clip(f.clamp_.floor_, f.clamp_.ceil_))
CK_STEPS(ConvScale, scale(f.scale_in_), scale(f.scale_wei_), scale(f.scale_out_))
CK_STEPS(ConvInvscale, divide(f.scale_in_), divide(f.scale_wei_), divide(f.scale_out_))
CK_STEPS(ConvScaleRelu, scale(f.scale_in_), scale(f.scale_wei_), relu(), scale(f.scale_out_))
CK_STEPS(ConvScaleAdd, scale(f.scale_in_), scale(f.scale_wei_), add(0), scale(f.scale_out_))

#undef CK_STEPS

/// With a beta of 0, the D is not read. It is often the output, which may hold NaN.
inline List of(const Bilinear& f) {
  if (f.beta_ == 0) return {scale(f.alpha_)};
  return {scale(f.alpha_), add(0, f.beta_)};
}

inline List of(const DynamicUnaryOp& f) {
  return std::visit([](const auto& functor) { return of(functor); }, f.choice_);
}

template <class... Functors>
List of(const UnaryCombinedOp<Functors...>& f) {
  List all;
  f.for_each([&](const auto& functor) {
    for (EpilogueStep& step : of(functor)) all.push_back(std::move(step));
  });
  return all;
}

/// The steps of a functor that clamps its result to the range of i8.
struct Clamped : List {};

template <class Activation>
Clamped requantizing(List before, const Activation& activation, EpilogueStep last) {
  for (EpilogueStep& step : of(activation)) before.push_back(std::move(step));
  before.push_back(std::move(last));
  return {std::move(before)};
}
template <class Activation>
Clamped of(const Activation_Mul_Clamp<Activation>& f) {
  return requantizing({}, f.activationOp_, scale(f.requantScale_));
}
template <class Activation>
Clamped of(const Activation_Mul2_Clamp<Activation>& f) {
  return requantizing({}, f.activationOp_, times(0));
}
template <class Activation>
Clamped of(const Add_Activation_Mul_Clamp<Activation>& f) {
  return requantizing({add(0)}, f.activationOp_, scale(f.requantScale_));
}
template <class Activation>
Clamped of(const Add_Activation_Mul2_Clamp<Activation>& f) {
  return requantizing({add(0)}, f.activationOp_, times(1));
}
template <class Activation>
Clamped of(const Mul_Activation_Mul_Clamp<Activation>& f) {
  return requantizing({scale(f.scaleAcc_)}, f.activationOp_, scale(f.scale_z_inv_));
}
template <class Activation>
Clamped of(const Add_Mul_Activation_Mul_Clamp<Activation>& f) {
  return requantizing({add(0), scale(f.scaleAcc_)}, f.activationOp_, scale(f.scale_z_inv_));
}
template <class Activation>
Clamped of(const Add_Mul2_Activation_Mul_Clamp<Activation>& f) {
  return requantizing({add(0), times(1)}, f.activationOp_, scale(f.scale_z_inv_));
}

template <class Functor, class = void>
inline constexpr bool kIsKnown = false;
template <class Functor>
inline constexpr bool kIsKnown<Functor, std::void_t<decltype(of(std::declval<Functor>()))>> = true;

template <class Functor, class = Clamped>
inline constexpr ToInteger kToInteger = ToInteger::wrapped;
template <class Functor>
inline constexpr ToInteger kToInteger<Functor, decltype(of(std::declval<Functor>()))> =
    ToInteger::truncated;

}  // namespace ck::tensor_operation::device::detail::steps
