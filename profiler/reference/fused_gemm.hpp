#pragma once

#include <span>

#include "profiler/verify/verify.hpp"

namespace ck::profiler {

/// As `reference_gemm`, with the problem's epilogue, means and norm, which it computes on the host.
/// `expected` is device memory for C, and then for the two means if the problem has them.
void reference_fused_gemm(const GemmProblem& problem, std::span<Expected* const> expected);

/// A result may lie wherever the steps take the ends of its sum's interval.
std::vector<Expected> after_steps(const std::vector<EpilogueStep>& epilogue,
                                  const std::vector<InputTensor>& d_tensors, const OutputTensor& c,
                                  const std::vector<Expected>& sums);

}  // namespace ck::profiler
