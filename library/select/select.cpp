#include "ck/select.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "select/choice.hpp"
#include "select/family.hpp"

namespace ck {

const Instance& select(const Problem& problem, const SelectOptions& options) {
  return *choose(problem, find_tuning(options.tuning_file).get(), options.has_workspace).instance;
}

void run(const Problem& problem, hipStream_t stream, void* workspace, std::size_t workspace_bytes) {
  launch_choice(problem, find_tuning({}).get(), stream, workspace, workspace_bytes);
}

std::vector<Verdict> explain(const Problem& problem, const SelectOptions& options) {
  const Verdict chosen =
      decide(problem, find_tuning(options.tuning_file).get(), options.has_workspace);
  const Family& family = family_of(problem);
  std::vector<Estimate> estimates;
  family.estimate(problem, options.has_workspace, estimates);

  std::vector<Verdict> verdicts;
  for (const Instance* instance : family.candidates(problem)) {
    Verdict verdict{instance, HUGE_VAL, why_not_selectable(*instance, problem)};
    const auto estimate = std::ranges::find(estimates, instance, &Estimate::instance);
    if (estimate != estimates.end() && verdict.refusal.empty()) {
      verdict.microseconds = estimate->microseconds;
    }
    verdicts.push_back(instance == chosen.instance ? chosen : verdict);
  }
  std::ranges::stable_sort(verdicts, {}, [&](const Verdict& verdict) {
    return std::tuple{verdict.instance != chosen.instance, !verdict.refusal.empty(),
                      verdict.microseconds};
  });
  return verdicts;
}

std::string describe(const Problem& problem) { return family_of(problem).describe(problem).text; }

}  // namespace ck
