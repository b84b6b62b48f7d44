// The kernels of an MoE layer that follow its routing. See docs/quantization.md.
#pragma once

#include "ck_tile/ops/moe/combine.hpp"
#include "ck_tile/ops/moe/expert_gemm.hpp"

#if defined(__CUDACC__)
#include "ck_tile/ops/moe/hopper_expert_gemm.hpp"
#include "ck_tile/ops/moe/hopper_mixed_expert_gemm.hpp"
#endif
