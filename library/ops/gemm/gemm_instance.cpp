#include "ops/gemm/gemm_instance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ck_tile/ops/gemm/args.hpp"
#include "ops/built.hpp"
#include "ops/gemm/catalogue.hpp"
#include "ops/gemm/common_epilogue.hpp"
#include "ops/gemm/fusion.hpp"
#include "ops/gemm/hopper_args.hpp"
#include "ops/gemm/repack.hpp"
#include "ops/gemm/schedule.hpp"
#include "ops/gemm/slices.hpp"

namespace ck::gemm {

using ck_tile::Reduction;

/// One launch of the kernel, on a whole problem or on a slice.
struct GemmInstance::Product {
  Matrices matrices;
  Readable a;
  Readable b;
  ck_tile::FusionArgs fusion;
  ck_tile::CommonEpilogueArgs common;
  ck_tile::TilePartition partition = {};
  /// Their counters follow them.
  char* partial_sums = nullptr;
};

GemmInstance::Product GemmInstance::product_of(const GemmProblem& slice,
                                               const GemmProblem& whole) const {
  const Matrices matrices(slice, spec());
  // With its own strides, a slice of one row or column would have epilogues of another form.
  ck_tile::FusionArgs fusion = fusion_args(whole);
  for (int i = 0; i < std::ssize(slice.ds); ++i) fusion.tensors.ds[i].data = slice.ds[i].data;
  return {matrices,
          {computed(), matrices.a, computed().a, matrices.batches},
          {computed(), matrices.b, computed().b, matrices.batches},
          fusion_args(slice),
          as_common_epilogue(fusion, whole.c.lengths.back(), spec())
              .value_or(ck_tile::CommonEpilogueArgs{})};
}

CopiedBytes GemmInstance::copied_bytes(const Product& product) const {
  const CopiedBytes computed{product.a.copied_bytes(), product.b.copied_bytes()};
  return spec().config.swap ? CopiedBytes{computed.b, computed.a} : computed;
}

/// `estimate` prices it, since that is faster than a draft for each of hundreds of instances.
Draft GemmInstance::plan(const Problem& problem, Workspace& workspace) const {
  const auto* gemm = std::get_if<GemmProblem>(&problem);
  if (gemm == nullptr) return {"it computes one GEMM, or a batch, and this problem is not one"};
  std::string why = why_types_declined(types_of(*gemm));
  if (!why.empty()) return {why};
  const Matrices matrices(*gemm, spec());
  why = why_matrices_declined(matrices);
  if (why.empty()) why = why_fusion_declined(problem);
  if (!why.empty()) return {why};
  if (const Planner* variant = jit_variant_for(problem)) return variant->draft(problem, workspace);
  // TMA cannot describe operands without a K.
  if (is_hopper() && !matrices.is_empty() && matrices.a.is_empty())
    return general_instance(types_of(*gemm), form_of(problem))->draft(problem, workspace);

  Draft draft = matrices.is_empty() ? Draft{} : plan_products(*gemm, workspace);
  for (const Problem& next : follow_ups(*gemm)) draft.then(inner_plan(next, workspace));
  return draft;
}

Draft GemmInstance::plan_products(const GemmProblem& gemm, Workspace& workspace) const {
  const Product whole = product_of(gemm, gemm);
  for (const Readable* operand : {&whole.a, &whole.b}) {
    if (!operand->refusal().empty()) return {operand->refusal()};
  }
  std::vector<Product> products;
  const auto add = [&](const Product& product) {
    products.push_back(workspace.briefly([&] { return placed(product, gemm.hints, workspace); }));
  };
  const std::size_t room = workspace.is_ample() ? workspace.room() : SIZE_MAX;
  if (const CopiedBytes bytes = copied_bytes(whole); bytes.fit(room)) {
    add(whole);
  } else {
    const auto copied = [&](const GemmProblem& slice) {
      return copied_bytes(product_of(slice, gemm));
    };
    for (const GemmProblem& slice : slices_of(gemm, room, copied)) add(product_of(slice, gemm));
    if (products.empty()) {
      return {fmt::format("it would need an aligned copy of {}, of more than {} MiB",
                          bytes.a > bytes.b ? "A" : "B", kLargestCopy >> 20)};
    }
  }
  return {.record = [this, products = std::move(products)](Launches& launches) {
    for (const Product* last = nullptr; const Product& product : products) {
      if (last == nullptr || !product.a.repeats(last->a)) product.a.record(launches);
      if (last == nullptr || !product.b.repeats(last->b)) product.b.record(launches);
      multiply(product, launches);
      last = &product;
    }
  }};
}

GemmInstance::Product GemmInstance::placed(Product product, const GemmHints& hints,
                                           Workspace& workspace) const {
  Matrices& matrices = product.matrices;
  product.partition = matrices.whole_tiles(computed().config.tile);
  product.partition.band_rows = band_rows(matrices, computed());
  product.a.place(workspace);
  product.b.place(workspace);
  matrices.a = product.a.operand();
  matrices.b = product.b.operand();
  if (!workspace.is_ample() || workspace.is_batch_invariant()) return product;

  // A second Hopper block on a unit only overlaps the first's start and end.
  const int units = std::max(1, current_device().compute_units / spec().config.cluster.size());
  const int workers = is_hopper() ? std::min(resident(), units) : resident();
  const ck_tile::TilePartition cut = cut_tiles(product.partition, computed(), hints, workers);
  const std::size_t bytes = partial_sum_bytes(cut, spec()) + cut.slots() * sizeof(int);
  if (bytes > workspace.room()) return product;
  product.partition = cut;
  product.partial_sums = workspace.take(bytes);
  return product;
}

void GemmInstance::multiply(const Product& product, Launches& launches) const {
  // A kernel without an epilogue reads only the start of these arguments.
  const auto with_epilogue = [&]<class Args>(const Args& args, const auto& launch) {
    if (epilogue() <= Epilogue::common) {
      launch(ck_tile::Fused<Args, ck_tile::CommonEpilogueArgs>{args, product.common});
    } else {
      launch(ck_tile::Fused<Args, ck_tile::FusionArgs>{args, product.fusion});
    }
  };
  const ck_tile::TilePartition& partition = product.partition;
  const Reduction reduction = spec().config.reduction;
  char* const partial_sums = product.partial_sums;
  char* counters = partial_sums + partial_sum_bytes(partition, spec());
  if (partition.runs > 0 && reduction != Reduction::linear) {
    char* first = reduction == Reduction::atomic ? partial_sums : counters;
    launches.fill(first, 0, counters - first + partition.slots() * sizeof(int));
  }

  if (!is_hopper()) {
    with_epilogue(ck_tile::GemmArgs{product.matrices.views(), partition, partial_sums,
                                    reinterpret_cast<int*>(counters)},
                  [&](const auto& args) { launch_items(args, partition.items(), launches); });
  } else if constexpr (kBuildsHopper) {
    ck_tile::HopperProblem problem = make_hopper_problem(
        computed(), product.matrices, partition, partial_sums, epilogue() == Epilogue::interpreted);
    problem.common = product.common;
    const int workers = assign_workers(problem, computed(), resident(), problem.b_batched == 0);
    launch_items(
        ck_tile::Extended<ck_tile::HopperProblem, ck_tile::FusionArgs>{problem, product.fusion},
        workers, launches);
  }

  if (partition.runs > 0 && reduction == Reduction::linear) {
    using Args = ck_tile::SumPartialsArgs;
    const ck_tile::TileShape tile = computed().config.tile;
    const int blocks = summing_blocks(partition, tile, current_device().compute_units);
    with_epilogue(Args{product.matrices.c, partition, tile, partial_sums, spec().config.swap},
                  [&](const auto& args) { launches.add(sum_partials(), args, blocks); });
  }
}

}  // namespace ck::gemm
