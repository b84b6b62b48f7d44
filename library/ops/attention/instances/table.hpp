// The attention kernels' configurations, and which of them this build asks for.
#pragma once

#include "ck_tile/ops/fmha.hpp"
#include "ops/attention/kernels.hpp"
#include "ops/built.hpp"

namespace ck::attention {

using ck_tile::AttentionConfig;
using ck_tile::AttentionSpec;
using ck_tile::DataType;
using ck_tile::Scoring;
using enum ck_tile::AttentionPipeline;

#if defined(CK_PLATFORM_NVIDIA)
inline constexpr int kFourWaves = 128;
#else
inline constexpr int kFourWaves = 256;
#endif

inline constexpr AttentionConfig kGeneral{strided, 64, 32, 256, 128, 128};

/// One wave, or on AMD as many as make 64 threads.
consteval AttentionConfig for_decoding(int head) {
  return {async, kFourWaves / 8, 32, head, head, kFourWaves / 4};
}

template <class Code>
ck_tile::KernelImage image_if_built() {
  if constexpr (kBuildsAttention) return ck_tile::kernel_image<Code>();
  return {};
}

template <AttentionSpec Spec, Tier From = Tier::full>
void add(Kernels& kernels, const char* operation) {
  const auto append = [&](ck_tile::KernelImage image) {
    kernels.push_back({operation, image, Spec});
  };
  if constexpr (!kBuildsAttention || !is_built(Spec.type) || kTier < From) {
    return;
  } else if constexpr (Spec.config.pipeline != hopper) {
    append(ck_tile::kernel_image<ck_tile::Attention<Spec>>());
#if defined(__CUDACC__)
  } else if constexpr (kBuildsHopper && Spec.config.is_wide()) {
    append(ck_tile::kernel_image<ck_tile::HopperWideAttention<Spec>>());
  } else if constexpr (kBuildsHopper && Spec.scoring == Scoring::quantized) {
    append(ck_tile::kernel_image<ck_tile::HopperSageAttention<Spec>>());
  } else if constexpr (kBuildsHopper) {
    append(ck_tile::kernel_image<ck_tile::HopperAttention<Spec>>());
#endif
  }
}

template <DataType Type, Scoring How, AttentionConfig Config, Tier From = Tier::full>
void add_fmha(Kernels& kernels) {
  add<AttentionSpec{Type, Type, How, Config}, From>(kernels, "fmha_fwd");
}

/// The core set has other kernels than the general one only for f16.
template <DataType Type>
void add_fmha_kernels(Kernels& kernels) {
  using enum Scoring;
  constexpr Tier kCore = Type == DataType::f16 ? Tier::core : Tier::full;
  add_fmha<Type, adjusted, kGeneral, kCore == Tier::core ? Tier::minimal : Tier::core>(kernels);

  add_fmha<Type, plain, AttentionConfig{hopper, 192, 128, 64, 64}>(kernels);
  add_fmha<Type, plain, AttentionConfig{hopper, 128, 128, 128, 128}, kCore>(kernels);
  add_fmha<Type, plain, AttentionConfig{hopper, 128, 96, 192, 128}>(kernels);
  add_fmha<Type, plain, AttentionConfig{hopper, 128, 64, 256, 256}>(kernels);
  // For short sequences, few keys, and head dimensions between those.
  add_fmha<Type, plain, AttentionConfig{hopper, 128, 128, 64, 64}>(kernels);
  add_fmha<Type, plain, AttentionConfig{hopper, 256, 64, 64, 64}>(kernels);
  add_fmha<Type, plain, AttentionConfig{hopper, 192, 80, 64, 64}>(kernels);
  add_fmha<Type, plain, AttentionConfig{hopper, 192, 128, 48, 64}>(kernels);
  add_fmha<Type, plain, AttentionConfig{hopper, 128, 128, 96, 128}>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{hopper, 128, 128, 64, 64}>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{hopper, 192, 64, 64, 64}>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{hopper, 128, 96, 128, 128}>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{hopper, 128, 32, 256, 256}>(kernels);

  add_fmha<Type, plain, AttentionConfig{async, 128, 64, 64, 64, kFourWaves}>(kernels);
  add_fmha<Type, plain, AttentionConfig{async, 128, 64, 128, 128, kFourWaves}, kCore>(kernels);
#if defined(CK_PLATFORM_NVIDIA)
  add_fmha<Type, plain, AttentionConfig{async, 128, 96, 64, 64, 128}>(kernels);
  add_fmha<Type, plain, AttentionConfig{async, 64, 128, 128, 128, 128}>(kernels);
#endif
  add_fmha<Type, plain, AttentionConfig{async, 64, 32, 256, 128, 128}>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{staged, 128, 64, 64, 64, 256}, kCore>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{staged, 128, 32, 128, 128, 256}>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{staged, 64, 32, 256, 128, 128}>(kernels);

  // For MLA, and other head dimensions above 256.
  add_fmha<Type, plain, AttentionConfig{hopper, 64, 64, 576, 512}, kCore>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{async, 16, 32, 576, 512, kFourWaves}, kCore>(kernels);

  // For decoding.
  add_fmha<Type, plain, AttentionConfig{async, 32, 32, 64, 64, 64}, kCore>(kernels);
  add_fmha<Type, plain, AttentionConfig{async, 32, 32, 128, 128, 64}>(kernels);
  add_fmha<Type, adjusted, AttentionConfig{async, 32, 32, 128, 128, 64}>(kernels);
#if defined(CK_PLATFORM_NVIDIA)
  add_fmha<Type, plain, for_decoding(64)>(kernels);
  add_fmha<Type, plain, for_decoding(128)>(kernels);
#endif
}

}  // namespace ck::attention
