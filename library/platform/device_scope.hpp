// Makes another device current for a while. The Python package uses it.
#pragma once

#include <optional>

#include "ck/ck.hpp"
#include "ck_tile/host/hip_check_error.hpp"

#if defined(CK_PLATFORM_NVIDIA)
#include "platform/nvidia/driver.hpp"
#include "runtime/memo.hpp"
#endif

namespace ck {

class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
#if defined(CK_PLATFORM_NVIDIA)
  decltype(cuCtxPopCurrent)* pop_;
#else
  int previous_ = 0;
#endif
};

#if defined(CK_PLATFORM_NVIDIA)

// To go back with `cudaSetDevice` would create a context on a GPU that the caller may never use,
// or replace the caller's own context.
inline DeviceScope::DeviceScope(int device) {
  static const auto push = find_in_driver<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent");
  static const auto pop = find_in_driver<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent");
  static auto& primary = *new Memo<int, CUcontext>;
  const auto retain = [&] {
    CUdevice handle = 0;
    CUcontext context = nullptr;
    check_driver(find_in_driver<decltype(cuDeviceGet)>("cuDeviceGet")(&handle, device),
                 "finding a GPU");
    check_driver(find_in_driver<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain")(
                     &context, handle),
                 "retaining a context");
    return context;
  };
  check_driver(push(primary.get(device, retain)), "changing the context");
  pop_ = pop;
}

inline DeviceScope::~DeviceScope() {
  CUcontext popped = nullptr;
  pop_(&popped);
}

#else

inline DeviceScope::DeviceScope(int device) {
  HIP_CHECK_ERROR(hipGetDevice(&previous_));
  HIP_CHECK_ERROR(hipSetDevice(device));
}

inline DeviceScope::~DeviceScope() { static_cast<void>(hipSetDevice(previous_)); }

#endif

/// The scope stays empty if the device is current already.
inline void enter_device(std::optional<DeviceScope>& scope, int device) {
  int current = 0;
  HIP_CHECK_ERROR(hipGetDevice(&current));
  if (current != device) scope.emplace(device);
}

}  // namespace ck
