// What the current device is. A `true` here says nothing of the instances that were built for it.
#pragma once

#include <string>

#include "ck/ck.hpp"

namespace ck {

/// Such as "gfx942", without its features, or "sm_90". Empty if there is no device.
inline std::string get_device_name() {
  int device = 0;
  hipDeviceProp_t properties{};
  if (hipGetDevice(&device) != hipSuccess ||
      hipGetDeviceProperties(&properties, device) != hipSuccess)
    return "";
#ifdef CK_PLATFORM_NVIDIA
  return "sm_" + std::to_string(10 * properties.major + properties.minor);
#else
  const std::string target = properties.gcnArchName;
  return target.substr(0, target.find(':'));
#endif
}

namespace detail {

inline bool device_name_starts_with(const char* prefix) {
  return get_device_name().rfind(prefix, 0) == 0;
}

}  // namespace detail

inline bool is_gfx90a() { return get_device_name() == "gfx90a"; }
inline bool is_gfx101_supported() { return detail::device_name_starts_with("gfx101"); }
inline bool is_gfx103_supported() { return detail::device_name_starts_with("gfx103"); }
inline bool is_gfx11_supported() { return detail::device_name_starts_with("gfx11"); }
inline bool is_gfx12_supported() { return detail::device_name_starts_with("gfx12"); }
inline bool is_gfx120_supported() { return detail::device_name_starts_with("gfx120"); }
inline bool is_gfx125_supported() { return detail::device_name_starts_with("gfx125"); }
inline bool is_gfx13_supported() { return detail::device_name_starts_with("gfx13"); }

/// As in CK, this counts gfx103.
inline bool is_wmma_supported() {
  return is_gfx103_supported() || is_gfx11_supported() || is_gfx12_supported();
}
inline bool is_tf32_supported() {
  return get_device_name() == "gfx942" || get_device_name() == "gfx950";
}

inline bool is_bf16_atomic_supported() {
  return detail::device_name_starts_with("gfx94") || get_device_name() == "gfx950";
}
inline bool is_lds_direct_load_supported() { return is_bf16_atomic_supported() || is_gfx90a(); }
/// The lanes of its waves.
inline int get_warp_size() { return detail::device_name_starts_with("gfx9") ? 64 : 32; }

/// Whether it has MFMA instructions.
inline bool is_xdl_supported() {
  return is_lds_direct_load_supported() || get_device_name() == "gfx908";
}

}  // namespace ck
