// MoE layers whose tokens and weights are multiplied in one type.
#include "ops/moe/instances/experts.hpp"

namespace ck::moe {
namespace {

template <GemmSpec Spec, Tier From = full>
void add(Kernels& kernels) {
  add_experts<ScaledSpec{Spec}, From>(kernels);
}

constexpr GemmSpec gathering(GemmTypes types, ck_tile::TileShape tile) {
  return {.types = types,
          .a = k_major,
          .b = k_major,
          .config = {.tile = tile, .pipeline = hopper},
          .gathers = true};
}

template <GemmTypes Types>
void add_types(Kernels& kernels) {
  constexpr Tier kCore = Types.c == bf16 ? core : full;
  constexpr int kDepth = 64 / size_of(Types.a);
  // Sums of 8-bit floats take twice the registers.
  constexpr ck_tile::TileShape kLarge{128, 128 * size_of(Types.a), 2 * kDepth};
  add<GemmSpec{Types, any, any, {.tile = {64, 64, kDepth}}}, core>(kernels);
  add<gathering(Types, kLarge), kCore>(kernels);
  // For a few tokens of a few experts, whose wide tiles would leave most units idle.
  add<gathering(Types, {128, 64, 2 * kDepth})>(kernels);
  add<GemmSpec{Types, k_major, k_major, {.tile = {64, 128, kDepth}}},
      Types.a == bf16 ? core : full>(kernels);
  add<GemmSpec{Types, k_major, k_major, {.tile = {16, 128, 64}}}>(kernels);
}

template <DataType Type>
ck_tile::KernelImage combiner_if_built() {
  if constexpr (kBuildsMoe && kTier >= core && is_built(Type))
    return ck_tile::kernel_image<ck_tile::CombineExperts<ck_tile::scalar_t<Type>>>();
  return {};
}

}  // namespace

ck_tile::KernelImage combiner(DataType type) {
  return type == f16 ? combiner_if_built<f16>() : combiner_if_built<bf16>();
}

void add_layer_kernels(Kernels& kernels) {
  add_types<GemmTypes{bf16}>(kernels);
  add_types<GemmTypes{f16}>(kernels);
  for_each_f8([&]<DataType F8>() {
    add_types<GemmTypes{F8, F8, bf16}>(kernels);
    add_types<GemmTypes{F8, F8, f16}>(kernels);
  });
}

}  // namespace ck::moe
