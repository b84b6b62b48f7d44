// What the tables of scaled GEMMs, sparse GEMMs and MoE layers share.
#pragma once

#include <algorithm>

#include "ck_tile/core/kernel.hpp"
#include "ops/built.hpp"
#include "ops/quant/kernels.hpp"
#include "platform/f8_encodings.hpp"

namespace ck::quant {

using ck_tile::Access;
using ck_tile::DataType;
using ck_tile::GemmConfig;
using ck_tile::GemmSpec;
using ck_tile::GemmTypes;
using ck_tile::ScaledSpec;
using ck_tile::WeightFormat;
using enum ck_tile::Access;
using enum ck_tile::DataType;
using enum ck_tile::Pipeline;
using enum Tier;

/// Whether this build has a kernel that is in the set `from`. Each row of a table is one.
constexpr bool is_wanted(bool family, const GemmSpec& spec, Tier from) {
  return family && kTier >= from && is_built(spec.types.a) &&
         (kBuildsHopper || !is_hopper(spec.config));
}

/// Calls `visit<types, format>()` for each kind of weights that has fast kernels.
template <DataType Type, class Visit>
void for_each_weight_format(Visit visit) {
  using enum WeightFormat;
  visit.template operator()<GemmTypes{Type, i4, Type}, int4_interleaved>();
  visit.template operator()<GemmTypes{Type, i4, Type}, WeightFormat::int4>();
  visit.template operator()<GemmTypes{Type, e2m1, Type}, plain>();
  visit.template operator()<GemmTypes{Type, i8, Type}, plain>();
  for_each_stored_f8(
      [&]<DataType F8>() { visit.template operator()<GemmTypes{Type, F8, Type}, plain>(); });
}

constexpr Tier first_tier_of(GemmTypes types, WeightFormat format) {
  if (types.a != bf16) return full;
  if (format == WeightFormat::int4_interleaved) return minimal;
  return types.b == e2m1 ? core : full;
}

/// It reads weights of every type, and multiplies in f32.
constexpr ScaledSpec general_mixed(DataType type) {
  return {{{type, i8, type, f32}, any, any, {.tile = {64, 64, 32}}}};
}

inline Kernel kernel_of(const char* operation, const ScaledSpec& spec, ck_tile::KernelImage image) {
  return {operation, image, spec.gemm.a == any, spec.gemm.types.a, spec};
}

}  // namespace ck::quant
