#include "sweep/catalogue.hpp"

#include <fmt/core.h>

#include <array>
#include <memory>
#include <stdexcept>

#include "attention/kernels.hpp"
#include "attention/plan.hpp"
#include "conv/kernels.hpp"
#include "conv/plan.hpp"
#include "quant/kernels.hpp"
#include "quant/plan.hpp"
#include "select/automatic.hpp"

namespace ck {
namespace sweep {
namespace {

constexpr std::size_t kAlignment = ck_tile::kChunkBytes;

std::string name_of(const Kernel& kernel) {
  if (kernel.engine == Engine::attention) return attention::name_of(kernel);
  if (kernel.engine >= Engine::implicit_gemm) return conv::name_of(kernel);
  if (kernel.engine >= Engine::scaled_gemm && kernel.type) return quant::name_of(kernel);
  if (kernel.general) return fmt::format("{}_general", kernel.operation);
  if (kernel.engine == Engine::topk_in_registers) {
    return fmt::format("{}_resident_32x{}", kernel.operation, kernel.pieces);
  }
  if (!kernel.type) return fmt::format("{}_strided", kernel.operation);
  std::string name = fmt::format("{}_{}", kernel.operation, ck::name_of(*kernel.type));
  if (kernel.quantized) name += fmt::format("_to_{}", ck::name_of(*kernel.quantized));
  const int threads = kernel.image.threads;
  if (kernel.engine == Engine::transpose) {
    const int size = kernel.piece_size();
    return fmt::format("{}_transpose_{}x{}", name, threads / kernel.pieces * size,
                       kernel.pieces * size);
  }
  if (kernel.unaligned) name += "_unaligned";
  constexpr std::array kWalks{"_resident", "_along", "_across"};
  if (kernel.engine == Engine::rows) name += kWalks.at(static_cast<int>(kernel.walk));
  return fmt::format("{}_{}x{}", name, threads, kernel.pieces);
}

}  // namespace

SweepInstance::SweepInstance(const Kernel& kernel)
    : Instance(name_of(kernel), kernel.operation,
               kernel.is_for_hopper() ? "sm_90a" : build_info().targets,
               {.general = kernel.general}),
      kernel_(kernel) {}

bool SweepInstance::is_listed_for(const ListKey& key) const {
  return key.operation == kernel_.operation &&
         (!kernel_.type || (kernel_.type == key.type && kernel_.quantized == key.quantized));
}

Plan SweepInstance::plan(const Problem& problem, bool has_workspace) const {
  // A build for sm_80 too has such kernels, but empty.
  if (kernel_.is_for_hopper() && current_device().target != target()) return {"it needs Hopper"};
  if (kernel_.engine >= Engine::implicit_gemm) return conv::plan(problem, kernel_, has_workspace);
  switch (kernel_.engine) {
    case Engine::rows:
      return plan_rows(problem, kernel_, has_workspace);
    case Engine::map:
      return plan_map(problem, kernel_);
    case Engine::transpose:
      return plan_transpose(problem, kernel_);
    case Engine::moe_sorting:
      return plan_moe_sorting(std::get<MoeSortingProblem>(problem), kernel_, has_workspace);
    case Engine::attention:
      return attention::plan_attention(problem, kernel_, has_workspace);
    case Engine::append_kv:
      return attention::plan_append(std::get<AppendKvProblem>(problem), kernel_);
    case Engine::scaled_gemm:
      return quant::plan(std::get<ScaledGemmProblem>(problem), kernel_, has_workspace);
    case Engine::pack_weights:
      return quant::plan(std::get<PackWeightsProblem>(problem), kernel_);
    case Engine::sparse_gemm:
      return quant::plan(std::get<SparseGemmProblem>(problem), kernel_, has_workspace);
    case Engine::compress_sparse:
      return quant::plan(std::get<CompressProblem>(problem), kernel_);
    case Engine::fused_moe:
      return quant::plan(std::get<MoeProblem>(problem), kernel_, has_workspace);
    default:
      return plan_topk(std::get<TopkProblem>(problem), kernel_, has_workspace);
  }
}

std::string SweepInstance::why_declined(const Problem& problem) const {
  const ListKey key = list_key_of(problem);
  if (key.operation != operation()) return fmt::format("it computes {}", operation());
  if (kernel_.type && kernel_.quantized != key.quantized) {
    return kernel_.quantized ? fmt::format("it quantises to {}", ck::name_of(*kernel_.quantized))
                             : "it does not quantise";
  }
  return plan(problem, true).refusal;
}

std::size_t SweepInstance::scratch_bytes(const Problem& problem) const {
  const std::size_t bytes = plan(problem, true).workspace_bytes;
  return bytes == 0 ? 0 : bytes + kAlignment;
}

void SweepInstance::enqueue(const Problem& problem, hipStream_t stream, void* workspace) const {
  Plan chosen = plan(problem, true);
  const std::size_t bytes = workspace == nullptr ? 0 : chosen.workspace_bytes;
  if (!chosen.aligned) {
    chosen = fastest_plan(problem, bytes, [](const Kernel& other) { return !other.is_packed(); });
  } else if (chosen.workspace_bytes > bytes) {
    chosen = plan(problem, false);
  }
  if (!chosen.refusal.empty())
    throw std::runtime_error(fmt::format("{} cannot run: {}", name(), chosen.refusal));
  std::size_t room = bytes + kAlignment;
  // A plan that was made to do without the workspace must not see it: it may be too small.
  chosen.enqueue(stream, chosen.workspace_bytes == 0
                             ? nullptr
                             : static_cast<char*>(std::align(kAlignment, bytes, workspace, room)));
}

Problem without_pointers(Problem problem) {
  with_fields(problem, [](auto& alternative) {
    for_each_tensor(alternative, [](std::string_view /*name*/, auto& tensor) { tensor.data = {}; });
  });
  return problem;
}

Plan fastest_plan(const Problem& problem, std::size_t workspace_bytes,
                  const std::function<bool(const Kernel&)>& is_eligible) {
  Plan best{"the library was built without its types"};
  for (const SweepInstance* instance : listed_for(list_key_of(problem))) {
    if (!is_eligible(instance->kernel())) continue;
    Plan plan = instance->plan(problem, true);
    if (plan.workspace_bytes > workspace_bytes) plan = instance->plan(problem, false);
    if (plan.refusal.empty() && plan.aligned &&
        (!best.refusal.empty() || plan.microseconds < best.microseconds))
      best = std::move(plan);
  }
  return best;
}

const std::vector<const SweepInstance*>& catalogue() {
  static const auto& instances = *[] {
    Kernels kernels;
    for (const auto add : {add_norm_kernels,
                           add_quantizing_norm_kernels,
                           add_norm_backward_kernels,
                           add_softmax_kernels,
                           add_reduce_kernels,
                           add_quantize_kernels,
                           add_routing_kernels,
                           add_elementwise_kernels,
                           add_window_kernels,
                           attention::add_f16_kernels,
                           attention::add_bf16_kernels,
                           attention::add_sage_kernels,
                           attention::add_other_kernels,
                           quant::add_8_bit_kernels,
                           quant::add_weight_only_kernels,
                           quant::add_sparse_kernels,
                           quant::add_moe_kernels,
                           conv::add_untyped_kernels,
                           conv::add_hopper_kernels,
                           conv::add_forward_kernels,
                           conv::add_backward_kernels,
                           conv::add_gathering_kernels,
                           conv::add_contraction_kernels}) {
      add(kernels);
    }
    auto* made = new std::vector<const SweepInstance*>;
    for (const Kernel& kernel : kernels) made->push_back(new SweepInstance(kernel));
    return made;
  }();
  return instances;
}

}  // namespace sweep

std::vector<const Instance*> instances_for(std::string_view operation, DataType type,
                                           std::optional<DataType> quantized) {
  std::vector<const Instance*> list;
  for (const sweep::SweepInstance* instance : sweep::listed_for({operation, type, quantized})) {
    if (list.empty()) list.push_back(automatic_instance(*instance));
    list.push_back(instance);
  }
  return list;
}

}  // namespace ck
