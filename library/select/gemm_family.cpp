#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "gemm/catalogue.hpp"
#include "gemm/fusion.hpp"
#include "gemm/names.hpp"
#include "gemm/run_time.hpp"
#include "select/automatic.hpp"
#include "select/gemm_description.hpp"

namespace ck {
namespace gemm {
namespace {

bool owns(const Problem& problem) {
  return std::holds_alternative<GemmProblem>(problem) ||
         std::holds_alternative<GroupedGemmProblem>(problem) ||
         std::holds_alternative<IndirectGemmProblem>(problem);
}

/// An empty list of groups has none.
std::optional<GemmTypes> types_in(const Problem& problem) {
  if (const auto* gemm = std::get_if<GemmProblem>(&problem)) return types_of(*gemm);
  if (const auto* indirect = std::get_if<IndirectGemmProblem>(&problem)) {
    return types_of(indirect->kind);
  }
  const std::vector<GemmProblem>& groups = std::get<GroupedGemmProblem>(problem).groups;
  return groups.empty() ? std::nullopt : std::optional(types_of(groups[0]));
}

std::vector<const Instance*> candidates(const Problem& problem) {
  const std::optional<GemmTypes> types = types_in(problem);
  const Form form = form_of(problem);
  std::vector<const Instance*> found;
  const auto add = [&](const std::vector<const KernelInstance*>& instances) {
    std::ranges::copy_if(instances, std::back_inserter(found), [&](const KernelInstance* each) {
      return each->form() == form && (!types || each->serves(*types));
    });
  };
  add(catalogue());
  if (form.fused) add(compiled_catalogue());
  std::ranges::stable_partition(found, [](const Instance* each) { return each->traits().general; });
  return found;
}

void add_automatic_instances(std::vector<const AutomaticInstance*>& out) {
  for (const KernelInstance* instance : catalogue()) {
    const GemmSpec& spec = instance->spec();
    if (!instance->traits().general || instance != general_instance(spec.types, instance->form())) {
      continue;
    }
    out.push_back(new AutomaticInstance(
        fmt::format("{}_{}_auto", instance->operation(), types_name(spec.types)), *instance));
  }
}

}  // namespace
}  // namespace gemm

constexpr Family kGemmFamily{gemm::owns, gemm::candidates, gemm::estimate, gemm::describe,
                             gemm::add_automatic_instances};

}  // namespace ck
