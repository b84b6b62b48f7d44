// What the runtime needs from each family of operations.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/planner.hpp"

namespace ck {

struct Description {
  /// ckProfiler's operation and flags. Tuning files are keyed by it, so it must never change.
  std::string text;
  /// Whether ckProfiler can make the problem from the text.
  bool reproducible = true;
};

struct Estimate {
  const Planner* instance;
  double microseconds;
};

// The defaults, for problems that have an operation in their `CK_FIELDS`.
Planners listed_for(const Problem& problem);
std::vector<Estimate> estimate_by_drafts(const Problem& problem, std::size_t room,
                                         bool is_batch_invariant);
Description describe_fields(const Problem& problem);
std::string automatic_name(const Planner& general);

struct Family {
  bool (*owns)(const Problem&);
  /// Throws an `Inconsistency`. The functions below see only problems that pass.
  void (*check)(const Problem&);
  /// They are never destroyed. Each list's general instance comes before its others.
  const Planners& (*instances)();

  /// The instances of the problem's operation and types, the general one first.
  Planners (*candidates)(const Problem&) = listed_for;
  /// For those that are likely to accept it, given so much workspace. With batch invariance, the
  /// fastest that accepts gives a row the same bits in every batch.
  std::vector<Estimate> (*estimate)(const Problem&, std::size_t room,
                                    bool is_batch_invariant) = estimate_by_drafts;
  Description (*describe)(const Problem&) = describe_fields;
  /// Empty for a general instance that heads no list.
  std::string (*name_automatic)(const Planner& general) = automatic_name;
  /// Those that this process has compiled so far.
  Planners (*compiled)() = [] { return Planners{}; };
};

/// The one thing that the operations define for the runtime.
std::span<const Family* const> families();

const Family& family_of(const Problem& problem);

}  // namespace ck
