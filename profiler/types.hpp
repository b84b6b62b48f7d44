// The names of types on a command line.
#pragma once

#include <string>

#include "ck/tensor.hpp"
#include "profiler/arguments.hpp"

namespace ck::profiler {

/// What `ck::f8_t` and `ck::bf8_t` are in this build.
inline constexpr DataType kF8 = CK_FP8_TYPE_FNUZ ? DataType::f8_fnuz : DataType::f8_ocp;
inline constexpr DataType kBf8 = CK_FP8_TYPE_FNUZ ? DataType::bf8_fnuz : DataType::bf8_ocp;

/// `name` is in lower case. Throws `std::invalid_argument`, with the choices, for an unknown one.
DataType type_named(std::string name);

DataType read_type(const Arguments& arguments, const Parameter& parameter, DataType fallback);

}  // namespace ck::profiler
