// MoE layers whose weights are dequantized in registers.
#include "ops/moe/instances/experts.hpp"

namespace ck::moe {
namespace {

constexpr GemmSpec gathering(GemmTypes types, int tokens, int buffers = 0) {
  GemmSpec spec = ck_tile::mixed_on_hopper(
      types, {.tile = {tokens, 128, 128}, .pipeline = hopper, .buffers = buffers, .swap = true});
  spec.gathers = true;
  return spec;
}

template <DataType Type>
void add_type(Kernels& kernels) {
  add_experts<general_mixed(Type), core>(kernels);
  for_each_weight_format<Type>([&]<GemmTypes Types, WeightFormat Format>() {
    if constexpr (Format != WeightFormat::int4) {
      constexpr Tier kFrom = std::max(core, first_tier_of(Types, Format));
      add_experts<ScaledSpec{{Types, k_major, k_major, {.tile = {32, 64, 64}}}, Format}>(kernels);
      add_experts<ScaledSpec{{Types, k_major, k_major, {.tile = {64, 128, 32}}}, Format}, kFrom>(
          kernels);
      if constexpr (Types.b != f8_fnuz) {
        // With so few stages two blocks share a unit, and hide each other's latencies.
        add_experts<ScaledSpec{gathering(Types, 16, bits_of(Types.b) == 4 ? 5 : 0), Format}, kFrom>(
            kernels);
        add_experts<ScaledSpec{gathering(Types, 128), Format}>(kernels);
        if constexpr (bits_of(Types.b) == 4)
          add_experts<ScaledSpec{gathering(Types, 64), Format}>(kernels);
      }
    }
  });
}

}  // namespace

void add_mixed_kernels(Kernels& kernels) {
  add_type<bf16>(kernels);
  add_type<f16>(kernels);
}

}  // namespace ck::moe
