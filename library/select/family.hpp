// What selection needs from each family of operations. `key.hpp` has the rest.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "ck/instance.hpp"
#include "gemm/cost.hpp"

namespace ck {

class AutomaticInstance;

struct Description {
  /// ckProfiler's operation and flags. Tuning files are keyed by it, so it must never change.
  std::string text;
  /// Whether ckProfiler can make the problem from the text.
  bool reproducible = true;
};

/// The functions see only valid problems that the family owns.
struct Family {
  bool (*owns)(const Problem&);
  /// The instances of the problem's operation and types, the general one first.
  std::vector<const Instance*> (*candidates)(const Problem&);
  void (*estimate)(const Problem&, bool has_workspace, std::vector<Estimate>& out);
  Description (*describe)(const Problem&);
  /// Appends one for each of the family's general instances. They are never destroyed.
  void (*add_automatic_instances)(std::vector<const AutomaticInstance*>& out);
};

extern const Family kGemmFamily;
extern const Family kSweepFamily;

inline constexpr std::array kFamilies{&kGemmFamily, &kSweepFamily};

/// Throws `std::runtime_error` with the reason if the problem is invalid.
const Family& family_of(const Problem& problem);

}  // namespace ck
