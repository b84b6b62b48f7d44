#include "ops/sweep/listing.hpp"

#include <fmt/core.h>

#include <array>

namespace ck::sweep {
namespace {

std::string name_of(const Kernel& kernel) {
  if (kernel.general) return fmt::format("{}_general", kernel.operation);
  if (kernel.engine == Engine::topk_in_registers) {
    return fmt::format("{}_resident_32x{}", kernel.operation, kernel.pieces);
  }
  if (!kernel.type) return fmt::format("{}_strided", kernel.operation);
  std::string name = fmt::format("{}_{}", kernel.operation, ck::name_of(*kernel.type));
  if (kernel.quantized) name += fmt::format("_to_{}", ck::name_of(*kernel.quantized));
  if (kernel.engine == Engine::gather) return name + "_gather";
  if (kernel.engine == Engine::scatter) return name + "_scatter";
  if (kernel.engine == Engine::flat_gather) return name + "_flat_gather";
  if (kernel.engine == Engine::straddling_map) return name + "_straddling";
  const int threads = kernel.image.threads;
  if (kernel.engine == Engine::transpose) {
    if (kernel.unaligned) return name + "_transpose_unaligned";
    const int size = kernel.piece_size();
    return fmt::format("{}_transpose_{}x{}", name, threads / kernel.pieces * size,
                       kernel.pieces * size);
  }
  if (kernel.unaligned) name += "_unaligned";
  if (kernel.engine == Engine::fused_norm_backward) name += "_fused";
  if (kernel.peels) name += "_peeled";
  constexpr std::array kWalks{"_resident", "_along", "_across"};
  if (kernel.engine == Engine::rows) name += kWalks.at(static_cast<int>(kernel.walk));
  if (kernel.walk == ck_tile::RowWalk::resident && kernel.rank == 2) name += "_2d";
  return fmt::format("{}_{}x{}", name, threads, kernel.pieces);
}

}  // namespace

Listing listing_of(const Kernel& kernel) {
  return {name_of(kernel), kernel.operation, kernel.general, kernel.type, kernel.quantized};
}

}  // namespace ck::sweep
