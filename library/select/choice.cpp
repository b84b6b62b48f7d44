#include "select/choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "compat/logging.hpp"
#include "device.hpp"
#include "select/cache.hpp"
#include "select/family.hpp"
#include "select/problem_log.hpp"

namespace ck {
namespace {

/// Room for some 28,000 GEMMs.
constexpr std::size_t kCachedNumbers = 1 << 20;

/// Takes estimates out, cheapest first, until one's instance suits. The first nearly always does.
Verdict cheapest(std::vector<Estimate> estimates, const auto& suits) {
  while (!estimates.empty()) {
    const auto best = std::ranges::min_element(estimates, {}, &Estimate::microseconds);
    if (suits(*best->instance)) return {best->instance, best->microseconds};
    estimates.erase(best);
  }
  return {};
}

std::string why_nothing_accepts(const Problem& problem) {
  const Family& family = family_of(problem);
  const std::vector<const Instance*> candidates = family.candidates(problem);
  return fmt::format("no instance can run {}: {}", family.describe(problem).text,
                     candidates.empty() ? "the library was built without these types"
                                        : candidates[0]->why_unsupported(problem));
}

/// Only a miss logs, so `logs` is part of the key. A failure is not kept, since its cause may pass.
Choice remembered(const Problem& problem, const Tuning* tuning, bool has_workspace, bool logs) {
  static auto& cache = *new Cache<Choice>(kCachedNumbers);  // Clients' statics may outlive ours.
  const auto device = reinterpret_cast<std::uintptr_t>(&current_device());
  const std::uint64_t file = tuning == nullptr ? 0 : tuning->serial;
  if (const auto known = cache.find(device, file, has_workspace, logs, problem)) return *known;

  const Verdict verdict = decide(problem, tuning, has_workspace);
  if (verdict.instance == nullptr) return {};
  if (logs) log_problem(problem);
  const Choice choice{verdict.instance, verdict.instance->workspace_bytes(problem),
                      verdict.microseconds};
  cache.insert(choice, device, file, has_workspace, logs, problem);
  return choice;
}

}  // namespace

const Family& family_of(const Problem& problem) {
  if (const std::string why = why_invalid(problem); !why.empty()) throw std::runtime_error(why);
  return **std::ranges::find_if(kFamilies, [&](const Family* each) { return each->owns(problem); });
}

std::string why_not_selectable(const Instance& instance, const Problem& problem) {
  std::string why = instance.why_unsupported(problem);
  if (!why.empty()) return why;
  if (instance.traits().automatic) return "it only runs the selected instance";
  return instance.traits().deterministic ? "" : "its last bits vary between runs";
}

Verdict decide(const Problem& problem, const Tuning* tuning, bool has_workspace) {
  const Family& family = family_of(problem);
  if (const std::string why = why_device_unusable(); !why.empty()) throw std::runtime_error(why);
  const auto accepts = [&](const Instance& instance) {
    return why_not_selectable(instance, problem).empty();
  };

  if (tuning != nullptr) {
    // A winner was timed with its workspace, and may be slow without it.
    Verdict winner = cheapest(tuning->winners_of(problem), [&](const Instance& instance) {
      return accepts(instance) && (has_workspace || instance.workspace_bytes(problem) == 0);
    });
    winner.tuned = true;
    if (winner.instance != nullptr) return winner;
  }

  std::vector<Estimate> estimates;
  family.estimate(problem, has_workspace, estimates);
  Verdict best = cheapest(std::move(estimates), accepts);
  if (best.instance != nullptr) return best;
  for (const Instance* instance : family.candidates(problem)) {
    if (accepts(*instance)) return {instance, HUGE_VAL};
  }
  return {};
}

Choice choose(const Problem& problem, const Tuning* tuning, bool has_workspace) {
  const Choice choice = remembered(problem, tuning, has_workspace, /*logs=*/true);
  if (choice.instance == nullptr) throw std::runtime_error(why_nothing_accepts(problem));
  return choice;
}

Choice choose_inner(const Problem& problem, bool has_workspace) {
  return remembered(problem, nullptr, has_workspace, /*logs=*/false);
}

void launch_choice(const Problem& problem, const Tuning* tuning, hipStream_t stream,
                   void* workspace, std::size_t workspace_bytes) {
  Choice choice = choose(problem, tuning, true);
  if (choice.workspace_bytes > (workspace == nullptr ? 0 : workspace_bytes)) {
    choice = choose(problem, tuning, false);
    workspace = nullptr;
  }
  if (logging_enabled()) log_event(*choice.instance, "selected");
  choice.instance->launch(problem, stream, workspace);
}

}  // namespace ck
