// The kernels for KV caches in f8. Those whose waves share keys dequantize on the way to shared
// memory.
#pragma once

#include "ops/attention/instances/table.hpp"
#include "platform/f8_encodings.hpp"

namespace ck::attention {

template <DataType Type, DataType F8>
struct F8CacheTable {
  Kernels& kernels;

  template <Scoring How, AttentionConfig Config, Tier From = Tier::full>
  void add_row() const {
    // Where the dequantizing would set the speed, the products are in f16.
    constexpr DataType kProducts =
        Config.pipeline == hopper || Config.pipeline == async ? DataType::f16 : Type;
    add<AttentionSpec{Type, kProducts, How, Config, F8, F8}, From>(kernels, "fmha_fwd");
  }

  /// The core set has other kernels than the general one only for f16 and OCP.
  void add_all() const {
    using enum Scoring;
    constexpr Tier kCore =
        Type == DataType::f16 && F8 == DataType::f8_ocp ? Tier::core : Tier::full;
    add_row<adjusted, kGeneral, Tier::core>();
    if constexpr (F8 == DataType::f8_ocp) {
      add_row<plain, AttentionConfig{hopper, 128, 128, 64, 64}>();
      add_row<plain, AttentionConfig{hopper, 128, 128, 128, 128}, kCore>();
      add_row<plain, AttentionConfig{hopper, 128, 64, 256, 256}>();
      add_row<plain, AttentionConfig{hopper, 64, 64, 576, 512}>();
    }
    add_row<plain, AttentionConfig{staged, 128, 64, 64, 64, 256}>();
    add_row<plain, AttentionConfig{staged, 128, 32, 128, 128, 256}>();
    add_row<adjusted, AttentionConfig{staged, 128, 32, 128, 128, 256}>();
    add_row<adjusted, AttentionConfig{staged, 64, 32, 256, 128, 128}>();
    add_row<adjusted, AttentionConfig{staged, 16, 32, 576, 512, kFourWaves}, kCore>();

    // For decoding.
    add_row<plain, for_decoding(64), kCore>();
    add_row<plain, for_decoding(128)>();
    add_row<adjusted, AttentionConfig{staged, 32, 32, 128, 128, 64}>();
  }
};

template <DataType Type>
void add_f8_cache_kernels(Kernels& kernels) {
  for_each_stored_f8([&]<DataType F8>() { F8CacheTable<Type, F8>{kernels}.add_all(); });
}

}  // namespace ck::attention
