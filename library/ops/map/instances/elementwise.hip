#include "ck_tile/ops/map/elementwise.hpp"
#include "ck_tile/ops/map/flat_gather.hpp"
#include "ck_tile/ops/map/half_packed.hpp"
#include "ck_tile/ops/map/scatter.hpp"
#include "ck_tile/ops/map/straddling.hpp"
#include "ck_tile/ops/map/transpose.hpp"
#include "ck_tile/ops/map/unaligned_transpose.hpp"
#include "ops/map/instances/table.hpp"

namespace ck::map {
namespace {

/// Calls `add.template operator()<Type>()` for each type whose permutations this build wants.
template <Tier Least, class Add>
void for_each_permuted(Add add) {
  for_each_type([&]<DataType Type>() {
    if constexpr (kBuildsMap && is_wanted<Type>(Least)) add.template operator()<Type>();
  });
  if constexpr (kBuildsMap && is_built(DataType::i8) && kTier >= Least)
    add.template operator()<DataType::i8>();
}

template <int Across, Tier Least>
void add_transposes(Kernels& kernels) {
  for_each_permuted<Least>([&]<DataType Type>() {
    using Kernel = ck_tile::Transpose<ck_tile::scalar_t<Type>>;
    auto image = kernel_image<Kernel>();
    image.threads = Across * Kernel::kDown;
    kernels.push_back({.operation = "elementwise",
                       .engine = Engine::transpose,
                       .image = image,
                       .type = Type,
                       .pieces = Across});
  });
}

void add_unaligned_copies(Kernels& kernels) {
  for_each_permuted<Tier::core>([&]<DataType Type>() {
    using T = ck_tile::scalar_t<Type>;
    const auto add = [&](Engine engine, ck_tile::KernelImage image) {
      kernels.push_back({.operation = "elementwise",
                         .engine = engine,
                         .image = image,
                         .type = Type,
                         .unaligned = true});
    };
    add(Engine::transpose, kernel_image<ck_tile::UnalignedTranspose<T>>());
    add(Engine::flat_gather, kernel_image<ck_tile::FlatGather<T>>());
    if constexpr (sizeof(T) > 1) {
      add(Engine::gather, kernel_image<ck_tile::HalfPackedCopy<T, true>>());
      add(Engine::scatter, kernel_image<ck_tile::HalfPackedCopy<T, false>>());
    }
  });
}

void add_straddling_maps(Kernels& kernels) {
  for_each_type([&]<DataType Type>() {
    if constexpr (kBuildsMap && is_wanted<Type>(Tier::core)) {
      constexpr int kPieces = 2;
      using Reach = ck_tile::Straddling<ck_tile::scalar_t<Type>>;
      kernels.push_back(
          {.operation = "elementwise",
           .engine = Engine::straddling_map,
           .image = kernel_image<ck_tile::MapKernel<ck_tile::Elementwise, Reach, kPieces>>(),
           .type = Type,
           .pieces = kPieces});
    }
  });
}

}  // namespace

void add_elementwise_kernels(Kernels& kernels) {
  add_maps<ck_tile::Elementwise, 2>(kernels, "elementwise");
  add_straddling_maps(kernels);
  add_transposes<16, Tier::core>(kernels);
  add_transposes<8, Tier::full>(kernels);
  add_unaligned_copies(kernels);
  add_maps<ck_tile::Rope, 1>(kernels, "rope");
  add_maps<ck_tile::Dropout, 2>(kernels, "dropout");
  add_maps<ck_tile::Mask, 2>(kernels, "mask");
  add_general_map<ck_tile::ScatterAdd>(kernels, "scatter_add");
}

}  // namespace ck::map
