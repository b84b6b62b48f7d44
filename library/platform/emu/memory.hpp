#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

namespace ck::emu {

using AlignedBytes = std::unique_ptr<char, void (*)(void*)>;

/// Aligned as a GPU's allocations are, and not a byte longer, so that a sanitizer sees overruns.
inline AlignedBytes allocate_aligned(size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, 256, bytes) != 0) throw std::bad_alloc();
  return {static_cast<char*>(memory), &std::free};
}

size_t total_memory();

}  // namespace ck::emu
