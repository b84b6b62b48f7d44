// The one `__global__` function. A kernel is a struct with these members:
//   Args      plain data, passed by value
//   Shared    its shared memory (LDS)
//   kThreads  the threads of a block
//   static void run(const Args&, Shared&)
#pragma once

#include "ck_tile/core/basics.hpp"
#include "ck_tile/core/kernel_image.hpp"

#if defined(CK_TILE_EMULATED)
#include "ck_emu/device.hpp"
#elif defined(__HIP__) && !defined(__HIP_DEVICE_COMPILE__)
#include <hip/hip_runtime_api.h>  // The stub that clang writes for a kernel calls it.
#endif

namespace ck_tile {

/// The `Shared` of a kernel that uses none.
struct NoSharedMemory {};

namespace detail {

/// Blocks that must fit one compute unit together, which caps each thread's registers. At 0 the
/// compiler chooses; at 1 it would take all that there are, and often a few more.
template <class Kernel>
constexpr int kMinBlocks = 0;
template <class Kernel>
  requires(Kernel::kMinBlocks > 0)
constexpr int kMinBlocks<Kernel> = Kernel::kMinBlocks;

template <class Kernel>
constexpr int kMinThreads = requires { Kernel::kTakesFewerThreads; } ? 1 : Kernel::kThreads;

template <class Kernel>
constexpr int kDynamicSharedBytes =
#if defined(__CUDACC__)
    is_same_v<typename Kernel::Shared, NoSharedMemory> ? 0 : sizeof(typename Kernel::Shared);
#else
    0;
#endif

}  // namespace detail

#if defined(CK_TILE_EMULATED)

template <class Kernel>
KernelImage kernel_image() {
  using Args = typename Kernel::Args;
  using Shared = typename Kernel::Shared;
  static constexpr ck::emu::Kernel kEmulated{[](const void* args, void* shared) {
                                               Kernel::run(*static_cast<const Args*>(args),
                                                           *static_cast<Shared*>(shared));
                                             },
                                             sizeof(Args), sizeof(Shared)};
  return {&kEmulated, Kernel::kThreads, 0};
}

#elif defined(__HIP__)

// Static LDS may differ between the targets of one build, and shows in the code object.
template <class Kernel>
__attribute__((global,
               amdgpu_flat_work_group_size(detail::kMinThreads<Kernel>, Kernel::kThreads))) void
entry([[maybe_unused]] const typename Kernel::Args args) {
#if defined(__HIP_DEVICE_COMPILE__)
  __attribute__((shared)) typename Kernel::Shared shared;
  // Past a few hundred uses of `args` itself, the compiler would copy it to scratch.
  Kernel::run(*(const typename Kernel::Args*)__builtin_amdgcn_kernarg_segment_ptr(), shared);
#endif
}

#else

// Only dynamic shared memory may exceed 48 KiB.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, detail::kMinBlocks<Kernel>)
    entry(const __grid_constant__ typename Kernel::Args args) {
  extern __shared__ __align__(1024) char shared[];
  Kernel::run(args, *reinterpret_cast<typename Kernel::Shared*>(shared));
}

#endif

// A run-time compiler takes no host code.
#if !defined(CK_TILE_EMULATED) && !defined(__CUDACC_RTC__) && !defined(__HIPCC_RTC__)
template <class Kernel>
KernelImage kernel_image() {
  return {reinterpret_cast<const void*>(&entry<Kernel>), Kernel::kThreads,
          detail::kDynamicSharedBytes<Kernel>};
}
#endif

}  // namespace ck_tile
