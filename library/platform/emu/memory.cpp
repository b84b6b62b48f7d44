// The runtime API's allocations and copies. Device memory is host memory.
#include "memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <mutex>
#include <string>
#include <unordered_set>

#include "ck_emu/lane.hpp"
#include "stream.hpp"
#include "target.hpp"

using namespace ck::emu;

namespace {

/// Only so much is poisoned at each end of an allocation, so that huge, sparse ones stay cheap.
constexpr size_t kPoisonedBytes = 32 * kMiB;

struct Allocations {
  std::mutex mutex;
  std::unordered_set<void*> live;
};

/// Never destroyed, because a client's static objects may free memory at exit.
Allocations& allocations() {
  static auto* const all = new Allocations;
  return *all;
}

/// Unlike the count of free pages, this includes the page cache.
size_t available_memory() {
  std::ifstream meminfo("/proc/meminfo");
  size_t kibibytes = 0;
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:" && meminfo >> kibibytes) return kibibytes * kKiB;
  }
  return total_memory();
}

}  // namespace

size_t ck::emu::total_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

hipError_t hipMalloc(void** pointer, size_t bytes) try {
  if (pointer == nullptr) return report(hipErrorInvalidValue);
  *pointer = nullptr;
  if (const hipError_t error = begin_blocking_call()) return error;
  if (bytes == 0) return hipSuccess;
  if (bytes > total_memory()) return report(hipErrorOutOfMemory);
  AlignedBytes memory = allocate_aligned(bytes);
  const size_t head = std::min(bytes, kPoisonedBytes);
  const size_t tail = std::min(bytes - head, kPoisonedBytes);
  std::memset(memory.get(), kPoison, head);
  std::memset(memory.get() + bytes - tail, kPoison, tail);
  const std::scoped_lock lock(allocations().mutex);
  allocations().live.insert(memory.get());
  *pointer = memory.release();
  return hipSuccess;
} catch (const std::bad_alloc&) {
  return report(hipErrorOutOfMemory);
}

hipError_t hipFree(void* pointer) {
  if (pointer == nullptr) return hipSuccess;
  if (const hipError_t error = begin_blocking_call()) return error;
  const std::scoped_lock lock(allocations().mutex);
  if (allocations().live.erase(pointer) == 0) return report(hipErrorInvalidValue);
  std::free(pointer);
  return hipSuccess;
}

hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return hipMalloc(pointer, bytes);
}

hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  if (free != nullptr) *free = available_memory();
  if (total != nullptr) *total = total_memory();
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/,
                          hipStream_t stream) {
  if (bytes == 0) return hipSuccess;
  if (to == nullptr || from == nullptr) return report(hipErrorInvalidValue);
  return enqueue(stream, [=] {
    std::memmove(to, from, bytes);
    return hipSuccess;
  });
}

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  if (const hipError_t error = begin_blocking_call()) return error;
  return hipMemcpyAsync(to, from, bytes, kind);
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  if (width > to_pitch || width > from_pitch) return report(hipErrorInvalidPitchValue);
  hipError_t error = hipSuccess;
  for (size_t row = 0; row < height && error == hipSuccess; ++row) {
    error = hipMemcpy(static_cast<char*>(to) + row * to_pitch,
                      static_cast<const char*>(from) + row * from_pitch, width, kind);
  }
  return error;
}

hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  if (bytes == 0) return hipSuccess;
  if (to == nullptr) return report(hipErrorInvalidValue);
  return enqueue(stream, [=] {
    std::memset(to, value, bytes);
    return hipSuccess;
  });
}

hipError_t hipMemset(void* to, int value, size_t bytes) {
  if (const hipError_t error = begin_blocking_call()) return error;
  return hipMemsetAsync(to, value, bytes);
}
