#include "ops/attention/instances/f8_cache_table.hpp"

void ck::attention::add_f16_f8_cache_kernels(Kernels& kernels) {
  add_f8_cache_kernels<DataType::f16>(kernels);
}
