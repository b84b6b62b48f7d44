#include "instances/attention/table.hpp"

void ck::attention::add_bf16_kernels(sweep::Kernels& kernels) {
  add_fmha_kernels<DataType::bf16>(kernels);
  add_fmha<DataType::bf16, Scoring::plain, AttentionConfig{async, 16, 32, 128, 128, 32}>(kernels);
  add_fmha<DataType::bf16, Scoring::plain, AttentionConfig{async, 16, 32, 128, 128, 32, 12}>(kernels);
  add_fmha<DataType::bf16, Scoring::plain, AttentionConfig{async, 32, 32, 128, 128, 64, 6}>(kernels);
}
