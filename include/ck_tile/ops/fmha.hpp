// The attention kernels. docs/architecture.md describes their parts.
#pragma once

#include "ck_tile/ops/attention/append.hpp"
#include "ck_tile/ops/attention/list_tiles.hpp"
#include "ck_tile/ops/attention/merge.hpp"
#include "ck_tile/ops/attention/portable_kernel.hpp"
#include "ck_tile/ops/attention/varlen.hpp"

#if defined(__CUDACC__)
#include "ck_tile/ops/attention/hopper_kernel.hpp"
#include "ck_tile/ops/attention/hopper_sage_kernel.hpp"
#include "ck_tile/ops/attention/hopper_wide_kernel.hpp"
#endif
