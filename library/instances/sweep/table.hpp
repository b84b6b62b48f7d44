// Crosses an operation with the types and configurations that this build asks for.
#pragma once

#include "ck_tile/ops/map/map_kernel.hpp"
#include "ck_tile/ops/rows/row_kernel.hpp"
#include "instances/selection.hpp"
#include "sweep/kernel.hpp"

namespace ck::sweep {

using ck_tile::DataType;
using ck_tile::kernel_image;
using ck_tile::RowConfig;
using ck_tile::RowWalk;
using ck_tile::Strided;

template <class Config>
struct Entry {
  Config config;
  Tier tier = Tier::full;
  bool unaligned = false;
};

template <DataType Type, bool IsUnaligned>
using Access = ck_tile::conditional_t<IsUnaligned, ck_tile::Unaligned<ck_tile::scalar_t<Type>>,
                                      ck_tile::Packed<ck_tile::scalar_t<Type>>>;

#if defined(CK_PLATFORM_NVIDIA)
inline constexpr int kDeepPieces = 8;
#else
inline constexpr int kDeepPieces = 4;  // AMD's compiler would keep more in scratch.
#endif

// In the rows engine. A row of 16-bit values is resident up to 8 * threads * pieces.
inline constexpr Entry<RowConfig> kResident8K{{RowWalk::resident, 256, 4, 4}, Tier::core};
inline constexpr Entry<RowConfig> kResident16K{{RowWalk::resident, 512, 4, 2}};
inline constexpr Entry<RowConfig> kResident32K{
    {RowWalk::resident, 4096 / kDeepPieces, kDeepPieces, 2}};
inline constexpr Entry<RowConfig> kAlong{{RowWalk::along, 256, 4}, Tier::core};
inline constexpr Entry<RowConfig> kAcross{{RowWalk::across, 256, 4}, Tier::core};
inline constexpr Entry<RowConfig> kDeepAlong{{RowWalk::along, 256, kDeepPieces}, Tier::core};
inline constexpr Entry<RowConfig> kDeepAcross{{RowWalk::across, 256, kDeepPieces}, Tier::core};
// An unaligned piece takes a register for each element.
inline constexpr Entry<RowConfig> kUnalignedResident{
    {RowWalk::resident, 256, 4, 2}, Tier::core, true};
inline constexpr Entry<RowConfig> kUnalignedAlong{{RowWalk::along, 256, 2}, Tier::core, true};
inline constexpr Entry<RowConfig> kUnalignedAcross{{RowWalk::across, 256, 2}, Tier::core, true};

/// The core set has the typed kernels for one type.
template <DataType Type>
constexpr bool is_wanted(Tier tier) {
  constexpr DataType kFirst = is_built(DataType::f16)
                                  ? DataType::f16
                                  : (is_built(DataType::bf16) ? DataType::bf16 : DataType::f32);
  return is_built(Type) && kTier >= (Type == kFirst ? tier : Tier::full);
}

/// Calls `add.template operator()<Type>()` for each type that has typed kernels.
template <class Add>
void for_each_type(Add add) {
  add.template operator()<DataType::f16>();
  add.template operator()<DataType::bf16>();
  add.template operator()<DataType::f32>();
}

template <class Op>
void add_strided_rows(Kernels& kernels, const char* operation) {
  constexpr RowConfig kConfig{RowWalk::along, 256, 1};
  if constexpr (kBuildsRows) {
    kernels.push_back({operation, Engine::rows,
                       kernel_image<ck_tile::RowKernel<Op, Strided<double>, kConfig>>(), true});
  }
  if constexpr (kBuildsRows && kTier >= Tier::core) {
    kernels.push_back(
        {operation, Engine::rows, kernel_image<ck_tile::RowKernel<Op, Strided<float>, kConfig>>()});
  }
}

template <class Op, DataType Type, Entry<RowConfig> Row>
void add_typed_row(Kernels& kernels, const char* operation, std::optional<DataType> quantized) {
  if constexpr (kBuildsRows && is_wanted<Type>(Row.tier)) {
    using Kernel = ck_tile::RowKernel<Op, Access<Type, Row.unaligned>, Row.config>;
    kernels.push_back({operation, Engine::rows, kernel_image<Kernel>(), false, Type, quantized,
                       Row.config.walk, Row.config.pieces, Row.unaligned});
  }
}

template <class Op, Entry<RowConfig>... Rows>
void add_typed_rows(Kernels& kernels, const char* operation,
                    std::optional<DataType> quantized = {}) {
  for_each_type([&]<DataType Type>() {
    (add_typed_row<Op, Type, Rows>(kernels, operation, quantized), ...);
  });
}

/// For an operation that is a template on its quantised type.
template <template <class> class Op, Entry<RowConfig>... Rows>
void add_quantizing_rows(Kernels& kernels, const char* operation) {
  if constexpr (is_built(DataType::i8)) {
    add_typed_rows<Op<ck_tile::int8_t>, Rows...>(kernels, operation, DataType::i8);
  }
  if constexpr (is_built(kF8) && kTier == Tier::full) {
    add_typed_rows<Op<ck_tile::scalar_t<kF8>>, Rows...>(kernels, operation, kF8);
  }
}

template <class Op>
void add_general_map(Kernels& kernels, const char* operation) {
  if constexpr (kBuildsMap) {
    kernels.push_back(
        {operation, Engine::map, kernel_image<ck_tile::MapKernel<Op, Strided<double>, 1>>(), true});
  }
}

template <class Op, int Pieces, bool IsUnaligned>
void add_typed_maps(Kernels& kernels, const char* operation) {
  for_each_type([&]<DataType Type>() {
    // An operation that narrows has a code path that only f32 reaches.
    constexpr bool kNarrows = Type == DataType::f32 && requires { Op::kNarrows; };
    if constexpr (kBuildsMap && (kNarrows ? is_built(Type) && kTier >= Tier::core
                                          : is_wanted<Type>(Tier::core))) {
      using Kernel = ck_tile::MapKernel<Op, Access<Type, IsUnaligned>, Pieces>;
      kernels.push_back({.operation = operation,
                         .engine = Engine::map,
                         .image = kernel_image<Kernel>(),
                         .type = Type,
                         .pieces = Pieces,
                         .unaligned = IsUnaligned});
    }
  });
}

/// The general kernel, the strided one, packed ones whose threads take so many pieces, and
/// unaligned ones.
template <class Op, int Pieces>
void add_maps(Kernels& kernels, const char* operation) {
  add_general_map<Op>(kernels, operation);
  if constexpr (kBuildsMap && kTier >= Tier::core) {
    kernels.push_back(
        {operation, Engine::map, kernel_image<ck_tile::MapKernel<Op, Strided<float>, 1>>()});
  }
  add_typed_maps<Op, Pieces, false>(kernels, operation);
  add_typed_maps<Op, 1, true>(kernels, operation);
}

}  // namespace ck::sweep
