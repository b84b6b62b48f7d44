#include "ops/gemm/fusion.hpp"

#include <algorithm>

#include "ops/gemm/common_epilogue.hpp"
#include "ops/gemm/matrices.hpp"

namespace ck::gemm {
namespace {

ck_tile::DView view_of(const InputTensor& d) {
  const auto stride = [&](std::size_t from_end) -> std::int64_t {
    if (from_end > d.lengths.size()) return 0;
    const std::size_t i = d.lengths.size() - from_end;
    return d.lengths[i] == 1 ? 0 : d.strides[i];
  };
  return {d.data, stride(2), stride(1), stride(3), d.type};
}

}  // namespace

bool is_fused(const GemmProblem& p) {
  return !p.epilogue.empty() || !p.ds.empty() || p.a.size() > 1 || p.b.size() > 1 || p.norm ||
         p.row_mean || p.row_mean_square || p.gate;
}

bool is_fused(const IndirectGemmProblem& p) {
  return !p.epilogue.empty() || !p.ds.empty() || p.second_a || p.second_b;
}

Form form_of(const Problem& problem) {
  if (const auto* gemm = std::get_if<GemmProblem>(&problem))
    return {false, is_fused(*gemm), gemm->gate.has_value()};
  if (const auto* grouped = std::get_if<GroupedGemmProblem>(&problem)) {
    return {true, !grouped->groups.empty() && is_fused(grouped->groups[0])};
  }
  const auto* indirect = std::get_if<IndirectGemmProblem>(&problem);
  if (indirect != nullptr) return {true, is_fused(*indirect)};
  return {.grouped = std::holds_alternative<RaggedGemmProblem>(problem)};
}

Fusion fusion_of(const GemmProblem& problem) {
  Fusion fusion{{}, problem.a.size() > 1 || problem.b.size() > 1};
  for (const InputTensor& d : problem.ds) fusion.recipe.ds.push_back(d.type);
  for (const EpilogueStep& step : problem.epilogue) {
    fusion.recipe.steps.push_back(
        {step.kind, reads_a_d(step.kind) ? step.d : 0, is_text(step.kind) ? step.text : ""});
  }
  return fusion;
}

GemmProblem first_gemm(const Problem& problem) {
  if (const auto* gemm = std::get_if<GemmProblem>(&problem)) return *gemm;
  if (const auto* grouped = std::get_if<GroupedGemmProblem>(&problem)) return grouped->groups[0];
  return model_group(std::get<IndirectGemmProblem>(problem));
}

Fusion fusion_of(const Problem& problem) {
  const auto* gemm = std::get_if<GemmProblem>(&problem);
  return gemm != nullptr ? fusion_of(*gemm) : fusion_of(first_gemm(problem));
}

GemmProblem model_group(const IndirectGemmProblem& problem) {
  constexpr std::int64_t kSide = 2;  // The least at which a matrix's strides show its layout.
  const auto matrix = [&](DataType type, MatrixLayout layout) {
    return make_matrix<const void>(nullptr, type, kSide, kSide, layout, kSide);
  };
  const GemmKind& kind = problem.kind;
  GemmProblem group{.a = {matrix(kind.a, kind.a_layout)},
                    .b = {matrix(kind.b, kind.b_layout)},
                    .c = make_packed<void>(nullptr, kind.c, {kSide, kSide}),
                    .compute_type = kind.compute_type,
                    .epilogue = problem.epilogue,
                    .a_op = problem.a_op,
                    .b_op = problem.b_op};
  group.c.to_integer = problem.to_integer;
  if (problem.second_a) group.a.push_back(matrix(types_of(kind).compute, *problem.second_a));
  if (problem.second_b) group.b.push_back(matrix(types_of(kind).compute, *problem.second_b));
  for (const MatrixKind& d : problem.ds) group.ds.push_back(matrix(d.type, d.layout));
  return group;
}

ck_tile::StepList step_list(const std::vector<EpilogueStep>& epilogue, std::size_t ds) {
  ck_tile::StepList list{};
  list.d_count = static_cast<int>(ds);
  for (const EpilogueStep& step : epilogue) {
    list.steps[list.count++] = {step.kind, step.d, step.alpha, step.beta, step.gamma};
  }
  return list;
}

ck_tile::StepList step_list(const GemmProblem& problem) {
  ck_tile::StepList list = step_list(problem.epilogue, problem.ds.size());
  list.has_second = {problem.a.size() > 1, problem.b.size() > 1};
  list.operand_ops = {problem.a_op, problem.b_op};
  list.to_integer = problem.c.to_integer;
  return list;
}

ck_tile::FusedTensors fused_tensors(const GemmProblem& problem) {
  ck_tile::FusedTensors tensors{};
  for (int i = 0; i < std::ssize(problem.ds); ++i) tensors.ds[i] = view_of(problem.ds[i]);
  if (problem.a.size() > 1) tensors.seconds[0] = activations_view(problem.a[1]);
  if (problem.b.size() > 1) tensors.seconds[1] = weights_view(problem.b[1]);
  return tensors;
}

ck_tile::FusionArgs fusion_args(const GemmProblem& problem) {
  ck_tile::FusionArgs args{step_list(problem), fused_tensors(problem)};
  if (const auto& gate = problem.gate)
    args.steps.steps[args.steps.count++] = {gate->kind, 0, gate->alpha, gate->beta, gate->gamma};
  return args;
}

std::optional<ck_tile::CommonEpilogueArgs> as_common_epilogue(const GemmProblem& problem,
                                                              const GemmSpec& spec) {
  ck_tile::FusionArgs args = fusion_args(problem);
  if (problem.gate && problem.gate->kind == StepKind::scale) {
    // Scales reach both halves, and only the activation is the gate's own.
    if (problem.gate->alpha != 1) return {};
    --args.steps.count;
    const auto common = as_common_epilogue(args, problem.c.lengths.back(), spec);
    return common && common->activation == ck_tile::Activation::none ? common : std::nullopt;
  }
  return as_common_epilogue(args, problem.c.lengths.back(), spec);
}

bool has_common_epilogue(const Problem& problem, const GemmSpec& spec) {
  const auto is_common = [&](const GemmProblem& gemm) {
    return as_common_epilogue(gemm, spec).has_value();
  };
  if (const auto* gemm = std::get_if<GemmProblem>(&problem)) return is_common(*gemm);
  const auto* grouped = std::get_if<GroupedGemmProblem>(&problem);
  return grouped != nullptr && std::ranges::all_of(grouped->groups, is_common);
}

std::vector<Problem> follow_ups(const GemmProblem& problem) {
  std::vector<Problem> problems;
  if (!problem.row_mean && !problem.row_mean_square && !problem.norm) return problems;
  const InputTensor c = as_input(problem.c);
  const std::vector row{static_cast<int>(c.lengths.size()) - 1};
  const auto add_mean = [&](const std::optional<OutputTensor>& y, ck_tile::ReduceInput input) {
    if (!y) return;
    // The mean of no columns is 0.
    const auto length =
        static_cast<double>(problem.sums_rows ? 1 : std::max<std::int64_t>(c.lengths.back(), 1));
    problems.emplace_back(
        ReduceProblem{.x = c, .reduce_dims = row, .y = *y, .input = input, .divisor = length});
  };
  add_mean(problem.row_mean, ck_tile::ReduceInput::plain);
  add_mean(problem.row_mean_square, ck_tile::ReduceInput::square);
  if (const auto& norm = problem.norm) {
    problems.emplace_back(NormProblem{.x = c,
                                      .reduce_dims = row,
                                      .epsilon = norm->epsilon,
                                      .gamma = norm->gamma,
                                      .beta = norm->beta,
                                      .y = problem.c});
  }
  return problems;
}

}  // namespace ck::gemm
