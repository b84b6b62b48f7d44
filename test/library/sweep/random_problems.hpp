#pragma once

#include <random>
#include <string_view>

#include "ck/problem.hpp"

namespace ck::test {

/// A valid problem without pointers. A third suit the packed kernels. The others have any
/// orders of dimensions, gaps and negative strides, and half of them any types.
Problem random_problem(std::string_view operation, std::mt19937& random);

}  // namespace ck::test
