// Scaled GEMMs of two 8-bit operands.
#include "ops/quant/instances/scaled.hpp"

namespace ck::quant {
namespace {

template <GemmTypes Types, GemmConfig Config, bool Blocks = false, Tier From = full>
void add(Kernels& kernels) {
  constexpr GemmSpec kSpec{.types = Types,
                           .a = k_major,
                           .b = k_major,
                           .config = Config,
                           .scale_bytes = Blocks ? block_tile(Config).m * size_of(f32) : 0};
  add_scaled<ScaledSpec{.gemm = kSpec, .blocks = Blocks}, From>(kernels);
}

template <GemmTypes Types, bool Blocks>
void add_hopper(Kernels& kernels) {
  constexpr Tier kCore = Types.c == bf16 && Blocks == is_float8(Types.a) ? core : full;
  add<Types, GemmConfig{.tile = {256, 256, 128}, .pipeline = hopper, .cluster = {1, 2}}, Blocks,
      kCore>(kernels);
  // Converting each step's integers takes more registers than three warpgroups have.
  if constexpr (is_float8(Types.a) || !Blocks) {
    add<Types,
        GemmConfig{.tile = {192, 256, 128}, .pipeline = hopper, .threads = 384, .cluster = {1, 2}},
        Blocks>(kernels);
  }
  add<Types, GemmConfig{.tile = {128, 128, 128}, .pipeline = hopper}, Blocks>(kernels);
  if constexpr (Blocks && is_float8(Types.a))
    add<Types, GemmConfig{.tile = {128, 64, 128}, .pipeline = hopper}, Blocks>(kernels);
  add<Types, GemmConfig{.tile = {64, 64, 128}, .pipeline = hopper, .threads = 128, .buffers = 6},
      Blocks>(kernels);
}

template <DataType Type>
void add_type(Kernels& kernels) {
  add_scaled<ScaledSpec{{{Type}, any, any, {.tile = {64, 64, 64}}}}, core>(kernels);
  add_hopper<GemmTypes{Type, Type, bf16}, false>(kernels);
  add_hopper<GemmTypes{Type, Type, bf16}, true>(kernels);
  add_hopper<GemmTypes{Type, Type, f16}, false>(kernels);
  add_hopper<GemmTypes{Type, Type, f16}, true>(kernels);
  add<GemmTypes{Type}, GemmConfig{.tile = {128, 64, 64}}, false, is_float8(Type) ? core : full>(
      kernels);
  add<GemmTypes{Type}, GemmConfig{.tile = {32, 64, 64}}>(kernels);
}

}  // namespace

void add_8_bit_kernels(Kernels& kernels) {
  for_each_f8([&]<DataType F8>() { add_type<F8>(kernels); });
  add_type<i8>(kernels);
}

}  // namespace ck::quant
