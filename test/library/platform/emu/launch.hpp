// Runs a lambda as a kernel.
#pragma once

#include <hip/hip_runtime.h>

#include "ck_emu/device.hpp"

inline unsigned thread_id() { return __builtin_amdgcn_workitem_id_x(); }
inline unsigned block_id() { return __builtin_amdgcn_workgroup_id_x(); }

inline hipDeviceProp_t properties() {
  hipDeviceProp_t device{};
  hipGetDeviceProperties(&device, 0);
  return device;
}

inline unsigned wave_size() { return properties().warpSize; }

/// `body` gets the block's LDS as a `Shared&`.
template <class Shared = char, class Body>
hipError_t launch(unsigned blocks, unsigned threads, Body body, hipStream_t stream = nullptr) {
  static constexpr ck::emu::Kernel kKernel{
      [](const void* args, void* shared) {
        (*static_cast<const Body*>(args))(*static_cast<Shared*>(shared));
      },
      sizeof(Body), sizeof(Shared)};
  void* args[] = {&body};
  return hipLaunchKernel(&kKernel, blocks, threads, args, 0, stream);
}
