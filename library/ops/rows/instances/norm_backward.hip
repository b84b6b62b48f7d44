#include "ck_tile/ops/rows/fused_norm_backward.hpp"
#include "ops/rows/instances/table.hpp"

namespace ck::rows {
namespace {

/// A thread has 16 columns.
template <DataType Type, int Threads, Tier From>
void add_fused(Kernels& kernels) {
  if constexpr (kBuildsRows && is_wanted<Type>(From)) {
    using Fused = ck_tile::FusedNormBackward<ck_tile::scalar_t<Type>, Threads, size_of(Type)>;
    kernels.push_back({.operation = "norm_backward",
                       .engine = Engine::fused_norm_backward,
                       .image = kernel_image<Fused>(),
                       .type = Type,
                       .pieces = size_of(Type)});
  }
}

}  // namespace

void add_norm_backward_kernels(Kernels& kernels) {
  add_strided_rows<ck_tile::NormBackward>(kernels, "norm_backward");
  add_typed_rows<ck_tile::NormBackward, kResidentOfTwo, kAlong, kAcrossOfTwo, kUnalignedAlong,
                 kUnalignedAcross>(kernels, "norm_backward");
  for_each_type([&]<DataType Type>() {
    add_fused<Type, 256, Tier::core>(kernels);
    add_fused<Type, 512, Tier::full>(kernels);
  });
}

}  // namespace ck::rows
