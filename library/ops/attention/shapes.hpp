// What makes an attention problem invalid.
#pragma once

#include <cstdint>

#include "ck/problems/attention.hpp"

namespace ck::attention {

// Each throws a `Inconsistency`.
void check(const AttentionProblem& problem);
void check(const AttentionBackwardProblem& problem);
void check(const SageAttentionProblem& problem);
void check(const GemmGemmProblem& problem);
void check(const AppendKvProblem& problem);

inline AttentionProblem forward_of(const AttentionBackwardProblem& p) {
  const auto as_output = [](const InputTensor& tensor) {
    return OutputTensor{const_cast<void*>(tensor.data), tensor.type, tensor.lengths,
                        tensor.strides};
  };
  AttentionProblem forward{
      p.query,     p.key,  p.value,    as_output(p.out), p.scale,        p.mask,
      p.sequences, {},     p.soft_cap, p.bias,           p.alibi_slopes, as_output(p.log_sum_exp),
      p.dropout,   p.seed, p.offset,   p.device_seed,    p.device_offset};
  forward.sinks = p.sinks;
  return forward;
}

/// The tokens that share a scale, or 0 in a mode without blocks.
struct ScaleBlocks {
  int query = 0;
  int key = 0;
};

constexpr ScaleBlocks blocks_of(SageScaleMode mode) {
  if (mode == SageScaleMode::per_block) return {128, 128};
  if (mode == SageScaleMode::per_warp) return {32, 64};
  return mode == SageScaleMode::per_thread ? ScaleBlocks{4, 16} : ScaleBlocks{};
}

inline bool has_ragged_queries(const Sequences& sequences) {
  return sequences.query_starts || sequences.query_lengths || sequences.cumulative_query_lengths;
}

inline std::int64_t count_of(const Sequences& sequences, const InputTensor& query) {
  return sequences.query_starts ? sequences.query_starts->lengths[0] - 1 : query.lengths[0];
}

/// Of a query or a key, whose bytes may hold two.
inline std::int64_t features_of(const SageAttentionProblem& problem) {
  const bool packed =
      problem.precision == SagePrecision::int4 && problem.query.type == DataType::i8;
  return problem.query.lengths[3] * (packed ? 2 : 1);
}

}  // namespace ck::attention
