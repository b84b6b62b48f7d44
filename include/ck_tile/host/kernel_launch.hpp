// Launches a kernel struct (see `core/kernel.hpp`). Only for C++20 sources with device code.
#pragma once

#include <hip/hip_runtime.h>

#include "ck_tile/core/kernel.hpp"
#include "ck_tile/host/hip_check_error.hpp"

namespace ck_tile {

/// Enqueues `blocks` blocks of `Kernel`, or nothing for an empty grid. Throws if the launch fails.
template <class Kernel>
void launch(typename Kernel::Args args, dim3 blocks, hipStream_t stream = nullptr) {
  if (blocks.x == 0 || blocks.y == 0 || blocks.z == 0) return;
  const KernelImage image = kernel_image<Kernel>();
  if (image.dynamic_shared_bytes != 0) {
    HIP_CHECK_ERROR(hipFuncSetAttribute(image.function, hipFuncAttributeMaxDynamicSharedMemorySize,
                                        image.dynamic_shared_bytes));
  }
  void* arguments[] = {&args};
  HIP_CHECK_ERROR(hipLaunchKernel(image.function, blocks, dim3(image.threads), arguments,
                                  image.dynamic_shared_bytes, stream));
}

}  // namespace ck_tile
