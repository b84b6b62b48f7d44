#pragma once

#include <hip/hip_runtime_api.h>

/// Where to launch, and how to time. Callers initialise it by position.
struct StreamConfig {
  hipStream_t stream_id_ = nullptr;
  bool time_kernel_ = false;
  /// Above 0, launches are described on standard error.
  int log_level_ = 0;
  /// Launches before the clock starts, and launches timed.
  int cold_niters_ = 5;
  int nrepeat_ = 50;
  /// Timed launches take turns among `rotating_count` copies of the inputs, to defeat the caches.
  bool flush_cache = false;
  int rotating_count = 1;
};
