// Finds the instances that suit a problem, and has the cost model price each.
#include "ops/gemm/cost.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>

#include "ck_tile/ops/gemm/hopper/layout.hpp"
#include "ops/gemm/catalogue.hpp"
#include "ops/gemm/cost_model.hpp"
#include "ops/gemm/fusion.hpp"
#include "ops/gemm/ragged.hpp"
#include "ops/gemm/run_time.hpp"

namespace ck::gemm {
namespace {

struct Candidates {
  GemmTypes types;
  Form form;
  std::vector<const KernelInstance*> instances = {};
};

std::vector<Candidates> sort_catalogue() {
  std::vector<Candidates> lists;
  for (const KernelInstance* general : catalogue()) {
    if (!general->traits().general) continue;
    Candidates& list = lists.emplace_back(Candidates{general->spec().types, general->form()});
    std::ranges::copy_if(
        catalogue(), std::back_inserter(list.instances), [&](const KernelInstance* each) {
          // Any tile may get a JIT variant.
          const bool may_compile = list.form == Form{.fused = true} && each->form() == Form{};
          return (each->takes(list.form) || may_compile) && each->traits().deterministic &&
                 each->serves(list.types);
        });
  }
  return lists;
}

std::span<const KernelInstance* const> candidates(GemmTypes types, Form form) {
  static const auto& lists = *new std::vector(sort_catalogue());
  for (const Candidates& list : lists) {
    if (list.types == types && list.form == form) return list.instances;
  }
  return {};
}

/// Only the device knows such groups' sizes, so they are priced as middling ones.
GemmProblem typical_groups(const IndirectGemmProblem& problem) {
  constexpr int kRows = 256;
  constexpr int kSide = 2048;
  const GemmKind& kind = problem.kind;
  const auto batch = [&](auto matrix) {
    return make_batch(std::move(matrix), problem.group_count, kSide * kSide);
  };
  return {
      .a = {batch(make_matrix<const void>(nullptr, kind.a, kRows, kSide, kind.a_layout, kSide))},
      .b = {batch(make_matrix<const void>(nullptr, kind.b, kSide, kSide, kind.b_layout, kSide))},
      .c = batch(make_matrix<void>(nullptr, kind.c, kRows, kSide, MatrixLayout::row_major, kSide)),
      .compute_type = kind.compute_type};
}

/// Leaves the GEMMs that have work in `oriented`, and says whether the instance can read them all.
bool orient(const KernelInstance& instance, std::span<const GemmProblem> gemms,
            std::vector<Matrices>& oriented) {
  oriented.clear();
  for (const GemmProblem& gemm : gemms) {
    const Matrices matrices(gemm, instance.spec());
    if (matrices.is_empty()) continue;
    const bool is_huge = std::max(matrices.batches * matrices.c.rows * matrices.c.cols,
                                  matrices.a.view.depth) > ck_tile::TilePartition::kCountLimit;
    if (!instance.takes_layouts(matrices) ||
        (is_huge && !why_too_large(matrices, as_computed(instance.spec())).empty())) {
      return false;
    }
    oriented.push_back(matrices);
  }
  return !oriented.empty();
}

constexpr int kLayoutIndices = 128;

/// The candidates that have the same take the same layouts.
int layout_index(const GemmSpec& spec) {
  return static_cast<int>(spec.a) | static_cast<int>(spec.b) << 2 | int{spec.config.swap} << 4 |
         int{is_hopper(spec.config)} << 5 | int{is_direct(spec.config)} << 6;
}

/// Whether an instance's way of learning its groups suits the problem.
bool finds_groups(const GemmSpec& spec, const Problem& problem, bool has_workspace) {
  if (!spec.grouped || !is_hopper(spec.config)) return true;
  return std::holds_alternative<GroupedGemmProblem>(problem) ? !spec.indirect
                                                             : spec.indirect && has_workspace;
}

/// What it adds to cut the copies into slices that fit `room`, each with launches of its own.
double slicing_microseconds(const Effort& effort, std::size_t room) {
  constexpr double kEachSlice = 10;
  if (room == 0) return 0;
  const double bytes = 1e6 * (effort.copied + effort.transposed);
  return kEachSlice * std::floor(std::max(bytes - 1, 0.0) / static_cast<double>(room));
}

/// For all candidates that can read the operands, whether or not they have the steps.
std::vector<Estimate> estimate_each(const Problem& problem, std::span<const GemmProblem> gemms,
                                    std::size_t room) {
  constexpr int kLargestSmallTile = 64 * 64;
  constexpr double kDescribingGroups = 4;
  if (gemms.empty()) return {};
  const bool has_workspace = room > 0;
  const Device& device = current_device();
  const Form form = form_of(problem);
  const bool asks_to_split = gemms[0].hints.split_k > 1 || gemms[0].hints.stream_k > 0;
  EpilogueWork work = epilogue_work(gemms[0]);
  std::vector<Estimate> estimates;
  std::vector<Matrices> oriented;
  bool hopper_reads_it = false;
  // Most candidates are for other layouts, and one of each tells.
  std::array<bool, kLayoutIndices> refused{};
  for (const KernelInstance* instance : candidates(types_of(gemms[0]), form)) {
    const GemmSpec& spec = instance->spec();
    // Hopper's kernels come first. Where they read in place, only a small portable tile beats them.
    const bool is_beaten =
        hopper_reads_it && spec.config.tile.m * spec.config.tile.n > kLargestSmallTile;
    if (is_hopper(spec.config) ? device.target != instance->target() : is_beaten) continue;
    if (is_direct(spec.config) && asks_to_split) continue;
    bool& is_refused = refused.at(layout_index(spec));
    if (is_refused || !finds_groups(spec, problem, has_workspace)) continue;
    if (!orient(*instance, gemms, oriented)) {
      const Matrices first(gemms[0], spec);
      is_refused = !first.is_empty() && !instance->takes_layouts(first);
      continue;
    }
    work.is_interpreted = instance->epilogue() == Epilogue::interpreted;
    const Effort effort =
        count_effort(spec, oriented, has_workspace ? &gemms[0].hints : nullptr, work, device);
    if (!form.grouped && !has_workspace && effort.copies > 0) continue;
    hopper_reads_it |= !form.grouped && !form.gated && is_hopper(spec.config) && effort.copies == 0;
    estimates.push_back({instance, microseconds(spec, effort, device) +
                                       slicing_microseconds(effort, room) +
                                       (spec.indirect ? kDescribingGroups : 0)});
  }
  return estimates;
}

/// Drops the estimates of instances that lack the problem's steps. The fastest of those gets a JIT
/// variant instead, if that is clearly faster than the rest.
void fit_to_steps(const GemmProblem& gemm, const Problem& problem,
                  std::vector<Estimate>& estimates) {
  constexpr double kWorthCompiling = 2;  // Microseconds, since compiling takes seconds.
  // That is all that the common epilogue's form depends on.
  std::array<std::optional<bool>, 8> is_common;
  const auto has_steps = [&](const Estimate& each) {
    const auto& instance = static_cast<const KernelInstance&>(*each.instance);
    if (instance.epilogue() != Epilogue::common) return instance.epilogue() != Epilogue::none;
    const ck_tile::GemmConfig& config = instance.spec().config;
    std::optional<bool>& known =
        is_common.at(int{is_hopper(config)} + 2 * int{config.swap} +
                     4 * int{takes_residual(as_computed(instance.spec()))});
    if (!known) known = as_common_epilogue(gemm, instance.spec()).has_value();
    return *known;
  };
  const auto lacking = std::ranges::stable_partition(estimates, has_steps);
  const auto fastest_of = [](const auto& range) {
    return std::ranges::empty(range) ? Estimate{nullptr, HUGE_VAL}
                                     : std::ranges::min(range, {}, &Estimate::microseconds);
  };
  const Estimate tile = fastest_of(lacking);
  estimates.erase(lacking.begin(), lacking.end());
  if (gemm.gate || gemm.a.size() > 1 || gemm.b.size() > 1 ||
      tile.microseconds + kWorthCompiling >= fastest_of(estimates).microseconds) {
    return;
  }
  try {
    const GemmSpec& spec = static_cast<const KernelInstance*>(tile.instance)->spec();
    estimates.push_back({&compiled_instance(jit_blueprint(spec, problem), current_device().target),
                         tile.microseconds});
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // Another instance interprets the steps, or says what is wrong with their text.
  }
}

}  // namespace

std::vector<Estimate> estimate(const Problem& valid_problem, std::size_t room) {
  if (const auto* grouped = std::get_if<GroupedGemmProblem>(&valid_problem))
    return estimate_each(valid_problem, grouped->groups, room);
  if (const auto* gemm = std::get_if<GemmProblem>(&valid_problem)) {
    std::vector<Estimate> estimates = estimate_each(valid_problem, {gemm, 1}, room);
    if (is_fused(*gemm)) fit_to_steps(*gemm, valid_problem, estimates);
    return estimates;
  }
  const auto* ragged = std::get_if<RaggedGemmProblem>(&valid_problem);
  const GemmProblem typical = ragged != nullptr
                                  ? even_groups(*ragged)
                                  : typical_groups(std::get<IndirectGemmProblem>(valid_problem));
  return estimate_each(valid_problem, {&typical, 1}, room);
}

}  // namespace ck::gemm
