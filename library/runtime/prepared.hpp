// The one way from a problem to its launches, and the cache in front of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/choice.hpp"

namespace ck {

struct Request {
  /// Without one, selection decides.
  const Planner* instance = nullptr;
  std::shared_ptr<const Tuning> tuning = {};
  /// Of an aligned workspace.
  std::size_t limit = SIZE_MAX;
  /// A client may ask without pointers, and keep the answer for any.
  bool assumes_alignment = false;
  /// For `CK_LOG_PROBLEMS`.
  bool logs = false;
  bool is_batch_invariant = false;
};

/// What a `Plan` refers to.
class PreparedProblem {
 public:
  /// The problem has the first stand-ins.
  PreparedProblem(Problem problem, Request request, const Choice& choice);

  const Choice& choice() const { return choice_; }
  /// With room to align it.
  std::size_t workspace_bytes() const;
  /// They are recorded at their first use, since selection prices many inner plans that never run.
  const Launches& launches() const;
  void run(const std::vector<const void*>& pointers, hipStream_t stream, void* workspace) const;

 private:
  bool suits(const std::vector<const void*>& pointers, const void* workspace) const;

  Problem problem_;
  std::vector<const void*> stand_ins_;
  /// Whether the pointer leads to elements, and so cannot be null.
  std::vector<bool> is_needed_;
  Request request_;
  const Device* device_;
  Choice choice_;
  mutable std::once_flag recorded_;
  mutable Launches launches_;
};

/// One of the two is set.
struct Found {
  std::shared_ptr<const PreparedProblem> prepared = {};
  std::string refusal = {};
};

/// Only a miss in the cache validates and selects. A refusal is not kept, since its cause may pass.
Found find_prepared(const Problem& problem, const Request& request);

/// The same, but it throws `std::runtime_error` with the refusal.
std::shared_ptr<const PreparedProblem> prepared_for(const Problem& problem, const Request& request);

/// The `limit` that a workspace of any alignment gives.
constexpr std::size_t limit_within(std::size_t workspace_bytes) {
  if (workspace_bytes == SIZE_MAX) return SIZE_MAX;
  return workspace_bytes - std::min(workspace_bytes, Workspace::kAlignment);
}

Problem with_stand_ins(Problem problem, StandIns set, bool assumes_alignment);

}  // namespace ck
