// Crosses an operation on rows with the types and configurations that this build asks for.
#pragma once

#include "ck_tile/ops/rows/row_kernel.hpp"
#include "ops/rows/kernels.hpp"
#include "ops/sweep/table.hpp"
#include "platform/f8_encodings.hpp"

namespace ck::rows {

using ck_tile::RowConfig;
using ck_tile::RowWalk;

template <class Config>
struct Entry {
  Config config;
  Tier tier = Tier::full;
  bool unaligned = false;
  bool peels = false;
};

#if defined(CK_PLATFORM_NVIDIA)
inline constexpr int kDeepPieces = 8;
inline constexpr int kLongRowPieces = 16;
#else
inline constexpr int kDeepPieces = 4;  // AMD's compiler would keep more in scratch.
inline constexpr int kLongRowPieces = 4;
#endif

// A row of 16-bit values is resident up to 8 * threads * pieces.
inline constexpr Entry<RowConfig> kResident8K{{RowWalk::resident, 256, 4, 4}, Tier::core};
inline constexpr Entry<RowConfig> kResident16K{{RowWalk::resident, 512, 4, 2}};
inline constexpr Entry<RowConfig> kResident32K{
    {RowWalk::resident, 4096 / kDeepPieces, kDeepPieces, 2}};
inline constexpr Entry<RowConfig> kAlong{{RowWalk::along, 256, 4}, Tier::core};
inline constexpr Entry<RowConfig> kAcross{{RowWalk::across, 256, 4}, Tier::core};
inline constexpr Entry<RowConfig> kDeepAlong{{RowWalk::along, 256, kDeepPieces}, Tier::core};
inline constexpr Entry<RowConfig> kDeepAcross{{RowWalk::across, 256, kDeepPieces}, Tier::core};
// Two inputs fill the registers sooner.
inline constexpr Entry<RowConfig> kResidentOfTwo{{RowWalk::resident, 256, 4}, Tier::core};
inline constexpr Entry<RowConfig> kAlongOfTwo{{RowWalk::along, 256, 2}, Tier::core};
inline constexpr Entry<RowConfig> kAcrossOfTwo{{RowWalk::across, 256, 2}, Tier::core};
// An unaligned piece takes a register for each element.
inline constexpr Entry<RowConfig> kUnalignedResident{
    {RowWalk::resident, 256, 4, 2}, Tier::core, true};
inline constexpr Entry<RowConfig> kUnalignedAlong{{RowWalk::along, 256, 2}, Tier::core, true};
inline constexpr Entry<RowConfig> kUnalignedAcross{{RowWalk::across, 256, 2}, Tier::core, true};
// On Hopper these span a cluster. The first two are for group norm and batch norm.
inline constexpr Entry<RowConfig> kResident2d8K{{RowWalk::resident, 256, 4, 4, 2, true},
                                                Tier::core};
inline constexpr Entry<RowConfig> kResident2d32K{
    {RowWalk::resident, 4096 / kLongRowPieces, kLongRowPieces, 2, 2, true}};
inline constexpr Entry<RowConfig> kPeeled8K{
    .config = {RowWalk::resident, 256, 4, 4, 1, true}, .tier = Tier::core, .peels = true};
inline constexpr Entry<RowConfig> kPeeled32K{
    .config = {RowWalk::resident, 4096 / kLongRowPieces, kLongRowPieces, 2, 1, true},
    .peels = true};
inline constexpr Entry<RowConfig> kPeeledAlong{
    .config = {RowWalk::along, 256, 4, 0, 1}, .tier = Tier::core, .peels = true};

inline constexpr RowConfig kStrided{RowWalk::along, 256, 1};

template <class Op>
void add_general_rows(Kernels& kernels, const char* operation) {
  if constexpr (kBuildsRows) {
    kernels.push_back({operation, Engine::rows,
                       kernel_image<ck_tile::RowKernel<Op, Strided<double>, kStrided>>(), true});
  }
}

template <class Op>
void add_strided_rows(Kernels& kernels, const char* operation) {
  add_general_rows<Op>(kernels, operation);
  if constexpr (kBuildsRows && kTier >= Tier::core) {
    kernels.push_back({operation, Engine::rows,
                       kernel_image<ck_tile::RowKernel<Op, Strided<float>, kStrided>>()});
  }
}

template <class Op, DataType Type, Entry<RowConfig> Row>
void add_typed_row(Kernels& kernels, const char* operation, std::optional<DataType> quantized) {
  if constexpr (kBuildsRows && is_wanted<Type>(Row.tier)) {
    using Reach = ck_tile::conditional_t<Row.peels, ck_tile::Peeled<ck_tile::scalar_t<Type>>,
                                         Access<Type, Row.unaligned>>;
    using Kernel = ck_tile::RowKernel<Op, Reach, Row.config>;
    kernels.push_back({operation, Engine::rows, kernel_image<Kernel>(), false, Type, quantized,
                       Row.config.walk, Row.config.pieces, Row.unaligned, Row.peels,
                       Row.config.rank, Row.config.clusters});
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
    for_each_f8([&]<DataType F8>() {
      add_typed_rows<Op<ck_tile::scalar_t<F8>>, Rows...>(kernels, operation, F8);
    });
  }
}

}  // namespace ck::rows
