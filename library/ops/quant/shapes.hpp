// What makes a scaled or a sparse GEMM invalid. Each throws an `Inconsistency`.
#pragma once

#include "ck/problem.hpp"
#include "runtime/fields.hpp"

namespace ck::quant {

/// Sums of so many products of i8 fit i32.
inline constexpr int kLongestRun = 1 << 16;

inline bool is_batch(const ScaledGemmProblem& p) { return p.c.lengths.size() == 3; }

/// One GEMM of a batch.
inline ScaledGemmProblem entry_of(ScaledGemmProblem batch, std::int64_t index) {
  for_each_tensor(batch, [&](std::string_view /*name*/, auto& tensor) {
    narrow(tensor, 0, index, 1);
    tensor.lengths.erase(tensor.lengths.begin());
    tensor.strides.erase(tensor.strides.begin());
  });
  return batch;
}

inline bool is_shuffled(const std::optional<InputTensor>& scale) {
  return scale && scale->lengths.size() == shuffled_scale_lengths(0, 0).size();
}

/// K, and the columns of B.
inline std::int64_t depth_of(const ScaledGemmProblem& p) {
  return p.a.lengths[1] * values_in(p.a.type);
}
inline std::int64_t columns_of(const ScaledGemmProblem& p) {
  return p.c.lengths[1] * (p.gate ? 2 : 1);
}

/// A GEMM without a K, which applies the problem's steps to its product.
GemmProblem steps_of(const ScaledGemmProblem& p, const InputTensor& product);

/// Of weights, and of what goes with them.
void check_weight_type(const char* name, DataType type, WeightFormat format, std::int64_t k);
void check_blocks(int block_rows, int block_k);
void check_group_scale(const char* name, const std::optional<InputTensor>& scale,
                       const std::vector<std::int64_t>& lengths);
void check_zero(const char* name, const std::optional<InputTensor>& zero, DataType of_weights,
                const std::vector<std::int64_t>& lengths);

void check(const ScaledGemmProblem& given);
void check(const UnpackWeightsProblem& p);
void check(const PackWeightsProblem& p);
void check(const SparseGemmProblem& p);
void check(const CompressProblem& p);

}  // namespace ck::quant
