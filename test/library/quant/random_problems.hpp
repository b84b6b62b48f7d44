#pragma once

#include <random>
#include <string_view>

#include "ck/problem.hpp"

namespace ck::test {

/// A valid problem, without data. A crowded one has more tiles than a GPU has units.
Problem random_quant_problem(std::string_view operation, std::mt19937& random, bool is_crowded);

}  // namespace ck::test
