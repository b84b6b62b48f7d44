#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "ops/families.hpp"
#include "ops/gemm/catalogue.hpp"
#include "ops/gemm/cost.hpp"
#include "ops/gemm/description.hpp"
#include "ops/gemm/fusion.hpp"
#include "ops/gemm/invariance.hpp"
#include "ops/gemm/names.hpp"
#include "ops/gemm/ragged.hpp"
#include "ops/gemm/run_time.hpp"
#include "ops/gemm/shapes.hpp"

namespace ck::gemm {
namespace {

bool owns(const Problem& problem) {
  return std::holds_alternative<GemmProblem>(problem) ||
         std::holds_alternative<GroupedGemmProblem>(problem) ||
         std::holds_alternative<IndirectGemmProblem>(problem) ||
         std::holds_alternative<RaggedGemmProblem>(problem);
}

/// An empty list of groups has none.
std::optional<GemmTypes> types_in(const Problem& problem) {
  if (const auto* gemm = std::get_if<GemmProblem>(&problem)) return types_of(*gemm);
  if (const auto* indirect = std::get_if<IndirectGemmProblem>(&problem)) {
    return types_of(indirect->kind);
  }
  if (const auto* ragged = std::get_if<RaggedGemmProblem>(&problem))
    return types_of(kind_of(*ragged));
  const std::vector<GemmProblem>& groups = std::get<GroupedGemmProblem>(problem).groups;
  return groups.empty() ? std::nullopt : std::optional(types_of(groups[0]));
}

Planners candidates(const Problem& problem) {
  const std::optional<GemmTypes> types = types_in(problem);
  const Form form = form_of(problem);
  if (types && general_instance(*types, form) == nullptr) return {};
  Planners found;
  const auto add = [&](const std::vector<const KernelInstance*>& instances) {
    std::ranges::copy_if(instances, std::back_inserter(found), [&](const KernelInstance* each) {
      return each->takes(form) && (!types || each->serves(*types));
    });
  };
  add(catalogue());
  if (form.fused) add(compiled_catalogue());
  std::ranges::stable_partition(found, [](const Instance* each) { return each->traits().general; });
  return found;
}

const Planners& instances() {
  static const auto& all = *new Planners(catalogue().begin(), catalogue().end());
  return all;
}

std::vector<Estimate> estimates(const Problem& problem, std::size_t room, bool is_batch_invariant) {
  const auto* gemm = std::get_if<GemmProblem>(&problem);
  return is_batch_invariant && gemm != nullptr ? estimate_invariantly(*gemm, room)
                                               : estimate(problem, room);
}

std::string name_automatic(const Planner& general) {
  const auto& instance = static_cast<const KernelInstance&>(general);
  const GemmTypes types = instance.spec().types;
  if (&instance != general_instance(types, instance.form())) return {};
  return fmt::format("{}_{}_auto", instance.operation(), types_name(types));
}

Planners compiled() {
  const std::vector<const KernelInstance*> all = compiled_catalogue();
  return {all.begin(), all.end()};
}

}  // namespace

constexpr Family kFamily{owns,      check,    instances,      candidates,
                         estimates, describe, name_automatic, compiled};

}  // namespace ck::gemm
