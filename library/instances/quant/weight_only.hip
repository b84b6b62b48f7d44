// Scaled GEMMs of 16-bit activations and narrow weights, and the kernel that packs those.
#include "instances/quant/scaled.hpp"

namespace ck::quant {
namespace {

using ck_tile::WeightFormat;

template <GemmTypes Types, WeightFormat Format, int Cols, int Depth, int Threads, int Prefetch,
          Tier From = full>
void add_few_rows(sweep::Kernels& kernels) {
  constexpr GemmConfig kConfig{.tile = {16, Cols, Depth}, .threads = Threads, .prefetch = Prefetch};
  add_scaled<ScaledSpec{
                 .gemm = {Types, k_major, k_major, kConfig}, .format = Format, .few_rows = true},
             From>(kernels);
}

template <GemmTypes Types, WeightFormat Format, Tier From = full>
void add_format(sweep::Kernels& kernels) {
  // One load is 16 bytes deep.
  constexpr int kDepth = 64 * per_byte(Format);
  add_few_rows<Types, Format, 32, kDepth, 128, 2, From>(kernels);
  add_few_rows<Types, Format, 32, 32, 256, 4>(kernels);
  if constexpr (Types.a == bf16 && Format == WeightFormat::int4_interleaved) {
    add_few_rows<Types, Format, 32, kDepth, 128, 4>(kernels);
    add_few_rows<Types, Format, 32, kDepth, 256, 1>(kernels);
    add_few_rows<Types, Format, 32, kDepth, 256, 2>(kernels);
    add_few_rows<Types, Format, 16, kDepth, 128, 2>(kernels);
    add_few_rows<Types, Format, 64, kDepth, 128, 2>(kernels);
    add_few_rows<Types, Format, 64, kDepth, 256, 1>(kernels);
  }
  add_scaled<ScaledSpec{{Types, k_major, k_major, {.tile = {128, 128, 32}}}, Format}, From>(
      kernels);
}

template <DataType Type>
void add_type(sweep::Kernels& kernels) {
  add_scaled<ScaledSpec{{{Type, kF8, Type}, any, any, {.tile = {64, 64, 32}}}}, core>(kernels);
  add_format<GemmTypes{Type, i8, Type}, WeightFormat::int4_interleaved, Type == bf16 ? core : full>(
      kernels);
  add_format<GemmTypes{Type, i8, Type}, WeightFormat::int4>(kernels);
  add_format<GemmTypes{Type, i8, Type}, WeightFormat::plain>(kernels);
  add_format<GemmTypes{Type, kF8, Type}, WeightFormat::plain>(kernels);
}

template <class Kernel>
void add_packer(sweep::Kernels& kernels) {
  if constexpr (kBuildsScaledGemm && kTier >= core) {
    kernels.push_back({.operation = "pack_weights",
                       .engine = Engine::pack_weights,
                       .image = ck_tile::kernel_image<Kernel>(),
                       .general = true});
  }
}

}  // namespace

void add_weight_only_kernels(sweep::Kernels& kernels) {
  add_type<f16>(kernels);
  add_type<bf16>(kernels);
  add_packer<ck_tile::PackWeights<kF8>>(kernels);
}

}  // namespace ck::quant
