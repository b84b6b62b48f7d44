// Global and shared memory on NVIDIA GPUs. ck_tile/arch/amd/memory.hpp describes each name.
#pragma once

#include "ck_tile/arch/nvidia/wave.hpp"

namespace ck_tile::arch {

class GlobalWindow {
 public:
  CK_TILE_DEVICE explicit GlobalWindow(const void* base) : base_(static_cast<const char*>(base)) {}

  template <int Size>
  CK_TILE_DEVICE Bytes<Size> load(int offset, bool valid) const {
    Bytes<Size> value{};
    if (valid) value = *reinterpret_cast<const Bytes<Size>*>(base_ + static_cast<uint32_t>(offset));
    return value;
  }

 private:
  const char* base_;
};

CK_TILE_DEVICE uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

template <int Size>
CK_TILE_DEVICE Bytes<Size> load_once(const void* address) {
  if constexpr (Size == kChunkBytes) {
    Chunk value;
    asm volatile("ld.global.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value[0]), "=r"(value[1]), "=r"(value[2]), "=r"(value[3])
                 : "l"(address));
    return value;
  } else {
    return *static_cast<const Bytes<Size>*>(address);
  }
}

/// Loads four matrices of 8 by 8 halves from shared memory, of which lanes 8 m to 8 m + 7 name the
/// rows of the m-th. A lane's m-th word is word `lane % 4` of row `lane / 4` of that matrix, or of
/// its transpose.
template <bool Transposed = false>
CK_TILE_DEVICE Chunk load_matrices(const Chunk& row) {
  Chunk words;
#define CK_TILE_LDMATRIX(how)                                                            \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])          \
               : "r"(shared_address(&row))                                               \
               : "memory")
  if constexpr (Transposed) {
    CK_TILE_LDMATRIX(".trans");
  } else {
    CK_TILE_LDMATRIX("");
  }
#undef CK_TILE_LDMATRIX
  return words;
}

CK_TILE_DEVICE void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

inline constexpr int kAsyncCopyBytes = 16;

template <bool Once = false>
CK_TILE_DEVICE void copy_async(void* wave_destination, const void* source, bool valid) {
  const uint32_t to = shared_address(wave_destination) + lane_id() * kAsyncCopyBytes;
  const int bytes = valid ? kAsyncCopyBytes : 0;
  if constexpr (Once) {
    uint64_t policy = 0;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(to),
                 "l"(source), "r"(bytes), "l"(policy)
                 : "memory");
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(source), "r"(bytes)
                 : "memory");
  }
}

CK_TILE_DEVICE void close_async_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Groups>
CK_TILE_DEVICE void await_async_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Groups) : "memory");
}

/// Eight lanes are served together: two rows of four chunks, or eight rows of one.
template <int RowChunks>
CK_TILE_HOST_DEVICE constexpr int swizzle(int row) {
  return ((row >> 1 & 3) | (row & 1) << 2) & (RowChunks - 1);
}

CK_TILE_DEVICE void release_to_device() { __threadfence(); }
CK_TILE_DEVICE void acquire_from_device() { __threadfence(); }

template <class T>
CK_TILE_DEVICE T atomic_add(T* target, T value) {
  return atomicAdd(target, value);
}

CK_TILE_DEVICE void atomic_min(uint32_t* target, uint32_t value) { atomicMin(target, value); }

CK_TILE_DEVICE void atomic_max_in_block(int* target, int value) { atomicMax(target, value); }

CK_TILE_DEVICE int atomic_exchange(int* target, int value) { return atomicExch(target, value); }

}  // namespace ck_tile::arch
