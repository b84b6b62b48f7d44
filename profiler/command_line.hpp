#pragma once

namespace ck::profiler {

/// All of ckProfiler. Returns its exit code.
int run_command_line(int argc, char** argv);

}  // namespace ck::profiler
