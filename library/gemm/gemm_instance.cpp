#include "gemm/gemm_instance.hpp"

#include <algorithm>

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

}  // namespace

/// The workspace holds the copies, then the partial sums, then their counters.
struct GemmInstance::Plan {
  Matrices matrices;
  Readable a;
  Readable b;
  ck_tile::TilePartition partition = {};

  std::size_t copied_bytes() const { return a.copied_bytes() + b.copied_bytes(); }
};

GemmInstance::Plan GemmInstance::plan(const GemmProblem& problem, bool may_cut) const {
  const Matrices matrices(problem, spec());
  // An empty product reads nothing, so its operands may lie in any way.
  const auto readable = [&](const Operand& operand, Access access) {
    return Readable(computed(), operand, matrices.is_empty() ? Access::any : access,
                    matrices.batches);
  };
  Plan plan{matrices, readable(matrices.a, computed().a), readable(matrices.b, computed().b)};
  if (matrices.is_empty()) return plan;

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
  for (const Readable* operand : {&planned.a, &planned.b}) {
    if (!operand->refusal().empty()) return operand->refusal();
  }
  return why_fusion_declined(problem);
}

std::size_t GemmInstance::scratch_bytes(const Problem& problem) const {
  if (const Instance* twin = twin_for(problem)) return twin->workspace_bytes(problem);
  const Plan planned = plan(std::get<GemmProblem>(problem), true);
  const std::size_t bytes = planned.copied_bytes() + partial_sum_bytes(planned.partition, spec()) +
                            planned.partition.slots() * sizeof(int);
  return bytes == 0 ? 0 : bytes + kWorkspaceAlignment;
}

bool GemmInstance::needs_general(const Plan& plan, bool has_workspace) const {
  if (plan.matrices.a.is_empty()) return is_hopper();
  return (plan.copied_bytes() > 0 && !has_workspace) || !plan.a.is_aligned() ||
         !plan.b.is_aligned();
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
    char* rest = static_cast<char*>(workspace);
    rest += -reinterpret_cast<std::uintptr_t>(workspace) % kWorkspaceAlignment;
    planned.matrices.a = planned.a.place(rest, stream);
    planned.matrices.b = planned.b.place(rest, stream);
    multiply(gemm, planned, rest, stream);
  }
  for (const Problem& next : follow_ups(gemm)) run(next, stream);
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
