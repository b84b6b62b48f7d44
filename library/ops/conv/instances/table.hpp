// What the tables of convolutions and contractions share.
#pragma once

#include <initializer_list>

#include "ck_tile/core/kernel.hpp"
#include "ck_tile/ops/conv.hpp"
#include "ops/built.hpp"
#include "ops/conv/kernels.hpp"

namespace ck::conv {

using ck_tile::Access;
using ck_tile::DataType;
using ck_tile::GemmSpec;
using ck_tile::GemmTypes;
using enum ck_tile::Access;
using enum ck_tile::DataType;
using enum Tier;
using Operations = std::initializer_list<const char*>;

inline constexpr Operations kPasses{"conv_fwd", "conv_bwd_data", "conv_bwd_weight"};

constexpr bool is_wanted(bool family, GemmTypes types, Tier from) {
  return family && kTier >= from && is_built(types.a) && is_built(types.compute);
}

/// A tile is 64 bytes deep, with two buffers. Where threads transpose an operand of 16 bits, it is
/// twice that with one, so that each of their loads is wider, if the registers allow it.
/// NVIDIA copies 16-bit operands straight to shared memory, unless a small tile gains more from
/// another block on the unit.
constexpr GemmSpec spec_of(GemmTypes types, Access a, Access b, int m, int n) {
  const int bytes = size_of(types.a);
#if defined(CK_PLATFORM_NVIDIA)
  if (bytes == 2 && a != any && b != any && (a == mn_major || m * n >= 128 * 128))
    return {types, a, b, {.tile = {m, n, m + n <= 192 ? 64 : 32}, .buffers = 3, .async = true}};
#endif
  const bool is_deep = bytes == 2 && (a == mn_major || b == mn_major) && m * n <= 128 * 64;
  const int depth = bytes == 1 || is_deep ? 64 : 64 / bytes;
  return {types, a, b, {.tile = {m, n, depth}, .buffers = is_deep || bytes == 1 ? 1 : 0}};
}

template <GemmSpec Spec, Tier From = full, bool Windowed = true>
void add_tiled(Kernels& kernels, Operations operations) {
  if constexpr (is_wanted(Windowed ? kBuildsConv : kBuildsContraction, Spec.types, From)) {
    for (const char* operation : operations) {
      kernels.push_back({.operation = operation,
                         .engine = Engine::implicit_gemm,
                         .image = ck_tile::kernel_image<ck_tile::ImplicitGemm<Spec, Windowed>>(),
                         .type = Spec.types.a,
                         .spec = Spec});
    }
  }
}

/// An instance that runs the kernel on repacked operands.
template <GemmSpec Spec, Tier From = full>
void add_repacking(Kernels& kernels, const char* operation) {
  if constexpr (is_wanted(kBuildsConv, Spec.types, From)) {
    add_tiled<Spec, From>(kernels, {operation});
    kernels.back().repacks = true;
  }
}

}  // namespace ck::conv
