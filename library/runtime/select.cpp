// The public calls of `ck/plan.hpp` and `ck/select.hpp`.
#include "ck/select.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <tuple>

#include "runtime/logging.hpp"
#include "runtime/prepared.hpp"

namespace ck {
namespace {

Request selection(const SelectOptions& options) {
  return {.tuning = find_tuning(options.tuning_file),
          .limit = options.has_workspace ? SIZE_MAX : 0,
          .assumes_alignment = true,
          .is_batch_invariant = options.batch_invariant};
}

void require_valid(const Problem& problem) {
  if (const std::string why = why_invalid(problem); !why.empty()) throw std::runtime_error(why);
}

}  // namespace

const Instance& Plan::instance() const { return *prepared_->choice().instance; }

std::size_t Plan::workspace_bytes() const { return prepared_->workspace_bytes(); }

void Plan::run(const std::vector<const void*>& pointers, hipStream_t stream,
               void* workspace) const {
  prepared_->run(pointers, stream, workspace);
}

Plan prepare(const Problem& problem, const PrepareOptions& options) {
  Request request{.limit = limit_within(options.workspace_limit),
                  .is_batch_invariant = options.batch_invariant};
  if (options.instance == nullptr) {
    request.tuning = find_tuning(options.tuning_file);
    request.logs = true;
  } else if (request.instance = dynamic_cast<const Planner*>(options.instance); !request.instance) {
    throw std::runtime_error(options.instance->name() + " is not one of the library's instances");
  }
  auto prepared = prepared_for(problem, request);
  prepared->launches();
  return Plan(std::move(prepared));
}

void run(const Problem& problem, hipStream_t stream, void* workspace, std::size_t workspace_bytes) {
  const Plan plan =
      prepare(problem, {.workspace_limit = workspace == nullptr ? 0 : workspace_bytes});
  if (logging_enabled()) log_event(plan.instance(), "selected");
  plan.run(pointers_of(problem), stream, workspace);
}

const Instance& select(const Problem& problem, const SelectOptions& options) {
  Request request = selection(options);
  request.logs = true;
  return *prepared_for(problem, request)->choice().instance;
}

std::vector<Verdict> explain(const Problem& problem, const SelectOptions& options) {
  const Request request = selection(options);
  require_valid(problem);
  if (const std::string why = why_device_unusable(); !why.empty()) throw std::runtime_error(why);
  const Found found = find_prepared(problem, request);
  const Choice chosen = found.prepared ? found.prepared->choice() : Choice{};
  const std::vector<Estimate> estimates = estimates_for(
      with_stand_ins(problem, StandIns::first, true), request.limit, options.batch_invariant);

  std::vector<Verdict> verdicts;
  for (const Planner* instance : family_of(problem).candidates(problem)) {
    Verdict verdict{instance, HUGE_VAL, instance->why_unsupported(problem)};
    if (verdict.refusal.empty()) verdict.refusal = why_never_selected(*instance);
    const auto estimate = std::ranges::find(estimates, instance, &Estimate::instance);
    if (estimate != estimates.end() && verdict.refusal.empty()) {
      verdict.microseconds = estimate->microseconds;
    }
    if (instance == chosen.instance) verdict = {instance, chosen.microseconds, {}, chosen.tuned};
    verdicts.push_back(verdict);
  }
  std::ranges::stable_sort(verdicts, {}, [&](const Verdict& verdict) {
    return std::tuple{verdict.instance != chosen.instance, !verdict.refusal.empty(),
                      verdict.microseconds};
  });
  return verdicts;
}

std::string describe(const Problem& problem) {
  require_valid(problem);
  return family_of(problem).describe(problem).text;
}

}  // namespace ck
