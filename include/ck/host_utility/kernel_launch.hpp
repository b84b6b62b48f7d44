// What a client needs for a `__global__` function of its own. The emulator cannot run one.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "ck/host_utility/hip_check_error.hpp"
#include "ck/stream_config.hpp"
#include "ck/utility/functional2.hpp"
#include "ck/utility/inner_product.hpp"
#include "ck/utility/math.hpp"
#include "ck_tile/host/kernel_launch.hpp"

#ifndef CK_USE_LAUNCH_BOUNDS
#define CK_USE_LAUNCH_BOUNDS 1
#endif

namespace ck {

template <class To, class From, std::size_t N>
void array_convert(std::array<To, N>& to, const std::array<From, N>& from) {
  std::transform(from.begin(), from.end(), to.begin(), type_convert<To, From>);
}

}  // namespace ck

#ifndef CK_PLATFORM_EMU
/// Returns the mean milliseconds of a timed launch, and 0 for an untimed one.
template <class... Parameters, class... Args>
float launch_and_time_kernel(const StreamConfig& config, void (*kernel)(Parameters...), dim3 grid,
                             dim3 block, std::size_t lds_bytes, const Args&... args) {
  const auto launch = [&](Parameters... converted) {
    void* addresses[]{static_cast<void*>(&converted)..., nullptr};
    HIP_CHECK_ERROR(hipLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, addresses,
                                    lds_bytes, config.stream_id_));
  };
  return ck_tile::launch_kernel({config.stream_id_, config.time_kernel_, config.log_level_,
                                 config.cold_niters_, config.nrepeat_},
                                [&](const ck_tile::stream_config& /*config*/) { launch(args...); });
}
#endif
