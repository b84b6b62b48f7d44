#pragma once

#include "profiler/peers/peer.hpp"
#include "profiler/verify/verify.hpp"

namespace ck::profiler {

#ifdef CK_PLATFORM_EMU
inline constexpr bool kEmulated = true;
#else
inline constexpr bool kEmulated = false;
#endif

/// How to run a workload.
struct Options {
  bool verify = true;
  Distribution distribution = Distribution::normal;
  bool log = false;
  bool time = true;
  int warm_ups = 1;
  int repeats = 10;
  double rotating_bytes = 0;
  bool retime_winner = false;
  /// Set to compare with a peer.
  FindPeers find_peers = {};
  /// Even without a peer, time the instances against each other, and not one by one as CK does.
  bool always_race = false;

  bool races() const { return always_race || find_peers; }
};

}  // namespace ck::profiler
