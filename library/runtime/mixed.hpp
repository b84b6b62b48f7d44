// Which products of narrow operands run in 8 bits, and which are dequantized. That decides the list
// of instances that a problem belongs to.
#pragma once

#include <optional>

#include "ck/problem.hpp"
#include "platform/f8_encodings.hpp"

namespace ck {

inline bool is_absent_or_f32(const std::optional<InputTensor>& scale) {
  return !scale || scale->type == DataType::f32;
}

/// Whether B is dequantized. A narrow A is then dequantized to bf16.
inline bool is_mixed(const ScaledGemmProblem& p) {
  return bits_of(p.a.type) != 8 || weight_type(p.b.type, p.b_format) != p.a.type ||
         p.block_k % 64 != 0 || !is_absent_or_f32(p.a_scale) || !is_absent_or_f32(p.b_scale) ||
         p.b_zero || p.b_factor;
}

/// Whether the rows that meet the weights are quantised to their f8, as in a `MoeProblem`.
inline bool quantizes_tokens(const ExpertsProblem& p) {
  const auto is_by_row = [](const std::optional<InputTensor>& scale) {
    return is_absent_or_f32(scale) &&
           (!scale || (scale->lengths.size() == 3 && scale->lengths[2] == 1));
  };
  return is_built_f8(p.w1.type) && p.w1.lengths.size() == 3 && p.w2.lengths.size() == 3 &&
         p.block_n == 1 && is_by_row(p.w1_scale) && is_by_row(p.w2_scale) && !p.w1_factor &&
         !p.w2_factor;
}

}  // namespace ck
