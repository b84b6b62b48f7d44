#include "runtime/choice.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/fields.hpp"

namespace ck {
namespace {

/// No plan asks for more, unless nothing else can run the problem.
std::size_t ceiling_of(const Problem& problem) {
  constexpr double kAlwaysAllowed = (1 << 30) - 2 * Workspace::kAlignment;
  double operands = 0;
  for_each_tensor(problem,
                  [&](std::string_view /*name*/, const auto& each) { operands += bytes_of(each); });
  return static_cast<std::size_t>(std::clamp(2 * operands, kAlwaysAllowed, 0x1p62));
}

std::optional<Choice> attempt(const Problem& problem, const Planner& instance, std::size_t room,
                              std::size_t limit, bool is_batch_invariant = false) {
  Workspace workspace(stand_in(StandIns::first, 0), room, is_batch_invariant);
  const Draft draft = instance.draft(problem, workspace);
  if (!draft.refusal.empty() || workspace.bytes() > limit) return {};
  return Choice{&instance, room, workspace.bytes(), draft.microseconds};
}

/// With all the workspace that it likes, or else with only what it needs.
std::optional<Choice> attempt(const Problem& problem, const Planner& instance, std::size_t limit) {
  const std::optional<Choice> ample = attempt(problem, instance, limit, limit);
  return ample || limit == 0 ? ample : attempt(problem, instance, 0, limit);
}

/// Takes estimates out, fastest first, until one suits. The first nearly always does.
std::optional<Choice> fastest(const Problem& problem, std::vector<Estimate> estimates,
                              std::size_t room, std::size_t limit,
                              bool is_batch_invariant = false) {
  while (!estimates.empty()) {
    const auto best = std::ranges::min_element(estimates, {}, &Estimate::microseconds);
    if (why_never_selected(*best->instance).empty()) {
      if (std::optional<Choice> choice =
              attempt(problem, *best->instance, room, limit, is_batch_invariant)) {
        choice->microseconds = best->microseconds;
        return choice;
      }
    }
    estimates.erase(best);
  }
  return {};
}

std::optional<Choice> by_estimate(const Problem& problem, std::size_t limit) {
  const Family& family = family_of(problem);
  const std::vector<Estimate> estimates = family.estimate(problem, limit, false);
  const std::optional<Choice> ample = fastest(problem, estimates, limit, limit);
  const auto is_faster = [&](const Estimate& each) {
    return each.microseconds < ample->microseconds;
  };
  if (limit == 0 || (ample && std::ranges::none_of(estimates, is_faster))) return ample;
  // One that did not fit may still be the fastest without its optional workspace.
  const std::optional<Choice> frugal =
      fastest(problem, family.estimate(problem, 0, false), 0, limit);
  return !ample || (frugal && frugal->microseconds < ample->microseconds) ? frugal : ample;
}

}  // namespace

std::string why_never_selected(const Instance& instance) {
  if (instance.traits().automatic) return "it only runs the selected instance";
  return instance.traits().deterministic ? "" : "its last bits vary between runs";
}

std::vector<Estimate> estimates_for(const Problem& problem, std::size_t limit,
                                    bool is_batch_invariant) {
  return family_of(problem).estimate(problem, std::min(limit, ceiling_of(problem)),
                                     is_batch_invariant);
}

std::optional<Choice> choose_invariantly(const Problem& problem, const Planner* wanted,
                                         std::size_t limit) {
  std::vector<Estimate> estimates = estimates_for(problem, SIZE_MAX, true);
  if (wanted != nullptr) estimates.push_back({wanted, 0});
  for (const Planner* each : family_of(problem).candidates(problem))
    estimates.push_back({each, HUGE_VAL});
  const std::optional<Choice> choice =
      fastest(problem, std::move(estimates), ceiling_of(problem), SIZE_MAX, true);
  return choice && choice->workspace_bytes <= limit ? choice : std::nullopt;
}

std::optional<Choice> choose(const Problem& problem, const Planner* wanted, const Tuning* tuning,
                             std::size_t limit) {
  const std::size_t usual = std::min(limit, ceiling_of(problem));
  if (wanted != nullptr) {
    if (const std::optional<Choice> choice = attempt(problem, *wanted, usual)) return choice;
  }
  if (tuning != nullptr) {
    // A winner was timed with its workspace, and may be slow without it.
    std::optional<Choice> choice =
        fastest(problem, tuning->winners_of(problem), ceiling_of(problem), usual);
    if (choice) {
      choice->tuned = true;
      return choice;
    }
  }
  if (const std::optional<Choice> choice = by_estimate(problem, usual)) return choice;
  for (const Planner* instance : family_of(problem).candidates(problem)) {
    if (!why_never_selected(*instance).empty()) continue;
    if (std::optional<Choice> choice = attempt(problem, *instance, limit)) {
      choice->microseconds = HUGE_VAL;
      return choice;
    }
  }
  return {};
}

}  // namespace ck
