// Host-side tools for tests and benchmarks. `host/kernel_launch.hpp` needs a device compiler, and
// is included on its own.
#pragma once

#include "ck_tile/host/check_err.hpp"
#include "ck_tile/host/device_memory.hpp"
#include "ck_tile/host/fill.hpp"
#include "ck_tile/host/hip_check_error.hpp"
#include "ck_tile/host/host_tensor.hpp"
#include "ck_tile/host/ranges.hpp"
#include "ck_tile/host/reference/reference_gemm.hpp"
#include "ck_tile/host/stream_config.hpp"
#include "ck_tile/host/timer.hpp"
