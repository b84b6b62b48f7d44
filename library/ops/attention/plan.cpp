#include "ops/attention/plan.hpp"

#include <fmt/core.h>

#include <utility>

#include "ck/instance.hpp"
#include "ops/attention/bias_survey.hpp"
#include "ops/attention/launch.hpp"
#include "ops/attention/sage_inputs.hpp"
#include "ops/attention/schedule.hpp"
#include "ops/attention/shapes.hpp"
#include "ops/copies.hpp"

namespace ck::attention {
namespace {

constexpr int kFewQueries = ck_tile::RowPartition::kFewQueries;

Schedule fastest_schedule(const Call& call, const Kernel& kernel, int splits, bool has_workspace) {
  if (!has_workspace || splits > 0) return schedule_of(call, kernel, has_workspace ? splits : 1);
  Schedule best = schedule_of(call, kernel, 0);
  if (best.tiling.splits > 1) {
    const Schedule whole = schedule_of(call, kernel, 1);
    if (whole.microseconds <= best.microseconds) best = whole;
  }
  return balanced(best, call, kernel);
}

/// `splits` is a wish, or below 1 for none.
Draft plan_call(const Call& call, const Kernel& kernel, int splits, Workspace& workspace) {
  if (std::string why = why_unsuited(call, kernel); !why.empty()) return {std::move(why)};
  if (!is_aligned_for(call, kernel)) return {kMisaligned};
  const Schedule schedule = workspace.is_batch_invariant()
                                ? invariant_schedule(call, kernel)
                                : fastest_schedule(call, kernel, splits, workspace.is_ample());
  if (schedule.tiling.rule && !can_list(call, kernel, schedule.tiling))
    return {fmt::format(
        "batch-invariant decoding takes at most {} sequences, and a kernel with short steps",
        ck_tile::ListTilesArgs::kMostSequences)};
  // A shorter call, or one with a single step, could not win back the survey's launch.
  constexpr double kWorthASurvey = 15;
  const BiasSurvey survey(call, kernel, schedule.tiling);
  const bool surveys = workspace.is_ample() && survey.bytes() > 0 &&
                       schedule.microseconds > kWorthASurvey &&
                       call.args.keys.tokens > kernel.spec.config.keys;
  char* const covers = workspace.take(surveys ? survey.bytes() : 0);
  char* const partial = workspace.take(Scratch(call, schedule.tiling).bytes());
  return {.microseconds = schedule.microseconds, .record = [=, &kernel](Launches& launches) {
            Call surveyed = call;
            if (surveys) survey.launch(surveyed.args, covers, launches);
            launch(surveyed, kernel, schedule.tiling, launches, partial);
          }};
}

/// Hopper's tiles hold one head. In decoding, the heads that share keys can pose as its tokens, if
/// nothing depends on a query's head or position. The keys are then read once.
Call with_heads_as_tokens(AttentionProblem p) {
  const Sequences& s = p.sequences;
  const std::int64_t key_heads = p.key.lengths[1];
  const bool sees_all = p.mask.left < 0 && (p.mask.right < 0 || p.mask.bottom_right);
  if (p.query.lengths[2] != 1 || p.query.lengths[1] <= key_heads || !sees_all ||
      has_ragged_queries(s) || s.min_query_length > 0 || p.bias || p.alibi_slopes ||
      p.dropout > 0 || p.random) {
    return call_of(p);
  }
  const auto regroup = [&](auto& tensor) {
    tensor.lengths[2] = std::exchange(tensor.lengths[1], key_heads) / key_heads;
    tensor.strides[2] = tensor.strides[1];
    tensor.strides[1] *= tensor.lengths[2];
  };
  regroup(p.query);
  regroup(p.out);
  if (p.log_sum_exp) regroup(*p.log_sum_exp);
  p.mask = {};
  p.sequences.max_query_length = 0;
  Call call = call_of(p);
  HeadTensor& sinks = call.args.sinks;
  sinks.token_stride = std::exchange(sinks.head_stride, sinks.head_stride * p.query.lengths[2]);
  return call;
}

bool is_misaligned(const auto& tensor) {
  return !ck_tile::is_aligned(tensor.data, ck_tile::kChunkBytes);
}

/// Replaces the tensors whose addresses the fast kernels cannot take.
Copies align(AttentionProblem& p, Workspace& workspace) {
  Copies copies;
  for (InputTensor* each : {&p.query, &p.key, &p.value}) {
    if (is_misaligned(*each)) copies.read(*each, workspace.take(each->type, each->lengths));
  }
  // A copy back would also overwrite the rows that belong to no sequence.
  const Sequences& s = p.sequences;
  if (is_misaligned(p.out) && !has_ragged_queries(s) && s.min_query_length <= 0 &&
      s.max_query_length <= 0) {
    copies.write(p.out, workspace.take(p.out.type, p.out.lengths));
  }
  return copies;
}

Draft plan_prepared(const SageAttentionProblem& problem, const Call& given, const Kernel& kernel,
                    Workspace& workspace) {
  const SageInputs inputs(given, problem.precision, kernel, workspace);
  Draft preparing{.microseconds = inputs.microseconds(),
                  .record = [inputs](Launches& launches) { inputs.prepare(launches); }};
  return preparing.then(plan_call(inputs.call(), kernel, 0, workspace));
}

Draft plan_sequences(const AttentionProblem& problem, const Kernel& kernel, Workspace& workspace,
                     bool is_continued) {
  const auto plan_on = [&](const AttentionProblem& p) {
    Call call = kernel.is_persistent() && !workspace.is_batch_invariant() ? with_heads_as_tokens(p)
                                                                          : call_of(p);
    call.is_continued = is_continued;
    return plan_call(call, kernel, p.splits, workspace);
  };
  Draft in_place = plan_on(problem);
  if (in_place.refusal != kMisaligned) return in_place;
  AttentionProblem aligned = problem;
  const Copies copies = align(aligned, workspace);
  return copies.around(plan_on(aligned), workspace);
}

/// Whether the sequences that are decoded should get a kernel of their own. Packed queries with
/// far more keys continue sequences in a cache, and most of those have one new token.
bool decodes_apart(const AttentionProblem& p, const Workspace& workspace) {
  constexpr double kFewestKeys = 1024;
  const Sequences& s = p.sequences;
  const bool is_bounded = s.max_query_length > 0 && s.max_query_length <= kFewQueries;
  if (!has_ragged_queries(s) || is_bounded || s.min_query_length >= kFewQueries) return false;
  if (workspace.is_batch_invariant()) return true;
  const ck_tile::AttentionArgs args = call_of(p).args;
  const int sequences = args.partition.sequences;
  const double keys = typical_length(args.keys, sequences);
  return workspace.is_ample() && s.query_starts && p.splits < 1 && keys >= kFewestKeys &&
         keys >= 2 * typical_length(args.partition.rows, sequences);
}

}  // namespace

Draft plan(const AttentionProblem& problem, const Kernel& kernel, Workspace& workspace) {
  if (!decodes_apart(problem, workspace)) return plan_sequences(problem, kernel, workspace, false);
  AttentionProblem decodes = problem;
  decodes.sequences.max_query_length = kFewQueries;
  if (problem.query.lengths[2] <= kFewQueries)
    return plan_sequences(decodes, kernel, workspace, false);
  AttentionProblem prefills = problem;
  prefills.sequences.min_query_length = kFewQueries;
  Draft draft =
      workspace.briefly([&] { return plan_sequences(prefills, kernel, workspace, true); });
  return draft.refusal.empty() ? draft.then(inner_plan(decodes, workspace)) : draft;
}

Draft plan(const SageAttentionProblem& p, const Kernel& kernel, Workspace& workspace) {
  if ((p.precision == SagePrecision::f8) != is_float8(kernel.spec.type))
    return {fmt::format("it multiplies queries and keys in {}", name_of(kernel.spec.type))};
  const Call call = call_of(p);
  if (size_of(call.type) == 1) {
    if (call.value_type != kernel.spec.value_type)
      return {fmt::format("its values hold {}", name_of(kernel.spec.value_type))};
    const bool reads_in_place = !kernel.is_for_hopper() && why_unsuited(call, kernel).empty();
    return reads_in_place ? plan_call(call, kernel, 0, workspace)
                          : plan_prepared(p, call, kernel, workspace);
  }

  // Without a workspace for the quantised inputs it is plain attention, so accepting promises that.
  if (instances_for("fmha_fwd", call.type).empty())
    return {fmt::format("the library was built without attention in {}", name_of(call.type))};
  if (p.precision == SagePrecision::unquantized) {
    if (!kernel.is_general()) return {"it quantises"};
  } else {
    Workspace unused = workspace;
    Draft quantized = plan_prepared(p, call, kernel, workspace.is_ample() ? workspace : unused);
    if (workspace.is_ample() || !quantized.refusal.empty()) return quantized;
  }
  return inner_plan(AttentionProblem{p.query, p.key, p.value, p.out, p.scale, p.mask, p.sequences},
                    workspace);
}

Draft plan(const GemmGemmProblem& problem, const Kernel& kernel, Workspace& workspace) {
  return plan_call(call_of(problem), kernel, 1, workspace);
}

}  // namespace ck::attention
