#include "ops/attention/instances/backward_table.hpp"

void ck::attention::add_bf16_backward_kernels(Kernels& kernels) {
  add_backward_kernels<DataType::bf16>(kernels);
}
