// Global and shared memory on AMD GPUs.
#pragma once

#include "ck_tile/arch/amd/wave.hpp"

namespace ck_tile::arch {

/// The 2 GiB from a wave-uniform address, read with buffer loads.
class GlobalWindow {
 public:
  CK_TILE_DEVICE explicit GlobalWindow(const void* base)
      : buffer_(__builtin_amdgcn_make_buffer_rsrc(in_scalars(base), 0, kSize, kFormat)) {}

  /// Gives zero, and touches no memory, unless `valid`.
  template <int Size>
  CK_TILE_DEVICE Bytes<Size> load(int offset, bool valid) const {
    const int at = valid ? offset : kOutside;
    if constexpr (Size == 16) {
      return bit_cast<Bytes<16>>(__builtin_amdgcn_raw_buffer_load_b128(buffer_, at, 0, 0));
    } else if constexpr (Size == 8) {
      return bit_cast<Bytes<8>>(__builtin_amdgcn_raw_buffer_load_b64(buffer_, at, 0, 0));
    } else if constexpr (Size == 4) {
      return bit_cast<Bytes<4>>(__builtin_amdgcn_raw_buffer_load_b32(buffer_, at, 0, 0));
    } else if constexpr (Size == 2) {
      return bit_cast<Bytes<2>>(__builtin_amdgcn_raw_buffer_load_b16(buffer_, at, 0, 0));
    } else {
      return bit_cast<Bytes<1>>(__builtin_amdgcn_raw_buffer_load_b8(buffer_, at, 0, 0));
    }
  }

 private:
  /// The compiler may compute even a uniform address in vector registers. It would then put each
  /// load in a loop over the lanes' values.
  CK_TILE_DEVICE static void* in_scalars(const void* address) {
    auto halves = bit_cast<Array<int, 2>>(address);
#if !defined(CK_TILE_EMULATED)
    halves[0] = __builtin_amdgcn_readfirstlane(halves[0]);
    halves[1] = __builtin_amdgcn_readfirstlane(halves[1]);
#endif
    return bit_cast<void*>(halves);
  }

  static constexpr int kSize = 0x7fffffff;
  static constexpr int kOutside = ~kSize;
  static constexpr int kFormat = kWaveSize == 64 ? 0x00020000 : 0x31004000;
  __amdgpu_buffer_rsrc_t buffer_;
};

#if defined(__gfx942__) || defined(__gfx950__)

#if defined(__gfx950__)
#define CK_TILE_ASYNC_COPY_BYTES 16
#else
#define CK_TILE_ASYNC_COPY_BYTES 4
#endif
/// What each lane moves in one `copy_async`; 0 where there is no such instruction.
inline constexpr int kAsyncCopyBytes = CK_TILE_ASYNC_COPY_BYTES;

/// Starts to copy each lane's bytes, or zeros, to consecutive places in shared memory.
template <bool Once = false>
CK_TILE_DEVICE void copy_async(void* wave_destination, const void* source, bool valid) {
  static constexpr Chunk kZeros{};
  const void* from = valid ? source : &kZeros;
#if defined(CK_TILE_EMULATED)
  __builtin_amdgcn_global_load_lds(from, wave_destination, kAsyncCopyBytes, 0, 0);
#else
  using Global = __attribute__((address_space(1))) void*;
  using Shared = __attribute__((address_space(3))) void*;
  __builtin_amdgcn_global_load_lds((Global)from, (Shared)wave_destination, CK_TILE_ASYNC_COPY_BYTES,
                                   0, 0);
#endif
}
#undef CK_TILE_ASYNC_COPY_BYTES

/// Waits until at most `Groups` groups of copies are in flight. The counter here knows no groups,
/// so this waits for all.
template <int Groups>
CK_TILE_DEVICE void await_async_copies() {
  constexpr int kNoLoadsInFlight = 0x0f70;
  __builtin_amdgcn_s_waitcnt(kNoLoadsInFlight);
}

#else

inline constexpr int kAsyncCopyBytes = 0;
template <bool Once = false>
CK_TILE_DEVICE void copy_async(void* /*wave_destination*/, const void* /*source*/, bool /*valid*/) {
  __builtin_trap();
}
template <int Groups>
CK_TILE_DEVICE void await_async_copies() {}

#endif

CK_TILE_DEVICE void close_async_group() {}

/// A load of what the block will not read again, and so need not stay in its cache.
template <int Size>
CK_TILE_DEVICE Bytes<Size> load_once(const void* address) {
  return *static_cast<const Bytes<Size>*>(address);
}

/// Brings a line into L2, where there is such an instruction. It is safe while a kernel writes it.
CK_TILE_DEVICE void prefetch_line(const void* /*address*/) {}

/// What a chunk's place in `row` is XORed with, so that the lanes that LDS serves together read
/// from different banks.
template <int RowChunks>
CK_TILE_HOST_DEVICE constexpr int swizzle(int row) {
#if defined(__gfx950__)
  if constexpr (RowChunks == 4) return (row >> 1 & 2) ^ (row >> 3 & 1) * 3;
  return RowChunks == 8 ? row >> 1 & 7 : row & 15;
#else
  return ((row >> 1 & 3) | (row & 1) << 2) & (RowChunks - 1);
#endif
}

/// Makes this thread's writes visible to other blocks, and theirs to it.
CK_TILE_DEVICE void release_to_device() { __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent"); }
CK_TILE_DEVICE void acquire_from_device() { __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent"); }

template <class T>
CK_TILE_DEVICE T atomic_add(T* target, T value) {
  return __hip_atomic_fetch_add(target, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

CK_TILE_DEVICE void atomic_min(uint32_t* target, uint32_t value) {
  __hip_atomic_fetch_min(target, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

/// In shared memory.
CK_TILE_DEVICE void atomic_max_in_block(int* target, int value) {
  __hip_atomic_fetch_max(target, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
}

CK_TILE_DEVICE int atomic_exchange(int* target, int value) {
  return __hip_atomic_exchange(target, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

}  // namespace ck_tile::arch
