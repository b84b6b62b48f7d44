#include "ops/attention/instances/backward_table.hpp"

void ck::attention::add_f16_backward_kernels(Kernels& kernels) {
  add_backward_kernels<DataType::f16>(kernels);
}
