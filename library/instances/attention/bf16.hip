#include "instances/attention/table.hpp"

void ck::attention::add_bf16_kernels(sweep::Kernels& kernels) {
  add_fmha_kernels<DataType::bf16>(kernels);
}
