// The portable GEMMs of narrow weights, and the kernels that pack and unpack those.
#include "ops/quant/instances/scaled.hpp"

namespace ck::quant {
namespace {

template <GemmTypes Types, WeightFormat Format, GemmConfig Config, bool FewRows, Tier From = full>
void add(Kernels& kernels) {
  add_scaled<ScaledSpec{
                 .gemm = {Types, k_major, k_major, Config}, .format = Format, .few_rows = FewRows},
             From>(kernels);
}

template <GemmTypes Types, WeightFormat Format>
void add_format(Kernels& kernels) {
  constexpr Tier kFrom = first_tier_of(Types, Format);
  // A lane then loads 16 bytes at once. e2m1 comes in groups of 32 at most.
  constexpr int kDepth = 64 * values_in(Types.b);
  if constexpr (Types.b != e2m1) {
    add<Types, Format, GemmConfig{.tile = {16, 32, kDepth}, .threads = 128}, true, kFrom>(kernels);
    // With the zero points of int4, the wide tile exceeds the registers of RDNA 3.
    if constexpr (Types.b != i4 || kBuildsHopper) {
      add<Types, Format, GemmConfig{.tile = {16, 64, kDepth}, .threads = 128, .prefetch = 2}, true>(
          kernels);
    }
  }
  add<Types, Format, GemmConfig{.tile = {16, 32, 32}, .threads = 128, .prefetch = 4}, true>(
      kernels);
  add<Types, Format, GemmConfig{.tile = {32, 64, 64}}, false>(kernels);
  add<Types, Format, GemmConfig{.tile = {128, 128, 32}}, false, kFrom>(kernels);
}

template <DataType F8>
void add_packer(Kernels& kernels) {
  if constexpr (kBuildsScaledGemm && kTier >= core) {
    kernels.push_back({"pack_weights", ck_tile::kernel_image<ck_tile::PackWeights<F8>>()});
    kernels.back().product.gemm.types.b = F8;
  }
}

/// One kernel takes all types, and stands first in both lists.
void add_general(Kernels& kernels) {
  if constexpr (kBuildsScaledGemm) {
    ScaledSpec spec = general_mixed(bf16);
    const auto image = ck_tile::kernel_image<ck_tile::MixedGemm<general_mixed(bf16)>>();
    for (const DataType type : {f16, bf16}) {
      spec.gemm.types.a = type;
      if (is_built(type)) kernels.push_back(kernel_of("scaled_gemm", spec, image));
    }
    kernels.push_back({"unpack_weights", ck_tile::kernel_image<ck_tile::UnpackWeights>()});
  }
}

}  // namespace

void add_weight_only_kernels(Kernels& kernels) {
  add_general(kernels);
  const auto add = [&]<GemmTypes Types, WeightFormat Format>() {
    add_format<Types, Format>(kernels);
  };
  for_each_weight_format<f16>(add);
  for_each_weight_format<bf16>(add);
  for_each_f8([&]<DataType F8>() { add_packer<F8>(kernels); });
}

}  // namespace ck::quant
