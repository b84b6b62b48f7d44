// The vendor's libraries, as something to measure against. They take a third of a second to load
// and may be absent, so they sit behind a module that only `--peer` loads.
#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "ck/ck.hpp"
#include "ck/problem.hpp"

namespace ck::profiler {

/// One way to compute a workload.
struct Contender {
  std::string name;
  /// Enqueues the work on one copy of the operands.
  std::function<void(std::size_t copy)> launch;
  /// Whether a graph can replay it.
  bool capturable = true;
  /// Whether it writes the outputs, or only takes time.
  bool computes = true;
};

struct PeerRequest {
  /// The same problem on each copy of the operands.
  std::vector<Problem> copies;
  hipStream_t stream;
  void* workspace;
  std::size_t workspace_bytes;
};

/// The peer lacks the problem.
struct CK_API PeerRefusal : std::invalid_argument {
  explicit PeerRefusal(const std::string& why) : std::invalid_argument(why) {}
};

/// Returns at least one candidate, or throws `PeerRefusal`, as a candidate's launch may too.
using FindPeers = std::function<std::vector<Contender>(const PeerRequest&)>;

/// Loads the module. Throws if this build has none.
FindPeers load_peers();

/// The module's entry point.
extern "C" CK_API void ck_find_peers(const PeerRequest& request,
                                     std::vector<Contender>& candidates);

}  // namespace ck::profiler
