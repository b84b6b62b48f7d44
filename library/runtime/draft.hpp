// What a planner works with. It says how one kernel would run one problem, and never falls back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "ck/problem.hpp"
#include "platform/device.hpp"
#include "runtime/launches.hpp"

namespace ck {

/// Lays out a plan's scratch memory. A planner may take more than there is room for: its draft then
/// loses to one that fits.
class Workspace {
 public:
  static constexpr std::size_t kAlignment = 256;

  Workspace(char* start, std::size_t limit, bool is_batch_invariant = false)
      : start_(start), limit_(limit), is_batch_invariant_(is_batch_invariant) {}

  /// If not, a planner takes only what it cannot do without.
  bool is_ample() const { return limit_ > 0; }
  /// If so, neither a row's splits nor the draft's time may depend on the other rows.
  bool is_batch_invariant() const { return is_batch_invariant_; }
  std::size_t room() const { return limit_ - std::min(limit_, next_); }
  /// The most that was taken at any time.
  std::size_t bytes() const { return peak_; }

  char* take(std::size_t bytes) {
    char* const taken = start_ + next_;
    next_ += ck_tile::round_up(bytes, kAlignment);
    peak_ = std::max(peak_, next_);
    return taken;
  }

  /// A packed tensor.
  OutputTensor take(DataType type, std::vector<std::int64_t> lengths) {
    OutputTensor tensor = make_packed<void>(nullptr, type, std::move(lengths));
    tensor.data = take(tensor.lengths[0] * tensor.strides[0] * size_of(type));
    return tensor;
  }

  /// What `use` takes is free again afterwards, for later launches.
  auto briefly(const auto& use) {
    const std::size_t mark = next_;
    auto result = use();
    next_ = mark;
    return result;
  }

 private:
  char* start_;
  std::size_t limit_;
  bool is_batch_invariant_;
  std::size_t next_ = 0;
  std::size_t peak_ = 0;
};

/// Selection compares many drafts, and records the launches of only one.
struct Draft {
  /// If there is one, nothing else counts.
  std::string refusal = {};
  double microseconds = 0;
  std::function<void(Launches&)> record = [](Launches&) {};

  /// Appends the launches and the time of `next`, or takes its refusal.
  Draft& then(Draft next);
};

/// Selection's answer for a problem that a planner makes of its own. Its workspace is free again
/// afterwards. No tuning file counts, since one could change while a client keeps a size.
Draft inner_plan(const Problem& problem, Workspace& workspace);

inline constexpr const char* kMisaligned = "it needs pointers that are aligned to 16 bytes";

/// Of the copies of one operand. With two such and the partial sums, a workspace's size still fits
/// the `int` in which some clients keep it.
inline constexpr std::size_t kLargestCopy = 768 << 20;

/// A grid holds fewer than 2^32 threads on AMD.
inline constexpr std::int64_t kMaxBlocks = (1 << 22) - 1;

/// Blocks for a kernel whose blocks loop over so many items.
inline int blocks_for(std::int64_t items) { return static_cast<int>(std::min(items, kMaxBlocks)); }

/// The `record` of a draft that is one launch of at most `kMaxBlocks`.
template <class Args>
auto one_launch(const ck_tile::KernelImage& kernel, const Args& args, std::int64_t blocks) {
  return [kernel, args, blocks](Launches& launches) {
    launches.add(kernel, args, static_cast<int>(blocks));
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

}  // namespace ck
