// What the parts of the runtime API share.
#pragma once

#include <functional>

#include "hip/hip_runtime_api.h"

namespace ck::emu {

/// Keeps an error for `hipGetLastError`, and returns it.
hipError_t report(hipError_t error);

/// Runs `work` at once, or records it if the stream is being captured.
hipError_t enqueue(hipStream_t stream, std::function<hipError_t()> work);

/// Begins a call that blocks on a GPU, which is an error while this thread captures a stream.
hipError_t begin_blocking_call();

}  // namespace ck::emu
