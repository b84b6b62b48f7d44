#pragma once

namespace ck_tile {

/// What `hipLaunchKernel` needs to know of a kernel.
struct KernelImage {
  const void* function;
  int threads;
  int dynamic_shared_bytes;
};

}  // namespace ck_tile
