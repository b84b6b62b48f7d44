// SageAttention: the attention kernels with `Scoring::quantized`, and those that prepare its
// inputs.
#pragma once

#include "ck_tile/ops/attention/sage_prepare.hpp"
#include "ck_tile/ops/fmha.hpp"
