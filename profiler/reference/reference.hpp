// What the operations outside the GEMMs should give, computed on the host in f64.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "profiler/verify/verify.hpp"

namespace ck::profiler {

/// By the name of the output's field, with the last dimension fastest.
using Answers = std::map<std::string_view, std::vector<Expected>>;

/// Reads the inputs of a valid problem from the device. It may answer for absent outputs too.
Answers reference_of(const Problem& problem);

}  // namespace ck::profiler
