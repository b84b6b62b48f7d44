// Launches and times kernels. `launch_kernel` is plain C++17; the rest needs a C++20 device
// compiler.
#pragma once

#include <cstddef>
#include <stdexcept>

#include "ck/config.h"
#include "ck_tile/host/hip_check_error.hpp"
#include "ck_tile/host/stream_config.hpp"
#include "ck_tile/host/timer.hpp"

#if __cplusplus >= 202002L && (defined(__HIP__) || defined(__CUDACC__) || defined(CK_TILE_EMULATED))
#include <hip/hip_runtime.h>

#include "ck_tile/core/kernel.hpp"

namespace ck_tile {
namespace detail {

inline void launch_image(const KernelImage& image, void* args, dim3 blocks, dim3 threads,
                         std::size_t shared_bytes, hipStream_t stream) {
  if (blocks.x == 0 || blocks.y == 0 || blocks.z == 0) return;
  if (shared_bytes != 0) {
    HIP_CHECK_ERROR(hipFuncSetAttribute(image.function, hipFuncAttributeMaxDynamicSharedMemorySize,
                                        static_cast<int>(shared_bytes)));
  }
  HIP_CHECK_ERROR(hipLaunchKernel(image.function, blocks, threads, &args, shared_bytes, stream));
}

/// A functor and its arguments, as the one argument of a kernel.
template <class Functor, class... Rest>
struct BoundCall {
  Functor functor;

  template <class... Earlier>
  CK_TILE_DEVICE void operator()(const Earlier&... earlier) const {
    Functor copy = functor;  // Its call operator need not be const.
    copy(earlier...);
  }
};
template <class Functor, class First, class... Rest>
struct BoundCall<Functor, First, Rest...> {
  BoundCall(Functor functor, First first, Rest... rest) : first(first), rest{functor, rest...} {}
  First first;
  BoundCall<Functor, Rest...> rest;

  template <class... Earlier>
  CK_TILE_DEVICE void operator()(const Earlier&... earlier) const {
    rest(earlier..., first);
  }
};

template <class Call, int Threads, int MinBlocks>
struct FunctorKernel {
  using Args = Call;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = Threads;
  static constexpr int kMinBlocks = MinBlocks;
  static constexpr bool kTakesFewerThreads = true;

  CK_TILE_DEVICE static void run(const Args& call, Shared& /*shared*/) { call(); }
};

}  // namespace detail

/// Enqueues `blocks` blocks of a kernel struct (see `core/kernel.hpp`), or nothing for an empty
/// grid. Throws if the launch fails.
template <class Kernel>
void launch(typename Kernel::Args args, dim3 blocks, hipStream_t stream = nullptr) {
  const KernelImage image = kernel_image<Kernel>();
  detail::launch_image(image, &args, blocks, dim3(image.threads), image.dynamic_shared_bytes,
                       stream);
}

/// A callable for `launch_kernel`, in which each thread calls `functor(args...)`.
template <int MaxThreads = 256, int MinBlocks = 0, class Functor, class... Args>
auto make_kernel(Functor functor, dim3 grid, dim3 block, std::size_t lds_bytes, Args... args) {
  if (block.x * block.y * block.z > MaxThreads) {
    throw std::invalid_argument(
        "make_kernel: a block has more threads than its first template argument");
  }
  return [=](const stream_config& config) {
    detail::BoundCall<Functor, Args...> call{functor, args...};
    detail::launch_image(
        kernel_image<detail::FunctorKernel<decltype(call), MaxThreads, MinBlocks>>(), &call, grid,
        block, lds_bytes, config.stream_id_);
  };
}

}  // namespace ck_tile
#endif

namespace ck_tile {

/// Calls each `callable(config)` in order. Untimed, it does so once and returns 0; timed, it
/// returns the mean milliseconds of the whole sequence, which the emulator runs only once.
template <class... Callables>
float launch_kernel(const stream_config& config, Callables&&... callables) {
  const auto run = [&](int times) {
    for (int i = 0; i < times; ++i) (callables(config), ...);
  };
  if (!config.time_kernel_) {
    run(1);
    return 0;
  }
  if (config.nrepeat_ < 1)
    throw std::invalid_argument("stream_config: nrepeat_ must be at least 1");
#ifdef CK_PLATFORM_EMU
  const int repeats = 1;
#else
  const int repeats = config.nrepeat_;
  run(config.cold_niters_);
#endif
  const auto time = [&](auto timer) {
    timer.start(config.stream_id_);
    run(repeats);
    timer.stop(config.stream_id_);
    return timer.duration() / static_cast<float>(repeats);
  };
  return config.is_gpu_timer_ ? time(gpu_timer{}) : time(cpu_timer{});
}

}  // namespace ck_tile
