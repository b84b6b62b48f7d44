#pragma once

#include "ck_tile/host/hip_check_error.hpp"

namespace ck::python {

/// Whether work on `stream` goes into a graph.
inline bool is_capturing(hipStream_t stream) {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  HIP_CHECK_ERROR(hipStreamIsCapturing(stream, &status));
  return status != hipStreamCaptureStatusNone;
}

}  // namespace ck::python
