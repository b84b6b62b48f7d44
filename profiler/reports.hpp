// Everything that goes to standard output.
#pragma once

#include <memory>
#include <string>

#include "profiler/driver.hpp"

namespace ck::profiler {

/// CK's lines, as the run goes.
std::unique_ptr<Report> text_report(const std::string& operation, const Workload& workload,
                                    const Options& options);
/// One JSON object, at the end.
std::unique_ptr<Report> json_report(const std::string& operation, const Workload& workload,
                                    const Options& options);

/// What `ck::explain` says of each variant.
void print_explanation(const Workload& workload, bool as_json);

/// A line for a wrong result, or nothing.
void print_mismatch(const Trial& trial);

/// Names the version, the platform and the targets.
std::string version_line();

void list_as_text(const std::vector<const Instance*>& instances);
void list_as_json(const std::vector<const Instance*>& instances);

/// All zeros for what was not timed.
Speed speed_of(double milliseconds, const Workload& workload, const Outcome& outcome);

}  // namespace ck::profiler
