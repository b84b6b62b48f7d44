// The configurations of attention's backward pass. A config's `keys` are the columns of a step, and
// its `value` the features of each gradient that a block keeps.
#pragma once

#include "ck_tile/ops/fmha_backward.hpp"
#include "ops/attention/instances/table.hpp"

namespace ck::attention {

using ck_tile::GradientPass;

template <AttentionSpec Spec, GradientPass Pass>
ck_tile::KernelImage pass_image() {
#if defined(__CUDACC__)
  if constexpr (Spec.config.pipeline == hopper)
    return ck_tile::kernel_image<ck_tile::HopperAttentionBackward<Spec, Pass>>();
  else
#endif
    return ck_tile::kernel_image<ck_tile::AttentionBackward<Spec, Pass>>();
}

template <DataType Type, AttentionConfig Config, Tier From>
inline constexpr bool kIsWanted = kBuildsAttention && is_built(Type) && kTier >= From &&
                                  (kBuildsHopper || Config.pipeline != hopper);

template <DataType Type, Scoring How, Tier From, AttentionConfig OfKeys,
          AttentionConfig OfQueries = OfKeys>
void add_two_passes(Kernels& kernels) {
  if constexpr (kIsWanted<Type, OfKeys, From>) {
    constexpr AttentionSpec kSpec{Type, Type, How, OfKeys};
    kernels.push_back(
        {"fmha_bwd", pass_image<kSpec, GradientPass::keys>(), kSpec,
         pass_image<AttentionSpec{Type, Type, How, OfQueries}, GradientPass::queries>(),
         OfQueries});
  }
}

template <DataType Type, Tier From, AttentionConfig Config>
void add_fused_pass([[maybe_unused]] Kernels& kernels) {
#if defined(__CUDACC__)
  if constexpr (kIsWanted<Type, Config, From>) {
    constexpr AttentionSpec kSpec{Type, Type, Scoring::plain, Config};
    kernels.push_back({"fmha_bwd", pass_image<kSpec, GradientPass::fused>(), kSpec,
                       ck_tile::kernel_image<ck_tile::StoreQuerySums<kSpec>>()});
  }
#endif
}

consteval AttentionConfig on_hopper(int columns, int head, int kept = 0) {
  return {hopper, 128, columns, head, kept == 0 ? head : kept};
}
consteval AttentionConfig portable(int columns, int head, int threads = kFourWaves) {
  return {staged, 64, columns, head, head, threads};
}
/// With more, AMD's kernels would spill registers on RDNA 3.
inline constexpr int kMostColumns = kFourWaves == 128 ? 64 : 32;
inline constexpr AttentionConfig kGeneralBackward{strided, 64, 32, 64, 64, kFourWaves};

/// The core set has other kernels than the general one only for f16.
template <DataType Type>
void add_backward_kernels(Kernels& kernels) {
  using enum Scoring;
  constexpr Tier kFull = Tier::full;
  constexpr Tier kCore = Type == DataType::f16 ? Tier::core : kFull;
  add_two_passes<Type, adjusted, kCore == kFull ? Tier::core : Tier::minimal, kGeneralBackward>(
      kernels);

  add_fused_pass<Type, kFull, on_hopper(128, 64)>(kernels);
  add_fused_pass<Type, kCore, on_hopper(64, 128)>(kernels);
  add_two_passes<Type, plain, kCore, on_hopper(128, 64)>(kernels);
  add_two_passes<Type, plain, kFull, on_hopper(64, 128), on_hopper(128, 128)>(kernels);
  add_two_passes<Type, plain, kFull, on_hopper(48, 256, 128), on_hopper(48, 256)>(kernels);
  add_two_passes<Type, adjusted, kFull, on_hopper(64, 64)>(kernels);
  add_two_passes<Type, adjusted, kFull, on_hopper(48, 128), on_hopper(64, 128)>(kernels);
  add_two_passes<Type, adjusted, kFull, on_hopper(48, 256, 128), on_hopper(48, 256)>(kernels);

  add_two_passes<Type, plain, kFull, portable(kMostColumns, 64)>(kernels);
  add_two_passes<Type, plain, kCore, portable(32, 128)>(kernels);
  add_two_passes<Type, adjusted, kCore, portable(32, 64)>(kernels);
  add_two_passes<Type, adjusted, kFull, portable(32, 128, 256), portable(32, 128)>(kernels);
}

}  // namespace ck::attention
