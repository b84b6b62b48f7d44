// A batch of scaled GEMMs. Each has launches of its own, and all use the same workspace in turn.
#include <utility>
#include <vector>

#include "ops/quant/plan.hpp"
#include "ops/quant/shapes.hpp"

namespace ck::quant {

Draft plan_batch(const ScaledGemmProblem& p, const Kernel& kernel, Workspace& workspace) {
  // `Draft::then` would nest the records as deep as the batch is long.
  std::vector<Draft> entries;
  double microseconds = 0;
  for (std::int64_t i = 0; i < p.c.lengths[0]; ++i) {
    Draft entry = workspace.briefly([&] { return plan(entry_of(p, i), kernel, workspace); });
    if (!entry.refusal.empty()) return entry;
    microseconds += entry.microseconds;
    entries.push_back(std::move(entry));
  }
  return {.microseconds = microseconds,
          .record = [entries = std::move(entries)](Launches& launches) {
            for (const Draft& entry : entries) entry.record(launches);
          }};
}

}  // namespace ck::quant
