#pragma once

#include <hip/hip_runtime_api.h>

namespace ck_tile {

/// Where to launch, and how to time. Callers initialise it by position.
struct stream_config {
  hipStream_t stream_id_ = nullptr;
  bool time_kernel_ = false;
  int log_level_ = 0;
  int cold_niters_ = 3;
  int nrepeat_ = 10;
  bool is_gpu_timer_ = true;
};

}  // namespace ck_tile
