#pragma once

#include <string>

#include "ck/problem.hpp"

namespace ck::profiler {

/// Sets fields from text such as "x=f16:4x100/reduce_dims=1", as `ck::describe` writes it. Throws
/// `std::invalid_argument` for a bad one.
void assign_fields(const std::string& text, Problem& problem);

}  // namespace ck::profiler
