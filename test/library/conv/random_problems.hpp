#pragma once

#include <random>
#include <string>

#include "ck/problem.hpp"

namespace ck::test {

/// A valid problem of that operation, without pointers. A large one has several tiles and pages.
Problem random_conv_problem(const std::string& operation, std::mt19937& random, bool is_large);

}  // namespace ck::test
