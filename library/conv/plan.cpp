#include "conv/plan.hpp"

#include <fmt/core.h>

#include <cmath>

#include "conv/kernels.hpp"
#include "gemm/names.hpp"
#include "select/choice.hpp"

namespace ck::conv {
namespace {

using sweep::Engine;
using sweep::Kernel;

bool is_exact_in_f32(DataType type) { return type != DataType::f64 && type != DataType::i32; }

std::string why_types_declined(const Lowered& lowered, const Kernel& kernel) {
  if (kernel.general) return {};
  const ck_tile::GemmTypes& types = kernel.product.gemm.types;
  const ProductOptions& options = lowered.options;
  const DataType a = lowered.operands[kA]->type;
  const DataType b = lowered.operands[kB]->type;
  if (accumulator_of(types.compute) == DataType::f32 &&
      (!is_exact_in_f32(a) || !is_exact_in_f32(b) || !is_exact_in_f32(lowered.output.type) ||
       (a == DataType::i8 && b == a))) {
    return "it sums in f32";
  }
  if (!kernel.type) return {};
  if (options.a_addend || options.b_addend) return "it takes no addend";
  if (a == types.a && b == types.b && options.a_compute.value_or(a) == types.compute &&
      options.b_compute.value_or(b) == types.compute) {
    return {};
  }
  return fmt::format("it multiplies {} in {}", ck::name_of(types.a), ck::name_of(types.compute));
}

bool needs_workspace(const Kernel& kernel) {
  return repacks(kernel) || kernel.product.gemm.config.swap;
}

}  // namespace

std::string name_of(const Kernel& kernel) {
  if (kernel.engine == Engine::conv_as_gemm) return fmt::format("{}_as_gemm", kernel.operation);
  if (!kernel.type)
    return fmt::format("{}_{}", kernel.operation, kernel.general ? "general" : "strided");
  ck_tile::GemmSpec spec = kernel.product.gemm;
  if (kernel.engine == Engine::direct_conv)
    return fmt::format("{}_{}_direct", kernel.operation, gemm::types_name(spec.types));
  // Only the parts of a gradient have another type.
  if (spec.config.swap) spec.types.c = spec.types.a;
  std::string name = gemm::instance_name({spec});
  name.replace(0, name.find('_'), kernel.operation);
  if (kernel.engine == Engine::hopper_fused_conv) name += "_fused";
  return repacks(kernel) ? name + "_repacked" : name;
}

sweep::Plan plan(const Problem& problem, const Kernel& kernel, bool has_workspace) {
  Lowered lowered = lower_any(problem);
  if (kernel.engine == Engine::conv_as_gemm) return plan_as_gemm(lowered, has_workspace);
  if (std::string why = why_types_declined(lowered, kernel); !why.empty()) return {std::move(why)};
  sweep::Plan plan = repacks(kernel) ? plan_repacked(problem, kernel)
                                     : plan_in_place(std::move(lowered), kernel, has_workspace);
  if (has_workspace || !plan.refusal.empty() || !needs_workspace(kernel)) return plan;
  // It hands the run to the selected instance, which at this price is another.
  return {.microseconds = HUGE_VAL, .enqueue = [problem](hipStream_t stream, char* /*workspace*/) {
            launch_choice(problem, nullptr, stream, nullptr, 0);
          }};
}

sweep::Plan plan_in_place(Lowered lowered, const Kernel& kernel, bool has_workspace) {
  return kernel.is_for_hopper() ? plan_on_hopper(lowered, kernel)
                                : plan_portable(std::move(lowered), kernel, has_workspace);
}

}  // namespace ck::conv
