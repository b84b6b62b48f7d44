#pragma once

#include <vector>

#include "profiler/operation.hpp"

namespace ck::profiler {

/// CK's operations that run as scaled GEMMs.
std::vector<Operation> ck_scaled_operations();

}  // namespace ck::profiler
