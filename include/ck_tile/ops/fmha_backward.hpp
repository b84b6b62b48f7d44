// The kernels of attention's backward pass. docs/architecture.md describes their parts.
#pragma once

#include "ck_tile/ops/attention/backward/portable_kernel.hpp"
#include "ck_tile/ops/attention/backward/row_kernels.hpp"

#if defined(__CUDACC__)
#include "ck_tile/ops/attention/backward/hopper_kernel.hpp"
#endif
