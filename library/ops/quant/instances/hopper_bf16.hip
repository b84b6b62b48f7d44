#include "ops/quant/instances/hopper_mixed.hpp"

void ck::quant::add_hopper_bf16_kernels(Kernels& kernels) { add_hopper_mixed<bf16>(kernels); }
