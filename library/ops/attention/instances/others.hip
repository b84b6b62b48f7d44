// GEMM-GEMM, append-KV, and the kernels that help the instances.
#include "ck_tile/ops/sageattention.hpp"
#include "ops/attention/instances/table.hpp"
#include "platform/f8_encodings.hpp"

namespace ck::attention {
namespace {

template <AttentionConfig Config, Tier From>
void add_gemm_gemm(Kernels& kernels) {
  add<AttentionSpec{DataType::f16, DataType::f16, Scoring::linear, Config}, From>(
      kernels, "batched_gemm_gemm");
}

}  // namespace

const Helpers& helpers() {
  static const Helpers images{
      image_if_built<ck_tile::SurveyBias>(), image_if_built<ck_tile::ListTiles>(),
      image_if_built<ck_tile::MergeSplits>(), image_if_built<ck_tile::StoreDropoutBytes>(),
      image_if_built<ck_tile::FinishVarlen>()};
  return images;
}

SageHelpers sage_helpers(DataType f8) {
  SageHelpers images{};
  for_each_f8([&]<DataType F8>() {
    if (F8 != f8) return;
    images = {image_if_built<ck_tile::SageStatistics<F8>>(),
              image_if_built<ck_tile::SageQuantize<F8>>()};
  });
  return images;
}

void add_other_kernels(Kernels& kernels) {
  if (!kBuildsAttention) return;
  add_gemm_gemm<kGeneral, Tier::core>(kernels);
  add_gemm_gemm<AttentionConfig{async, 128, 64, 64, 128, 256}, Tier::full>(kernels);
  add_gemm_gemm<AttentionConfig{async, 128, 64, 128, 128, 256}, Tier::full>(kernels);
  kernels.push_back({"append_kv", image_if_built<ck_tile::AppendKv>(), {}});
}

}  // namespace ck::attention
