#include "instances/attention/table.hpp"

void ck::attention::add_f16_kernels(sweep::Kernels& kernels) {
  add_fmha_kernels<DataType::f16>(kernels);
}
