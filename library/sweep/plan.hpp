// How one kernel would run one problem. Making a plan launches nothing and loads no kernel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "ck/problem.hpp"
#include "device.hpp"
#include "sweep/kernel.hpp"

namespace ck::sweep {

struct Plan {
  /// If there is one, nothing else is set.
  std::string refusal = {};
  std::size_t workspace_bytes = 0;
  double microseconds = 0;
  /// Whether the addresses suit the kernel.
  bool aligned = true;
  /// The workspace is aligned to 16 bytes, or null if the plan was made for none.
  std::function<void(hipStream_t, char* workspace)> enqueue = [](hipStream_t, char*) {};
};

/// A grid holds fewer than 2^32 threads on AMD.
inline constexpr std::int64_t kMaxBlocks = (1 << 22) - 1;

/// Blocks for a kernel whose blocks loop over so many items.
inline int blocks_for(std::int64_t items) { return static_cast<int>(std::min(items, kMaxBlocks)); }

/// The `enqueue` of a plan that is one launch of at most `kMaxBlocks`, without a workspace.
template <class Args>
auto one_launch(const Kernel& kernel, const Args& args, std::int64_t blocks) {
  return [&kernel, args, blocks](hipStream_t stream, char* /*workspace*/) {
    launch_kernel(kernel.image, &args, stream, static_cast<int>(blocks));
  };
}

/// A rough time of `launches` that move `bytes` with `blocks` blocks at a share of the memory's
/// peak bandwidth, if each thread waits for `round_trips` loads in a row. It only has to rank
/// kernels.
inline double estimate_microseconds(int launches, double bytes, double share, std::int64_t blocks,
                                    double round_trips) {
  constexpr double kLaunch = 2;
  constexpr double kRoundTrip = 0.6;
  // So many blocks can draw all of the bandwidth.
  const double enough = current_device().compute_units / 2.0;
  const double transfer =
      bytes / (1e6 * current_device().megabytes_per_microsecond * share) *
      std::max(1.0, enough / static_cast<double>(std::max<std::int64_t>(blocks, 1)));
  const double waiting = round_trips * kRoundTrip;
  return launches * kLaunch + std::max(transfer, waiting) + std::min(transfer, waiting) / 8;
}

/// The share that a kernel reaches when this fraction of its lanes has work. Idle lanes cost little
/// until too few loads are in flight.
inline double bandwidth_share(const Kernel& kernel, double busy = 1) {
  const double of_typed = kernel.unaligned ? 0.45 : 0.85;
  const double of_strided = kernel.general ? 0.06 : 0.12;
  return (kernel.type ? of_typed : of_strided) * std::min(0.3 + busy, 0.95 + busy / 20);
}

// The problem is valid, and of the kernel's operation.
Plan plan_rows(const Problem& problem, const Kernel& kernel, bool has_workspace);
Plan plan_map(const Problem& problem, const Kernel& kernel);
Plan plan_transpose(const Problem& problem, const Kernel& kernel);
Plan plan_topk(const TopkProblem& problem, const Kernel& kernel, bool has_workspace);
Plan plan_moe_sorting(const MoeSortingProblem& problem, const Kernel& kernel, bool has_workspace);

}  // namespace ck::sweep
