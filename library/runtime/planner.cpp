// An instance's own calls, and the parts from which planners compose drafts.
#include "runtime/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ck/plan.hpp"
#include "runtime/cache.hpp"
#include "runtime/logging.hpp"
#include "runtime/prepared.hpp"

namespace ck {

Draft& Draft::then(Draft next) {
  if (refusal.empty()) refusal = std::move(next.refusal);
  microseconds += next.microseconds;
  record = [first = std::move(record), second = std::move(next.record)](Launches& launches) {
    first(launches);
    second(launches);
  };
  return *this;
}

Draft inner_plan(const Problem& problem, Workspace& workspace) {
  Found found = find_prepared(
      problem, {.limit = workspace.room(), .is_batch_invariant = workspace.is_batch_invariant()});
  if (!found.prepared) return {std::move(found.refusal)};
  const Choice& choice = found.prepared->choice();
  const char* start = workspace.briefly([&] { return workspace.take(choice.workspace_bytes); });
  return {
      .microseconds = choice.microseconds,
      .record = [inner = found.prepared, start, pointers = pointers_of(problem)](
                    Launches& launches) { launches.append(inner->launches(), {start, pointers}); }};
}

Draft Planner::draft(const Problem& problem, Workspace& workspace) const {
  const std::string& device = current_device().target;
  if (names_target(target(), device)) return plan(problem, workspace);
  return {fmt::format("it was built for {}, and this device is {}", target(), device)};
}

std::string Planner::why_unsupported(const Problem& problem) const {
  constexpr std::size_t kCachedNumbers = 1 << 18;
  static auto& supported = *new Cache<bool>(kCachedNumbers);  // Clients' statics may outlive ours.
  const std::array context{reinterpret_cast<std::uintptr_t>(&current_device()),
                           reinterpret_cast<std::uintptr_t>(this)};
  if (supported.find(context, Alignment::element, problem)) return {};

  std::string why = why_invalid(problem);
  if (why.empty()) why = why_device_unusable();
  Workspace none(stand_in(StandIns::first, 0), 0);
  if (why.empty()) why = draft(with_stand_ins(problem, StandIns::first, true), none).refusal;
  if (why.empty()) supported.insert(true, context, Alignment::element, problem);
  return why;
}

std::size_t Planner::workspace_bytes(const Problem& problem) const {
  const Found found = find_prepared(problem, {.instance = this, .assumes_alignment = true});
  return found.prepared ? found.prepared->workspace_bytes() : 0;
}

void Planner::launch(const Problem& problem, hipStream_t stream, void* workspace) const {
  // The caller's workspace has the size for aligned pointers, and only others need a second look.
  const std::vector<const void*> pointers = pointers_of(problem);
  const bool are_aligned = std::ranges::all_of(
      pointers, [](const void* each) { return ck_tile::is_aligned(each, ck_tile::kChunkBytes); });
  std::size_t limit = 0;
  if (workspace != nullptr) limit = are_aligned ? SIZE_MAX : limit_within(workspace_bytes(problem));
  const auto prepared = prepared_for(problem, {.instance = this, .limit = limit});
  if (traits().automatic && logging_enabled()) log_event(*prepared->choice().instance, "selected");
  prepared->run(pointers, stream, workspace);
}

}  // namespace ck
