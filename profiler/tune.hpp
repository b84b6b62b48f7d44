// `ckProfiler tune`: times a list of problems, and stores the winners.
#pragma once

#include <string>
#include <vector>

#include "profiler/file_reports.hpp"

namespace ck::profiler {

/// Checks every row and the tuning file first, and stores each winner as soon as it is known.
/// Returns whether every problem ran and passed.
bool tune(const std::string& shapes_path, const std::string& tuning_path,
          const std::vector<Operation>& operations, const Options& options, FileReports& files);

}  // namespace ck::profiler
