#pragma once

#include <span>

#include "gemm/kernel_instance.hpp"

namespace ck::gemm {

/// Runs a `GroupedGemmProblem`, whose groups travel as kernel arguments, and, unless it is a
/// Hopper kernel, an `IndirectGemmProblem`. It needs no workspace.
class GroupedGemmInstance final : public KernelInstance {
 public:
  using KernelInstance::KernelInstance;

 private:
  std::string why_declined(const Problem& problem) const override;
  std::size_t scratch_bytes(const Problem& /*problem*/) const override { return 0; }
  void enqueue(const Problem& problem, hipStream_t stream, void* workspace) const override;

  std::string why_group_declined(const GemmProblem& group) const;
  void enqueue_fused(const Problem& problem, hipStream_t stream) const;
  void launch_groups(std::span<const Matrices> groups, hipStream_t stream) const;
};

}  // namespace ck::gemm
