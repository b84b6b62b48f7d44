// The peer of work that memory bounds: a kernel that moves the same bytes and does nothing else.
#pragma once

#include "profiler/peers/peer.hpp"

namespace ck::profiler {

/// Several sizes of block. They work on memory of their own, with as many copies as the request.
std::vector<Contender> streaming_ceiling(double read_bytes, double written_bytes,
                                         const PeerRequest& request);

}  // namespace ck::profiler
