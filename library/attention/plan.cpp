#include "attention/plan.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "attention/sage_inputs.hpp"
#include "attention/schedule.hpp"
#include "sweep/catalogue.hpp"

namespace ck::attention {
namespace {

using sweep::Kernel;
using sweep::Plan;

Plan plan_call(const Call& call, const Kernel& kernel, int splits) {
  if (std::string why = why_unsuited(call, kernel); !why.empty()) return {std::move(why)};
  const Schedule schedule = schedule_of(call, kernel, splits);
  return {
      .workspace_bytes = schedule.workspace_bytes,
      .microseconds = schedule.microseconds,
      .aligned = is_aligned_for(call, kernel),
      .enqueue = [call, &kernel, tiling = schedule.tiling](hipStream_t stream, char* workspace) {
        launch(call, kernel, tiling, stream, workspace);
      }};
}

/// Hopper's tiles hold one head. In decoding, the heads that share keys can pose as its tokens, if
/// nothing depends on a query's head or position. The keys are then read once.
AttentionProblem with_heads_as_tokens(AttentionProblem p) {
  const Sequences& s = p.sequences;
  const std::int64_t key_heads = p.key.lengths[1];
  const bool sees_all = p.mask.left < 0 && (p.mask.right < 0 || p.mask.bottom_right);
  if (p.query.lengths[2] != 1 || p.query.lengths[1] <= key_heads || !sees_all || s.query_starts ||
      s.query_lengths || s.cumulative_query_lengths || s.min_query_length > 0 || p.bias ||
      p.alibi_slopes || p.dropout > 0 || p.random) {
    return p;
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
  return p;
}

Plan plan_in_16_bits(const SageAttentionProblem& p, bool has_workspace) {
  const auto any = [](const Kernel& /*kernel*/) { return true; };
  const AttentionProblem plain{p.query, p.key, p.value, p.out, p.scale, p.mask, p.sequences};
  const Problem shapes = sweep::without_pointers(plain);
  const std::size_t bytes =
      has_workspace ? sweep::fastest_plan(shapes, SIZE_MAX, any).workspace_bytes : 0;
  Plan plan = sweep::fastest_plan(plain, bytes, any);
  plan.workspace_bytes = bytes;
  return plan;
}

Plan plan_prepared(const SageAttentionProblem& problem, const Call& given, const Kernel& kernel) {
  const SageInputs inputs(given, problem.precision, kernel.is_for_hopper(), nullptr);
  if (std::string why = why_unsuited(inputs.call(), kernel); !why.empty()) return {std::move(why)};
  const Schedule schedule = schedule_of(inputs.call(), kernel, 0);
  return {.workspace_bytes = inputs.bytes() + schedule.workspace_bytes,
          .microseconds = inputs.microseconds() + schedule.microseconds,
          .aligned = is_aligned_for(inputs.call(), kernel),
          .enqueue = [given, precision = problem.precision, &kernel, tiling = schedule.tiling](
                         hipStream_t stream, char* workspace) {
            const SageInputs placed(given, precision, kernel.is_for_hopper(), workspace);
            placed.prepare(stream);
            launch(placed.call(), kernel, tiling, stream, workspace + placed.bytes());
          }};
}

Plan plan_sage(const SageAttentionProblem& problem, const Kernel& kernel, bool has_workspace) {
  if ((problem.precision == SagePrecision::f8) != (kernel.type == sweep::kF8))
    return {
        fmt::format("it multiplies queries and keys in {}", ck::name_of(kernel.attention.type))};
  const Call call = call_of(problem);
  const bool is_quantized = size_of(call.type) == 1;
  // A run without a workspace is plain attention, so accepting promises that too.
  if (!is_quantized && sweep::listed_for({"fmha_fwd", call.type}).empty())
    return {fmt::format("the library was built without attention in {}", ck::name_of(call.type))};
  if (problem.precision == SagePrecision::unquantized && !kernel.general) return {"it quantises"};
  if (problem.precision == SagePrecision::unquantized || (!is_quantized && !has_workspace))
    return plan_in_16_bits(problem, has_workspace);
  if (is_quantized && !kernel.is_for_hopper() && why_unsuited(call, kernel).empty())
    return plan_call(call, kernel, has_workspace ? 0 : 1);
  if (has_workspace) return plan_prepared(problem, call, kernel);
  return sweep::fastest_plan(problem, 0, [&](const Kernel& other) {
    return !other.is_for_hopper() && why_unsuited(call, other).empty();
  });
}

}  // namespace

std::string name_of(const Kernel& kernel) {
  const auto& [type, value_type, scoring, config] = kernel.attention;
  std::string name = fmt::format("{}_{}", kernel.operation, ck::name_of(type));
  if (kernel.general) return name + "_general";
  name += fmt::format("_d{}", config.head);
  if (config.value != config.head) name += fmt::format("v{}", config.value);
  constexpr std::array kPipelines{"", "", "_async", "_hopper"};
  return fmt::format("{}_{}x{}{}{}", name, config.rows, config.keys,
                     kPipelines.at(static_cast<int>(config.pipeline)),
                     scoring == ck_tile::Scoring::adjusted ? "_adjusted" : "");
}

Plan plan_attention(const Problem& problem, const Kernel& kernel, bool has_workspace) {
  if (const auto* fmha = std::get_if<AttentionProblem>(&problem)) {
    const Call call =
        kernel.is_for_hopper() ? call_of(with_heads_as_tokens(*fmha)) : call_of(*fmha);
    return plan_call(call, kernel, has_workspace ? fmha->splits : 1);
  }
  if (const auto* sage = std::get_if<SageAttentionProblem>(&problem))
    return plan_sage(*sage, kernel, has_workspace);
  return plan_call(call_of(std::get<GemmGemmProblem>(problem)), kernel, 1);
}

}  // namespace ck::attention
