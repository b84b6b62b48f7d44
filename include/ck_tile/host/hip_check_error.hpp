#pragma once

#include <hip/hip_runtime_api.h>

#include <stdexcept>
#include <string>

namespace ck_tile {

/// Throws `std::runtime_error` unless `status` is success.
inline void hip_check_error(hipError_t status, const char* call = "a HIP call") {
  if (status != hipSuccess) {
    throw std::runtime_error(std::string(call) + " failed: " + hipGetErrorString(status));
  }
}

}  // namespace ck_tile

#define HIP_CHECK_ERROR(...) ::ck_tile::hip_check_error((__VA_ARGS__), #__VA_ARGS__)
