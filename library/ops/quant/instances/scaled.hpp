// Adds a scaled GEMM, with the kernel that its spec asks for.
#pragma once

#include "ck_tile/ops/gemm_quant.hpp"
#include "ops/quant/instances/table.hpp"

namespace ck::quant {

template <ScaledSpec Spec, Tier From = full>
void add_scaled(Kernels& kernels) {
  const auto append = [&](ck_tile::KernelImage image) {
    kernels.push_back(kernel_of("scaled_gemm", Spec, image));
  };
  if constexpr (!is_wanted(kBuildsScaledGemm, Spec.gemm, From)) {
    return;
  } else if constexpr (Spec.few_rows) {
    append(ck_tile::kernel_image<ck_tile::FewRowsGemm<Spec>>());
  } else if constexpr (!is_hopper(Spec.gemm.config) && Spec.is_mixed()) {
    append(ck_tile::kernel_image<ck_tile::MixedGemm<Spec>>());
  } else if constexpr (!is_hopper(Spec.gemm.config)) {
    append(ck_tile::kernel_image<ck_tile::ScaledGemm<Spec>>());
#if defined(__CUDACC__)
  } else if constexpr (Spec.is_mixed()) {
    append(ck_tile::kernel_image<ck_tile::HopperMixedGemm<Spec>>());
  } else {
    append(ck_tile::kernel_image<ck_tile::HopperScaledGemm<Spec>>());
#endif
  }
}

}  // namespace ck::quant
