#include "gemm/gemm_instance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "ck/select.hpp"
#include "ck_tile/host/hip_check_error.hpp"
#include "ck_tile/ops/gemm/args.hpp"
#include "device.hpp"
#include "gemm/catalogue.hpp"
#include "gemm/fusion.hpp"
#include "gemm/hopper_args.hpp"
#include "gemm/repack.hpp"
#include "gemm/schedule.hpp"
#include "instances/selection.hpp"

namespace ck::gemm {
namespace {

using ck_tile::Reduction;

constexpr std::size_t kWorkspaceAlignment = 256;
/// With the partial sums, a workspace's size then fits the `int` in which some clients keep it.
constexpr std::size_t kLargestCopy = 768 << 20;

std::size_t bytes_of(const std::optional<Repacking>& repacking) {
  return repacking ? repacking->bytes() : 0;
}

}  // namespace

/// The workspace holds the copies, then the partial sums, then their counters.
struct GemmInstance::Plan {
  Matrices matrices;
  std::optional<Repacking> copy_a = {};
  std::optional<Repacking> copy_b = {};
  ck_tile::TilePartition partition = {};
};

GemmInstance::Plan GemmInstance::plan(const GemmProblem& problem, bool may_cut) const {
  Plan plan{Matrices(problem, spec())};
  const Matrices& matrices = plan.matrices;
  if (matrices.is_empty()) return plan;

  const auto copy_if_needed = [&](const Operand& operand,
                                  Access access) -> std::optional<Repacking> {
    if (reads_in_place(computed(), operand, access)) return {};
    return Repacking(operand, matrices.batches, access,
                     is_hopper() ? spec().types.a : operand.type);
  };
  plan.copy_a = copy_if_needed(matrices.a, computed().a);
  plan.copy_b = copy_if_needed(matrices.b, computed().b);

  plan.partition = matrices.whole_tiles(computed().config.tile);
  plan.partition.band_rows = band_rows(matrices, computed());
  if (may_cut) {
    // A second Hopper block on a unit only overlaps the first's start and end.
    const int units = std::max(1, current_device().compute_units / spec().config.cluster.size());
    const int workers = is_hopper() ? std::min(resident(), units) : resident();
    plan.partition = cut_tiles(plan.partition, computed(), problem.hints, workers);
  }
  return plan;
}

std::string GemmInstance::why_declined(const Problem& problem) const {
  const auto* gemm = std::get_if<GemmProblem>(&problem);
  if (gemm == nullptr) return "it computes one GEMM, or a batch, and this problem is not one";
  std::string why = why_types_declined(types_of(*gemm));
  if (why.empty()) why = why_matrices_declined(Matrices(*gemm, spec()));
  if (!why.empty()) return why;

  const Plan planned = plan(*gemm, false);
  for (const auto& [copy, access] :
       {std::pair{&planned.copy_a, computed().a}, std::pair{&planned.copy_b, computed().b}}) {
    if (!*copy) continue;
    const Operand& operand = (*copy)->copy();
    if (!reads_in_place(computed(), operand, access)) {
      return fmt::format("it takes rows and columns of {} up to 8 MiB", operand.name);
    }
    if ((*copy)->bytes() > kLargestCopy) {
      return fmt::format("it would need an aligned copy of {}, of more than 768 MiB", operand.name);
    }
  }
  return why_fusion_declined(problem);
}

std::size_t GemmInstance::scratch_bytes(const Problem& problem) const {
  if (const Instance* twin = twin_for(problem)) return twin->workspace_bytes(problem);
  const Plan planned = plan(std::get<GemmProblem>(problem), true);
  const std::size_t bytes = bytes_of(planned.copy_a) + bytes_of(planned.copy_b) +
                            partial_sum_bytes(planned.partition, spec()) +
                            planned.partition.slots() * sizeof(int);
  return bytes == 0 ? 0 : bytes + kWorkspaceAlignment;
}

bool GemmInstance::needs_general(const Plan& plan, bool has_workspace) const {
  const Matrices& matrices = plan.matrices;
  if (matrices.a.is_empty()) return is_hopper();
  return (plan.copy_a ? !has_workspace : !is_aligned_for(computed().a, matrices.a)) ||
         (plan.copy_b ? !has_workspace : !is_aligned_for(computed().b, matrices.b));
}

void GemmInstance::enqueue(const Problem& problem, hipStream_t stream, void* workspace) const {
  if (const Instance* twin = twin_for(problem)) {
    twin->launch(problem, stream, workspace);
    return;
  }
  const auto& gemm = std::get<GemmProblem>(problem);
  Plan planned = plan(gemm, workspace != nullptr);
  if (!planned.matrices.is_empty()) {
    if (needs_general(planned, workspace != nullptr)) {
      general_instance(types_of(gemm), form())->launch(problem, stream);
      return;
    }
    char* partial_sums = copy_operands(planned, workspace, stream);
    multiply(gemm, planned, partial_sums, stream);
  }
  for (const Problem& next : follow_ups(gemm)) run(next, stream);
}

char* GemmInstance::copy_operands(Plan& planned, void* workspace, hipStream_t stream) {
  Matrices& matrices = planned.matrices;
  char* next = static_cast<char*>(workspace);
  next += -reinterpret_cast<std::uintptr_t>(workspace) % kWorkspaceAlignment;
  if (planned.copy_a) matrices.a = planned.copy_a->launch(next, stream);
  next += bytes_of(planned.copy_a);
  if (planned.copy_b) matrices.b = planned.copy_b->launch(next, stream);
  return next + bytes_of(planned.copy_b);
}

void GemmInstance::multiply(const GemmProblem& gemm, const Plan& plan, char* partial_sums,
                            hipStream_t stream) const {
  // A kernel without an epilogue reads only the start of these arguments.
  const auto fused = [&]<class Args>(const Args& args) {
    return ck_tile::Fused<Args, ck_tile::FusionArgs>{args, {step_list(gemm), fused_tensors(gemm)}};
  };
  const ck_tile::TilePartition& partition = plan.partition;
  const Reduction reduction = spec().config.reduction;
  char* counters = partial_sums + partial_sum_bytes(partition, spec());
  if (partition.runs > 0 && reduction != Reduction::linear) {
    char* first = reduction == Reduction::atomic ? partial_sums : counters;
    HIP_CHECK_ERROR(
        hipMemsetAsync(first, 0, counters - first + partition.slots() * sizeof(int), stream));
  }

  if (!is_hopper()) {
    const auto args = fused(ck_tile::GemmArgs{plan.matrices.views(), partition, partial_sums,
                                              reinterpret_cast<int*>(counters)});
    launch_items(&args, partition.items(), stream);
  } else if constexpr (kBuildsHopper) {
    ck_tile::HopperProblem problem =
        make_hopper_problem(computed(), plan.matrices, partition, partial_sums, form().fused);
    const int workers = assign_workers(problem, computed(), resident(), problem.b_batched == 0);
    const auto args = fused(ck_tile::HopperArgs<1>{{problem}, 1});
    launch_items(&args, workers, stream);
  }

  if (partition.runs > 0 && reduction == Reduction::linear) {
    using Args = ck_tile::SumPartialsArgs;
    const ck_tile::TileShape tile = computed().config.tile;
    const auto args =
        fused(Args{plan.matrices.c, partition, tile, partial_sums, spec().config.swap});
    launch_kernel(
        sum_partials(), &args, stream,
        partition.cut_tiles * ck_tile::ceil_div(tile.m * tile.n, Args::kElementsPerBlock));
  }
}

}  // namespace ck::gemm
