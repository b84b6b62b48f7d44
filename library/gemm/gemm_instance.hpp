#pragma once

#include "gemm/kernel_instance.hpp"

namespace ck::gemm {

/// Runs a `GemmProblem`: copies of the operands that need one, the kernel, and the sum of its
/// partial results.
class GemmInstance final : public KernelInstance {
 public:
  using KernelInstance::KernelInstance;

 private:
  struct Plan;

  std::string why_declined(const Problem& problem) const override;
  std::size_t scratch_bytes(const Problem& problem) const override;
  void enqueue(const Problem& problem, hipStream_t stream, void* workspace) const override;

  Plan plan(const GemmProblem& problem, bool may_cut) const;
  bool needs_general(const Plan& plan, bool has_workspace) const;
  void multiply(const GemmProblem& gemm, const Plan& plan, char* partial_sums,
                hipStream_t stream) const;
};

}  // namespace ck::gemm
