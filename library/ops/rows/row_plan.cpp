// Launches of the rows engine: which threads share a row, and how many blocks.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <utility>

#include "ops/built.hpp"
#include "ops/rows/plan.hpp"
#include "ops/sweep/layout.hpp"

namespace ck::rows {
namespace {

using ck_tile::ceil_div;
using ck_tile::RowPlan;
using ck_tile::RowWalk;
using ck_tile::SweepArgs;

/// No device keeps more of a kernel's blocks on a compute unit, and most keep half.
constexpr int kMostBlocksPerUnit = 8;
/// Neighbouring threads should cover so many neighbouring pieces.
constexpr int kCoalescedPieces = 32;

int power_at_least(int64_t count, int limit) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<int64_t>(count, 1, limit))));
}

int log2_of(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

void assign_threads(RowPlan& plan, int threads, int lanes, int inner_lanes) {
  plan.inner_bits = log2_of(std::min(lanes, inner_lanes));
  plan.row_bits = log2_of(threads / lanes);
  plan.row_blocks = ceil_div(plan.rows, threads / lanes);
}

class RowLaunches {
 public:
  RowLaunches(const Sweep& sweep, const Kernel& kernel)
      : kernel_(&kernel), reductions_(sweep.reductions), writes_elements_(sweep.writes_elements) {}

  /// Returns a refusal, or nothing.
  std::string prepare(Sweep sweep, bool has_workspace) {
    const bool across = kernel_->walk == RowWalk::across;
    double length = 1;
    for (int d = 0; d < sweep.rank; ++d) {
      if ((sweep.reduced >> d & 1) != 0) length *= static_cast<double>(sweep.lengths[d]);
    }
    if (length == 0 && kernel_->type) return "its rows cannot be empty";
    for (int d = 0; d < sweep.rank && length == 0; ++d) {
      if ((sweep.reduced >> d & 1) != 0) sweep.lengths[d] = 1;
    }

    Dimensions dimensions = merged_dimensions(sweep);
    int reduced_rank = static_cast<int>(std::ranges::count_if(dimensions, &Dimension::reduced));
    const auto distance = [&](int d) { return std::abs(stride_of(sweep.slots[0], dimensions[d])); };
    const bool rows_are_nearer = reduced_rank > 0 && reduced_rank < std::ssize(dimensions) &&
                                 distance(reduced_rank) != 0 &&
                                 distance(reduced_rank) < distance(0);
    is_uncoalesced_ = kernel_->unaligned && across != (rows_are_nearer || reduced_rank == 0);
    if (is_resident() && reduced_rank > 1) {
      // Such a row takes only a part of each sector. A short one's neighbours are in its block.
      constexpr double kNeighbourlyBytes = 1024;
      const int64_t run_bytes = dimensions[0].length * size_of(sweep.slots[0].type);
      is_uncoalesced_ =
          is_uncoalesced_ || (distance(1) > dimensions[0].length && run_bytes < 32 &&
                              length * size_of(sweep.slots[0].type) > kNeighbourlyBytes);
    }
    if (kernel_->type) {
      const int most = kernel_->rank;
      if (reduced_rank > most || std::ssize(dimensions) - reduced_rank > most) {
        return fmt::format(
            "it needs the reduced dimensions to merge into {0}, and the others into {0}", most);
      }
      dimensions.insert(dimensions.begin() + reduced_rank, most - reduced_rank, {.reduced = true});
      dimensions.resize(2 * most);
      reduced_rank = most;
    }
    const Cut cut{across ? reduced_rank : (reduced_rank > 0 ? 0 : -1), !kernel_->is_packed(),
                  across};
    if (std::string why = lay_out(sweep, dimensions, cut, *kernel_, args_); !why.empty())
      return why;

    RowPlan& plan = args_.plan;
    plan.rows = 1;
    plan.pieces = length == 0 ? 0 : 1;
    for (int d = 0; d < args_.space.rank; ++d) {
      (d < reduced_rank ? plan.pieces : plan.rows) *= args_.space.lengths[d].value;
    }
    length_ = std::max(length, 1.0);
    plan.inverse_length = ck_tile::Real::of(1 / length_);
    if (kernel_->peels) plan.length = static_cast<int>(length);
    may_split_ = !is_resident() && (has_workspace || reductions_ == 0);
    run_ = rows_are_nearer || across ? 1 : args_.space.lengths[0].value;
    choose_lanes();

    if (is_resident() && plan.pieces > batch() * largest_cluster())
      return "a row does not fit its registers";
    if (kernel_->type &&
        (plan.row_blocks > kMaxBlocks || std::max(plan.rows, plan.pieces) > 1 << 30)) {
      return "it counts rows and their pieces in 30 bits, and blocks in 22";
    }
    return {};
  }

  /// Shares a row among threads as if there were many rows, and returns the time that those would
  /// take. Neither then depends on the batch.
  double ignore_batch(int element_bytes) {
    constexpr double kUsualElements = 1 << 24;
    RowPlan& plan = args_.plan;
    const int rows_of_a_piece = kernel_->walk == RowWalk::across ? kernel_->piece_size() : 1;
    const double usual_rows = std::max(1024.0, kUsualElements / length_);
    const int64_t rows =
        std::exchange(plan.rows, static_cast<int64_t>(usual_rows) / rows_of_a_piece);
    may_split_ = may_split_ && reductions_ == 0;
    choose_lanes();
    const double bytes = usual_rows * length_ * element_bytes;
    const double time = microseconds(2 * bytes, bytes);
    plan.rows = rows;
    plan.row_blocks = ceil_div(rows, int64_t{1} << plan.row_bits);
    return time;
  }

  std::size_t workspace_bytes() const {
    const int parts = parts_for(current_device().compute_units * kMostBlocksPerUnit);
    if (parts == 1 || reductions_ == 0 || is_resident()) return 0;
    const int value_bytes = kernel_->general ? sizeof(double) : sizeof(float);
    const int rows = kernel_->walk == RowWalk::across ? kernel_->piece_size() : 1;
    return (RowPlan::kMaxReductions + parts) * args_.plan.rows * rows * RowPlan::kMaxStateValues *
           value_bytes;
  }

  bool is_aligned() const { return sweep::is_aligned(args_, *kernel_); }

  double microseconds(double bytes, double streamed_bytes) const {
    const RowPlan& plan = args_.plan;
    const double wave = current_device().compute_units * 1024.0 / kernel_->image.threads;
    const int parts = parts_for(static_cast<int>(wave));
    const int64_t blocks = plan.row_blocks * parts;
    const int passes = is_resident() ? 1 : reductions_ + (writes_elements_ ? 1 : 0);
    const int64_t batches = ceil_div(ceil_div(plan.pieces, parts), batch());
    const double waves = std::max(1.0, static_cast<double>(blocks) / wave);

    // Reading again costs less where the L2 cache holds what all running blocks have read.
    constexpr double kCachedBytes = 16e6;
    bytes += streamed_bytes * (passes - 1) * (streamed_bytes / waves < kCachedBytes ? 0.3 : 1);
    const double busy =
        static_cast<double>(plan.rows) * static_cast<double>(plan.pieces) /
        (static_cast<double>(blocks) * static_cast<double>(std::max<int64_t>(batches, 1)) *
         kernel_->image.threads * kernel_->pieces);
    // The neighbouring threads of an unaligned resident row never share a sector then.
    const double scattered = is_resident() && kernel_->unaligned ? 0.1 : 0.5;
    // Small blocks overlap their phases best.
    double share = bandwidth_share(*kernel_, busy) * (is_uncoalesced_ ? scattered : 1) *
                   (1 - kernel_->image.threads / 8192.0 - kernel_->pieces / 512.0);
    // These have more to do for each piece, and a cluster's blocks also wait for each other.
    if (kernel_->peels || kernel_->clusters) share *= kernel_->peels ? 0.88 : 0.92;
    const int launches =
        parts == 1 || is_resident() ? 1 : 2 * reductions_ + (writes_elements_ ? 1 : 0);
    // A thread with several rows merges and saves a state for each.
    const double merging = launches > 1 && kernel_->walk == RowWalk::across ? 8 : 0;
    return merging + estimate_microseconds(launches, bytes, share, blocks,
                                           waves * static_cast<double>(batches) * passes);
  }

  void record(Launches& launches, char* workspace) const {
    SweepArgs args = args_;
    RowPlan& plan = args.plan;
    const int wave = std::min(resident_clusters(kernel_->image, 1),
                              current_device().compute_units * kMostBlocksPerUnit);
    const int parts = parts_for(wave);
    if (is_resident()) {
      plan.parts = parts;
      return launches.add(kernel_->image, args, static_cast<int>(plan.row_blocks), parts);
    }
    cut_into_runs(plan, parts);
    if (reductions_ > 0) {
      // Parts that interleave sweep through memory together.
      plan.parts = parts;
      plan.part_pieces = plan.pieces;
      plan.part_gap = batch();
      plan.batch_gap = int64_t{parts} * batch();
    }
    const auto launch = [&](const SweepArgs& each) {
      const int64_t blocks = std::min(each.plan.row_blocks, kMaxBlocks) * each.plan.parts;
      launches.add(kernel_->image, each, static_cast<int>(blocks));
    };

    const bool is_split = plan.parts > 1 && reductions_ > 0;
    plan.workspace = is_split ? workspace : nullptr;
    for (; is_split && plan.reduction < reductions_; ++plan.reduction) {
      launch(args);
      SweepArgs combine = args;
      combine.plan.parts_to_combine = plan.parts;
      combine.plan.parts = 1;
      combine.plan.finishes = !writes_elements_ && plan.reduction + 1 == reductions_;
      const int threads = kernel_->image.threads;
      assign_threads(combine.plan, threads, power_at_least(plan.parts, threads), threads);
      launch(combine);
    }
    plan.finishes = true;
    if (is_split) {
      // Many short blocks start from the end, which the cache still holds.
      constexpr int64_t kBatchesToWrite = 4;
      const int64_t filling =
          std::min<int64_t>(ceil_div(plan.pieces, lanes()), wave / plan.row_blocks);
      cut_into_runs(plan,
                    std::min(std::max(ceil_div(plan.pieces, kBatchesToWrite * batch()), filling),
                             kMaxBlocks / plan.row_blocks));
    }
    if (!is_split || writes_elements_) launch(args);
  }

 private:
  bool is_resident() const { return kernel_->walk == RowWalk::resident; }
  int largest_cluster() const {
    const bool has_clusters = kBuildsHopper && current_device().target == kHopperTarget;
    return kernel_->clusters && has_clusters ? RowPlan::kLargestCluster : 1;
  }
  int lanes() const { return kernel_->image.threads >> args_.plan.row_bits; }
  int batch() const { return lanes() * kernel_->pieces; }

  void cut_into_runs(RowPlan& plan, int64_t parts) const {
    plan.part_pieces =
        ck_tile::round_up(std::max<int64_t>(1, ceil_div(plan.pieces, parts)), lanes());
    plan.parts = static_cast<int>(std::max<int64_t>(1, ceil_div(plan.pieces, plan.part_pieces)));
    plan.part_gap = plan.part_pieces;
    plan.batch_gap = batch();
  }

  void choose_lanes() {
    RowPlan& plan = args_.plan;
    const int threads = kernel_->image.threads;
    // Two lanes fill a sector of the cache, and take the two ends of a peeled row.
    const int64_t fewest = kernel_->peels ? 2 : std::min<int64_t>(run_, 2);
    int lanes = power_at_least(std::max(ceil_div(plan.pieces, kernel_->pieces), fewest), threads);
    int inner_lanes = threads;
    if (!is_resident() && !kernel_->peels &&
        run_ < std::min<int64_t>(plan.pieces, kCoalescedPieces)) {
      // What follows a run in memory belongs to the next row.
      inner_lanes = static_cast<int>(std::bit_floor(static_cast<unsigned>(run_)));
      int rows = power_at_least(plan.rows, kCoalescedPieces / inner_lanes);
      const auto is_wasteful = [&] {
        return ck_tile::round_up(plan.rows, rows) * 7 > plan.rows * 8;
      };
      const auto starves = [&] {
        return !may_split_ && plan.rows / rows < current_device().compute_units;
      };
      while (rows * inner_lanes > 2 && rows > 1 && (is_wasteful() || starves())) rows /= 2;
      lanes = std::min(lanes, threads / rows);
    }
    assign_threads(plan, threads, lanes, inner_lanes);
  }

  /// As many as fill one wave of blocks, if that saves more round trips than the launches cost.
  int parts_for(int wave) const {
    constexpr int kWorthwhileBatches = 8;
    const int64_t batches = ceil_div(args_.plan.pieces, batch());
    if (is_resident()) return static_cast<int>(batches);
    if (!may_split_ || (reductions_ > 0 && batches < kWorthwhileBatches)) return 1;
    return static_cast<int>(std::max<int64_t>(1, std::min(wave / args_.plan.row_blocks, batches)));
  }

  const Kernel* kernel_;
  int reductions_;
  bool writes_elements_;
  bool may_split_ = false;
  /// The elements of a row, and how many of its pieces are neighbours in memory.
  double length_ = 1;
  int64_t run_ = 1;
  /// Its pieces do not run the way that memory does.
  bool is_uncoalesced_ = false;
  SweepArgs args_{};
};

}  // namespace

Draft plan_rows(const Sweep& sweep, const Kernel& kernel, Workspace& workspace) {
  if (std::string why = why_types_differ(sweep, kernel); !why.empty()) return {why};
  if (sweep.is_empty()) return {};
  RowLaunches rows(sweep, kernel);
  if (std::string why = rows.prepare(sweep, workspace.is_ample()); !why.empty()) return {why};
  if (!(kernel.peels ? is_in_phase(sweep, kernel) : rows.is_aligned())) return {kMisaligned};
  // Where a row spans the batch, as in a batch norm, there is nothing to keep.
  const bool is_invariant =
      workspace.is_batch_invariant() && (sweep.rank == 1 || (sweep.reduced & 1) == 0);
  if (is_invariant && kernel.peels) return {"its sums depend on where a row starts"};
  return {.microseconds = is_invariant ? rows.ignore_batch(size_of(sweep.slots[0].type))
                                       : rows.microseconds(bytes_of(sweep), bytes_of(sweep, true)),
          .record = [rows, states = workspace.take(rows.workspace_bytes())](Launches& launches) {
            rows.record(launches, states);
          }};
}

}  // namespace ck::rows
