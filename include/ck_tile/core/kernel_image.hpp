#pragma once

namespace ck_tile {

/// What `hipLaunchKernel` needs to know of a kernel.
struct KernelImage {
  const void* function;
  int threads;
  int dynamic_shared_bytes;
  /// It was compiled at run time, and only the library can launch it.
  bool in_module = false;
};

}  // namespace ck_tile
