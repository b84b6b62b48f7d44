#include "ops/gemm/blueprint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/hash.hpp"

namespace ck::gemm {
namespace {

std::string scalar_type(DataType type) {
  return fmt::format("scalar_t<DataType::{}>", name_of(type));
}

std::string spec_value(const ck_tile::GemmSpec& spec) {
  const auto& [types, a, b, config, grouped, combines, sparse, gathers, gated, indirect,
               scale_bytes] = spec;
  const auto& [tile, pipeline, threads, cluster, buffers, prefetch, async, loader_threads,
               instruction, reduction, swap] = config;
  return fmt::format(
      "GemmSpec{{{{DataType::{}, DataType::{}, DataType::{}, DataType::{}}}, Access({}), "
      "Access({}), "
      "{{{{{}, {}, {}}}, Pipeline({}), {}, {{{}, {}}}, {}, {}, {}, {}, {}, Reduction({}), {}}}, "
      "{}, {}, {}, {}, {}, {}, {}}}",
      name_of(types.a), name_of(types.b), name_of(types.c), name_of(types.compute),
      fmt::underlying(a), fmt::underlying(b), tile.m, tile.n, tile.k, fmt::underlying(pipeline),
      threads, cluster.m, cluster.n, buffers, prefetch, async, loader_threads, instruction,
      fmt::underlying(reduction), swap, grouped, combines, sparse, gathers, gated, indirect,
      scale_bytes);
}

std::string recipe_type(const Blueprint& blueprint) {
  if (blueprint.epilogue == Epilogue::interpreted) return "detail::Interpreter";
  const Recipe& recipe = blueprint.recipe;
  std::vector<std::string> ds;
  ds.reserve(recipe.ds.size());
  for (const DataType type : recipe.ds) ds.push_back(scalar_type(type));
  std::string type = fmt::format("detail::Compiled<detail::TypeList<{}>", fmt::join(ds, ", "));
  for (std::size_t i = 0; i < recipe.steps.size(); ++i) {
    const Recipe::Step& step = recipe.steps[i];
    type += is_text(step.kind) ? fmt::format(", step{}::Step", i)
                               : fmt::format(", BuiltinStep<StepKind::{}, {}>",
                                             kStepNames.at(fmt::underlying(step.kind)), step.d);
  }
  return type + ">";
}

std::string epilogue_type(const Blueprint& blueprint) {
  if (blueprint.epilogue == Epilogue::common) return "CommonEpilogue";
  std::string steps = recipe_type(blueprint);
  if (blueprint.epilogue == Epilogue::interpreted || !is_hopper(blueprint.spec.config))
    return fmt::format("detail::{}<{}>", blueprint.spec.grouped ? "FusedGroups" : "Listed", steps);
  for (const ck_tile::DAccess access : blueprint.accesses)
    steps += fmt::format(", DAccess({})", fmt::underlying(access));
  return fmt::format("detail::Unrolled<{}>", steps);
}

}  // namespace

bool Recipe::has_text() const { return std::ranges::any_of(steps, ck_tile::is_text, &Step::kind); }

std::uint64_t Recipe::hash() const {
  std::string all;
  for (const DataType type : ds) all += fmt::format("{},", name_of(type));
  for (const auto& [kind, d, text] : steps) {
    all += fmt::format("{}:{}:{}:{},", kStepNames.at(fmt::underlying(kind)), d, text.size(), text);
  }
  return stable_hash(all);
}

std::string kernel_type(const Blueprint& blueprint) {
  const ck_tile::GemmSpec& spec = blueprint.spec;
  const char* kernel = spec.grouped ? "GroupedGemm" : "Gemm";
  if (is_hopper(spec.config)) {
    kernel = "HopperGemm";
  } else if (is_direct(spec.config)) {
    kernel = "DirectGemm";
  } else if (spec.gated) {
    return fmt::format("GatedGemm<{}>", spec_value(spec));
  }
  return fmt::format("{}<{}{}>", kernel, spec_value(spec),
                     blueprint.epilogue == Epilogue::none ? "" : ", " + epilogue_type(blueprint));
}

std::string sum_partials_type(const Blueprint& fused) {
  const ck_tile::GemmTypes types = fused.spec.types;
  return fmt::format("SumPartials<{}, {}, detail::Listed<{}>>",
                     scalar_type(accumulator_of(types.compute)), scalar_type(types.c),
                     recipe_type(fused));
}

}  // namespace ck::gemm
