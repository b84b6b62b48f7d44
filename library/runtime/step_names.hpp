#pragma once

#include <array>

#include "ck/problems/epilogue.hpp"

namespace ck {

/// In the order of `StepKind`.
inline constexpr std::array kStepNames{
    "add",    "multiply",  "divide_by_std", "max",        "min",     "scale",
    "divide", "abs",       "square",        "sqrt",       "relu",    "leaky_relu",
    "elu",    "soft_relu", "gelu",          "fast_gelu",  "sigmoid", "silu",
    "tanh",   "power",     "clip",          "expression", "source"};
static_assert(kStepNames.size() == static_cast<int>(StepKind::source) + 1);

}  // namespace ck
