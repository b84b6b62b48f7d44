// Selection and fallback. The problems are valid and have stand-ins, and the device is usable.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "runtime/family.hpp"
#include "runtime/tuning.hpp"

namespace ck {

struct Choice {
  const Planner* instance;
  /// The limit of the `Workspace` with which it was drafted, and what it took of that.
  std::size_t room;
  std::size_t workspace_bytes;
  double microseconds;
  bool tuned = false;
};

/// The first that accepts and fits `limit` among: the `wanted` instance, the tuned winners, the
/// family's estimates from the fastest on, and the other candidates. `wanted` and `tuning` may be
/// null.
std::optional<Choice> choose(const Problem& problem, const Planner* wanted, const Tuning* tuning,
                             std::size_t limit);

/// For batch invariance: no tuning file counts, and if the choice needs more than `limit`, no other
/// takes its place.
std::optional<Choice> choose_invariantly(const Problem& problem, const Planner* wanted,
                                         std::size_t limit);

/// The estimates that selection goes by.
std::vector<Estimate> estimates_for(const Problem& problem, std::size_t limit,
                                    bool is_batch_invariant);

/// Why selection cannot take `instance`, even for a problem that it supports, or nothing.
std::string why_never_selected(const Instance& instance);

}  // namespace ck
