#include "ops/gemm/kernel_instance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "ops/gemm/catalogue.hpp"
#include "ops/gemm/common_epilogue.hpp"
#include "ops/gemm/fusion.hpp"
#include "ops/gemm/names.hpp"
#include "ops/gemm/run_time.hpp"
#include "platform/device.hpp"

namespace ck::gemm {
namespace {

std::string why_layout_declined(const Operand& operand, Access access) {
  if (access == Access::preshuffled) return "it needs B preshuffled";
  if (operand.view.preshuffled) return "it does not read preshuffled weights";
  const bool row_major = (access == Access::k_major) == (operand.name[0] == 'A');
  return fmt::format("it needs {} {}-major", operand.name, row_major ? "row" : "column");
}

InstanceTraits traits_of(const Blueprint& blueprint) {
  const ck_tile::GemmConfig& config = blueprint.spec.config;
  return {.tile_m = config.tile.m,
          .tile_n = config.tile.n,
          .tile_k = config.tile.k,
          .general = blueprint.general,
          .deterministic = config.reduction != ck_tile::Reduction::atomic};
}

}  // namespace

KernelInstance::KernelInstance(const Blueprint& blueprint, LoadImages load, std::string target)
    : Planner(instance_name(blueprint), operation_name(blueprint.form()), std::move(target),
              traits_of(blueprint)),
      blueprint_(blueprint),
      computed_(ck_tile::as_computed(blueprint.spec)),
      load_(std::move(load)) {}

const Images& KernelInstance::images() const {
  std::call_once(loaded_, [&] { images_ = load_(); });
  return images_;
}

bool KernelInstance::serves(GemmTypes types) const {
  if (types == spec().types) return true;
  // Its copies of the operands widen their elements, and never round them.
  const bool copies_exactly =
      std::max(size_of(types.a), size_of(types.b)) <= size_of(types.compute);
  return is_hopper() && !spec().grouped && copies_exactly && types.c == spec().types.c &&
         types.compute == spec().types.compute && general_instance(types, form()) != nullptr;
}

bool KernelInstance::transposes_copies() const {
  return is_hopper() && !spec().grouped && size_of(spec().types.a) != 2;
}

bool KernelInstance::takes_preshuffled(Access own) const {
  // Hopper's kernels read a copy, which pays once A has many rows.
  if (is_hopper()) return own == Access::k_major && !spec().grouped;
  return (own == Access::preshuffled || own == Access::any) && !is_direct(spec().config);
}

bool KernelInstance::takes_layout(const Operand& operand, Access access) const {
  if (operand.view.preshuffled) return takes_preshuffled(access);
  return operand.has_layout(access) || transposes_copies();
}

bool KernelInstance::takes_layouts(Access a, Access b) const {
  const auto takes = [&](Access own, Access given) {
    if (given == Access::preshuffled) return takes_preshuffled(own);
    return own == given || own == Access::any || transposes_copies();
  };
  return takes(spec().a, a) && takes(spec().b, b);
}

bool KernelInstance::takes_layouts(const Matrices& matrices) const {
  return takes_layout(matrices.a, computed_.a) && takes_layout(matrices.b, computed_.b);
}

int KernelInstance::resident() const {
  return resident_clusters(images().gemm, spec().config.cluster.size());
}

int KernelInstance::clusters_for(std::int64_t items) const {
  // HIP counts a grid's threads in 32 bits. Blocks go round again for the items beyond.
  constexpr int kMostBlocks = 1 << 20;
  return static_cast<int>(std::min<std::int64_t>(items, is_hopper() ? resident() : kMostBlocks));
}

std::string KernelInstance::why_fusion_declined(const Problem& problem) const {
  const Form wanted = form_of(problem);
  if (wanted.gated != spec().gated)
    return wanted.gated ? "it has no gate" : "it is for a gated GEMM";
  if (!takes(wanted))
    return wanted.fused ? "it has no epilogue" : "it is for a GEMM with an epilogue";
  if (!wanted.fused) return {};
  const Fusion fusion = fusion_of(problem);
  if (fusion.has_second_operand && !spec().combines) return "it reads one A and one B";
  if (epilogue() == Epilogue::common)
    return has_common_epilogue(problem, spec()) ? "" : kUncommonSteps;
  if (epilogue() == Epilogue::compiled && blueprint_.recipe != fusion.recipe)
    return "it was compiled for other steps, or Ds of other types";
  try {
    jit_variant_for(problem);
    return {};
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

const Planner* KernelInstance::jit_variant_for(const Problem& problem) const {
  if (epilogue() < Epilogue::interpreted) return nullptr;
  const Blueprint variant = jit_blueprint(spec(), problem);
  const bool is_needed = epilogue() == Epilogue::interpreted
                             ? variant.recipe.has_text()
                             : variant.accesses != blueprint_.accesses;
  return is_needed ? &compiled_instance(variant, current_device().target) : nullptr;
}

std::string KernelInstance::why_types_declined(GemmTypes types) const {
  if (!serves(types)) {
    return fmt::format("it computes {}, not {}", types_name(spec().types), types_name(types));
  }
  if (images().gemm.dynamic_shared_bytes > current_device().dynamic_shared_limit) {
    return fmt::format("it needs {} bytes of shared memory, and this device has {}",
                       images().gemm.dynamic_shared_bytes, current_device().dynamic_shared_limit);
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
