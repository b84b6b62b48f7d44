// Threads, barriers and instruction scheduling on AMD GPUs.
#pragma once

#include "ck_tile/core/kernel.hpp"

namespace ck_tile::arch {

#if defined(__GFX11__) || defined(__GFX12__)
inline constexpr int kWaveSize = 32;
#else
inline constexpr int kWaveSize = 64;
#endif

/// Whether constants compete with arguments and addresses for a small file of registers.
inline constexpr bool kScalarsAreScarce = true;
/// RDNA has half the vector registers of CDNA, and hides latency with more waves.
inline constexpr bool kVectorsAreScarce = kWaveSize == 32;

CK_TILE_DEVICE int thread_id() { return static_cast<int>(__builtin_amdgcn_workitem_id_x()); }
CK_TILE_DEVICE int lane_id() { return thread_id() % kWaveSize; }
/// All lanes of the wave must call it.
CK_TILE_DEVICE int wave_id() { return __builtin_amdgcn_readfirstlane(thread_id() / kWaveSize); }
CK_TILE_DEVICE int block_id() { return static_cast<int>(__builtin_amdgcn_workgroup_id_x()); }
/// The first hidden argument. The grid-size builtin reads the dispatch packet, in host memory.
CK_TILE_DEVICE int block_count() { return *(const int*)__builtin_amdgcn_implicitarg_ptr(); }

/// `value`, of which the compiler knows nothing. What follows from it is then computed here, and
/// not earlier and kept in registers through a loop that needs them all.
CK_TILE_DEVICE int opaque(int value) {
#if !defined(CK_TILE_EMULATED)
  asm volatile("" : "+v"(value));
#endif
  return value;
}

/// The same for a kernel's arguments, which are then read again.
template <class Args>
CK_TILE_DEVICE const Args& reread(const Args& args) {
  uint32_t zero = 0;
#if !defined(CK_TILE_EMULATED)
  asm volatile("" : "+s"(zero));
#endif
  return (&args)[zero];
}

/// Renumbers the blocks so that neighbours share an L2 cache: the hardware deals them round-robin
/// to dies (XCDs), each with a cache of its own.
CK_TILE_DEVICE int cache_local_block_id() {
#if defined(__gfx942__) || defined(__gfx950__)
  constexpr int kDies = 8;
  const int die = block_id() % kDies;
  return die * (block_count() / kDies) + min(die, block_count() % kDies) + block_id() / kDies;
#else
  return block_id();
#endif
}

/// Orders shared memory only, so that global loads stay in flight.
CK_TILE_DEVICE void block_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

CK_TILE_DEVICE void wave_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

/// Comes before any access that could race with the kernel before. Launches do not overlap here.
CK_TILE_DEVICE void await_earlier_kernels() {}

/// Runs `body` as one unbroken stretch of instructions, ahead of the other waves of its SIMD.
template <class Body>
CK_TILE_DEVICE void with_priority(Body body) {
  __builtin_amdgcn_sched_barrier(0);
  __builtin_amdgcn_s_setprio(1);
  body();
  __builtin_amdgcn_s_setprio(0);
  __builtin_amdgcn_sched_barrier(0);
}

/// Keeps the next slice's operands from being read early where they would not fit.
CK_TILE_DEVICE void end_slice() {
  if constexpr (kVectorsAreScarce) __builtin_amdgcn_sched_barrier(0);
}

/// Asks the compiler to spread the stores and loads that precede this call among its matrix
/// instructions, one of each at a time.
template <int MatrixInstructions, int Transfers>
CK_TILE_DEVICE void interleave_transfers() {
  constexpr int kMatrix = 0x8;
  constexpr int kGlobalRead = 0x20;
  constexpr int kSharedWrite = 0x200;
  CK_TILE_UNROLL
  for (int i = 0; i < (kWaveSize == 64 ? Transfers : 0); ++i) {
    __builtin_amdgcn_sched_group_barrier(kSharedWrite, 1, 0);
    __builtin_amdgcn_sched_group_barrier(kGlobalRead, 1, 0);
    __builtin_amdgcn_sched_group_barrier(kMatrix, max(1, MatrixInstructions / Transfers), 0);
  }
}

/// Whether the largest GEMM tiles run ck_tile/ops/gemm/prefetching_loop.hpp.
#if defined(__gfx942__) || defined(__gfx950__)
inline constexpr bool kPrefetchesFragments = true;
#else
inline constexpr bool kPrefetchesFragments = false;
#endif

/// Asks the compiler to follow each matrix instruction since the last call with the three others
/// that can issue while it runs. Only scalar and vector arithmetic may then move across this call.
template <int MatrixInstructions>
CK_TILE_DEVICE void interleave_and_fence() {
  constexpr int kArithmetic = 0x2 | 0x4;
  constexpr int kMatrix = 0x8;
  constexpr int kMemory = 0x10 | 0x80;
  CK_TILE_UNROLL
  for (int i = 0; i < MatrixInstructions; ++i) {
    __builtin_amdgcn_sched_group_barrier(kMatrix, 1, 0);
    __builtin_amdgcn_sched_group_barrier(kArithmetic | kMemory, 3, 0);
  }
  __builtin_amdgcn_sched_barrier(kArithmetic);
}

}  // namespace ck_tile::arch
