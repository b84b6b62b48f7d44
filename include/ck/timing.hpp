#pragma once

#include "ck/instance.hpp"
#include "ck/stream_config.hpp"

namespace ck {

/// Launches `instance` as `config` asks, and throws as `Instance::launch` does.
///
/// Untimed, it enqueues the work once and returns 0. Timed, it waits for the work and returns the
/// mean milliseconds of a launch, which is positive; the emulator then launches only once. The
/// inputs of an `IndirectGemmProblem` are unknown to the host, so they do not rotate.
CK_API float launch_and_time(const Instance& instance, const Problem& problem,
                             const StreamConfig& config, void* workspace = nullptr);

}  // namespace ck
