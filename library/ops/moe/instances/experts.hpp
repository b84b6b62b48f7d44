// Adds the GEMM of an MoE layer, which an instance runs twice.
#pragma once

#include "ck_tile/ops/fused_moe.hpp"
#include "ops/moe/kernels.hpp"
#include "ops/quant/instances/table.hpp"

namespace ck::moe {

/// Under each operation that it serves.
template <ScaledSpec Spec, Tier From = full>
void add_experts(Kernels& kernels) {
  constexpr GemmSpec kGemm = Spec.gemm;
  const auto append = [&](ck_tile::KernelImage image) {
    const auto list = [&](const char* operation) {
      kernels.emplace_back(kernel_of(operation, Spec, image)).type = kGemm.types.c;
    };
    if (!Spec.is_mixed()) list("fused_moe");
    // Only the mixed general kernel takes both wide and narrow weights.
    if (kGemm.a != any || size_of(kGemm.types.b) == 1) list("fused_experts");
  };
  if constexpr (!is_wanted(kBuildsMoe && is_built(kGemm.types.c), kGemm, From)) {
    return;
  } else if constexpr (!is_hopper(kGemm.config)) {
    append(ck_tile::kernel_image<ck_tile::ExpertGemm<Spec>>());
#if defined(__CUDACC__)
  } else if constexpr (Spec.is_mixed()) {
    append(ck_tile::kernel_image<ck_tile::HopperMixedExpertGemm<Spec>>());
  } else {
    append(ck_tile::kernel_image<ck_tile::HopperExpertGemm<kGemm>>());
#endif
  }
}

}  // namespace ck::moe
