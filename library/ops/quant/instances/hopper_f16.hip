#include "ops/quant/instances/hopper_mixed.hpp"

void ck::quant::add_hopper_f16_kernels(Kernels& kernels) { add_hopper_mixed<f16>(kernels); }
