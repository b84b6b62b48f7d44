// Hopper's GEMMs of narrow weights. A file for each type of A lets them compile side by side.
#pragma once

#include "ops/quant/instances/scaled.hpp"

namespace ck::quant {

using ck_tile::TileShape;

template <GemmTypes Types, WeightFormat Format, TileShape Tile, int Cluster = 1, Tier From = full>
void add_hopper_tile(Kernels& kernels) {
  constexpr GemmConfig kConfig{
      .tile = Tile, .pipeline = hopper, .cluster = {1, Cluster}, .swap = true};
  add_scaled<ScaledSpec{ck_tile::mixed_on_hopper(Types, kConfig), Format}, From>(kernels);
}

template <DataType Type>
void add_hopper_mixed(Kernels& kernels) {
  for_each_weight_format<Type>([&]<GemmTypes Types, WeightFormat Format>() {
    if constexpr (Types.b != f8_fnuz) {
      constexpr Tier kFrom = std::max(core, first_tier_of(Types, Format));
      add_hopper_tile<Types, Format, TileShape{16, 128, 128}, 1, kFrom>(kernels);
      add_hopper_tile<Types, Format, TileShape{64, 128, 128}>(kernels);
      add_hopper_tile<Types, Format, TileShape{256, 256, 64}, 2, kFrom>(kernels);
      if constexpr (Format != WeightFormat::int4)
        add_hopper_tile<Types, Format, TileShape{128, 128, 128}>(kernels);
      if constexpr (Format == WeightFormat::int4_interleaved)
        add_hopper_tile<Types, Format, TileShape{32, 128, 128}>(kernels);
    }
  });
}

}  // namespace ck::quant
