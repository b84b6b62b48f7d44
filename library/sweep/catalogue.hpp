// The instances outside the GEMMs.
#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <vector>

#include "ck/instance.hpp"
#include "sweep/fields.hpp"
#include "sweep/plan.hpp"

namespace ck::sweep {

class SweepInstance final : public Instance {
 public:
  explicit SweepInstance(const Kernel& kernel);

  const Kernel& kernel() const { return kernel_; }
  bool is_listed_for(const ListKey& key) const;
  /// For a valid problem of its operation.
  Plan plan(const Problem& problem, bool has_workspace) const;

 private:
  std::string why_declined(const Problem& problem) const override;
  std::size_t scratch_bytes(const Problem& problem) const override;
  void enqueue(const Problem& problem, hipStream_t stream, void* workspace) const override;

  Kernel kernel_;
};

/// A client sizes its workspace without pointers, so no address may change a choice or a size.
Problem without_pointers(Problem problem);

/// Among the problem's eligible kernels that suit its addresses, within so much workspace.
Plan fastest_plan(const Problem& problem, std::size_t workspace_bytes,
                  const std::function<bool(const Kernel&)>& is_eligible);

/// Each operation's general instance comes before its others.
const std::vector<const SweepInstance*>& catalogue();

/// A view of those that are listed for `key`.
inline auto listed_for(const ListKey& key) {
  return std::views::filter(catalogue(),
                            [key](const SweepInstance* each) { return each->is_listed_for(key); });
}

}  // namespace ck::sweep
