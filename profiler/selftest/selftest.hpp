// `ckProfiler selftest`: runs instances on ragged problems, against the references.
#pragma once

#include <ostream>
#include <vector>

#include "ck/instance.hpp"

namespace ck::selftest {

using Instances = std::vector<const Instance*>;

struct Settings {
  /// With it, an instance meets the same problems whichever others are tested.
  unsigned seed = 0;
  /// Adds the slow problems, which have more tiles than a GPU runs at once.
  bool crowded = false;
  /// Names each run on standard error before it starts.
  bool verbose = false;
};

/// Those that were built for the current device.
Instances usable(Instances instances);

/// Every instance in the library, and then the automatic ones.
Instances all_with_automatic();

/// Writes the report as it goes. Returns whether an instance ran, and all that are built for this
/// device passed. Throws if there is no usable device.
bool run(const Instances& instances, const Settings& settings, std::ostream& report);

}  // namespace ck::selftest
