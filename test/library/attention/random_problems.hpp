#pragma once

#include <random>
#include <string_view>

#include "ck/problem.hpp"

namespace ck::test {

/// A valid problem without pointers. Most suit the fast kernels. The others have any head sizes,
/// orders of dimensions, gaps and negative strides. A crowded one has more tiles of queries than a
/// GPU runs at once.
Problem random_attention_problem(std::string_view operation, std::mt19937& random,
                                 bool is_crowded = false);

}  // namespace ck::test
