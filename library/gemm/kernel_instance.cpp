#include "gemm/kernel_instance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device.hpp"
#include "gemm/catalogue.hpp"
#include "gemm/names.hpp"

namespace ck::gemm {
namespace {

std::string why_layout_declined(const Operand& operand, Access access) {
  if (access == Access::preshuffled) return "it needs B preshuffled";
  if (operand.view.preshuffled) return "it does not read preshuffled weights";
  const bool row_major = (access == Access::k_major) == (operand.name[0] == 'A');
  return fmt::format("it needs {} {}-major", operand.name, row_major ? "row" : "column");
}

}  // namespace

KernelInstance::KernelInstance(const GemmSpec& spec, ck_tile::KernelImage image)
    : Instance(instance_name(spec), spec.grouped ? "grouped_gemm" : "gemm",
               ck_tile::is_hopper(spec.config) ? "sm_90a" : build_info().targets,
               {.tile_m = spec.config.tile.m,
                .tile_n = spec.config.tile.n,
                .tile_k = spec.config.tile.k,
                .general = spec.a == Access::any,
                .deterministic = spec.config.reduction != ck_tile::Reduction::atomic}),
      spec_(spec),
      computed_(ck_tile::as_computed(spec)),
      image_(image) {}

bool KernelInstance::serves(GemmTypes types) const {
  if (types == spec_.types) return true;
  return is_hopper() && !spec_.grouped && types.c == spec_.types.c &&
         types.compute == spec_.types.compute && general_instance(types, false) != nullptr;
}

bool KernelInstance::transposes_copies() const {
  return is_hopper() && !spec_.grouped && size_of(spec_.types.a) != 2;
}

bool KernelInstance::takes_layout(const Operand& operand, Access access) const {
  return operand.has_layout(access) || (transposes_copies() && !operand.view.preshuffled);
}

bool KernelInstance::takes_layouts(const Matrices& matrices) const {
  return takes_layout(matrices.a, computed_.a) && takes_layout(matrices.b, computed_.b);
}

int KernelInstance::resident() const {
  return resident_clusters(image_, spec_.config.cluster.size());
}

void KernelInstance::launch_items(const void* args, std::int64_t items, hipStream_t stream) const {
  // HIP counts a grid's threads in 32 bits. Blocks go round again for the items beyond.
  constexpr int kMostBlocks = 1 << 20;
  const auto clusters = std::min<std::int64_t>(items, is_hopper() ? resident() : kMostBlocks);
  launch_kernel(image_, args, stream, static_cast<int>(clusters), spec_.config.cluster.size());
}

std::string KernelInstance::why_types_declined(GemmTypes types) const {
  if (!serves(types)) {
    return fmt::format("it computes {}, not {}", types_name(spec_.types), types_name(types));
  }
  if (image_.dynamic_shared_bytes > current_device().dynamic_shared_limit) {
    return fmt::format("it needs {} bytes of shared memory, and this device has {}",
                       image_.dynamic_shared_bytes, current_device().dynamic_shared_limit);
  }
  return {};
}

std::string KernelInstance::why_matrices_declined(const Matrices& matrices) const {
  for (const auto& [operand, access] :
       {std::pair{&matrices.a, computed_.a}, std::pair{&matrices.b, computed_.b}}) {
    if (!takes_layout(*operand, access)) return why_layout_declined(*operand, access);
  }
  return why_too_large(matrices, computed_);
}

}  // namespace ck::gemm
