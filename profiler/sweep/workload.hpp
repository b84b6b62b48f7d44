// Any problem outside the GEMMs, as the driver sees it.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "profiler/operation.hpp"

namespace ck::profiler {

/// Makes the closing line.
using Summary =
    std::function<std::string(const Problem&, const std::string& instance, const Speed& speed)>;

/// `shapes` is valid, and has null pointers.
std::unique_ptr<Workload> make_sweep_workload(const Problem& shapes, const Summary& summary);

}  // namespace ck::profiler
