// GEMMs of quantised operands. See docs/quantization.md.
#pragma once

#include "ck_tile/ops/quant/few_rows_kernel.hpp"
#include "ck_tile/ops/quant/mixed_kernel.hpp"
#include "ck_tile/ops/quant/pack_kernel.hpp"
#include "ck_tile/ops/quant/portable_kernel.hpp"
#include "ck_tile/ops/quant/unpack_kernel.hpp"

#if defined(__CUDACC__)
#include "ck_tile/ops/quant/hopper_mixed_kernel.hpp"
#include "ck_tile/ops/quant/hopper_scaling.hpp"
#endif
