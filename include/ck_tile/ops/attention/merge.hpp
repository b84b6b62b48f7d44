// Merges the results of split-KV, in a fixed order, each weighted by its share of the row's sum.
#pragma once

#include "ck_tile/ops/attention/softmax.hpp"
#include "ck_tile/ops/attention/work.hpp"

namespace ck_tile {

/// Rounds one result to the type of `out`, and stores it.
CK_TILE_DEVICE void store_result(const AttentionArgs& args, char* row, int feature, float value) {
  if (args.out_type == DataType::f32) {
    args.out.feature<float>(row, feature) = value;
    return;
  }
  const auto pair = repeat<2>(value);
  args.out.feature<uint16_t>(row, feature) =
      (args.out_type == DataType::f16 ? pack_bounded<half_t>(pair) : pack_bounded<bf16_t>(pair))[0];
}

struct MergeSplits {
  using Args = MergeSplitsArgs;
  using Four = Array<float, 4>;
  static constexpr int kLanes = Args::kStrip / Four::kSize;
  static constexpr int kThreads = Args::kTeams * kLanes;
  /// Otherwise NVIDIA's assembler saves registers, and has few loads in flight.
  static constexpr int kMinBlocks = 3;

  /// Four channels over some splits, not yet divided by the sum.
  struct Merged {
    Four sums;
    RowTotal total;

    CK_TILE_DEVICE void add(const Merged& other) {
      const float top = arch::max_number(total.top, other.total.top);
      const Array<float, 1> ours{arch::exp(total.top - top)};
      const Array<float, 1> theirs{arch::exp(other.total.top - top)};
      sums = sums * ours + other.sums * theirs;
      total = {top, total.sum * ours[0] + other.total.sum * theirs[0]};
    }
  };
  using Shared = Array<Merged, kThreads>;

  CK_TILE_DEVICE static void run(const Args& merge, Shared& shared) {
    const AttentionArgs& args = merge.attention;
    const int thread = arch::thread_id();
    const int team = (merge.first_tile + arch::block_id()) * Args::kTeams + thread / kLanes;
    const int strip = team / merge.teams;
    const int member = team % merge.teams;
    // The attention kernel does not write the lengths, and has waited for those that did.
    TileWork work = TileWork::of(args.partition, min(strip, args.partition.count - 1));
    arch::await_earlier_kernels();
    const int entry = args.partition.shares_slots() ? 0 : work.sequence;
    work.splits = args.listed_splits != nullptr ? args.listed_splits[work.sequence]
                                                : KeySplits{args.splits, entry * args.splits};
    const int feature = work.value_part * Args::kStrip + thread % kLanes * Four::kSize;
    const bool exists = strip < args.partition.count && !work.is_empty() && work.is_split() &&
                        feature < args.value_size;

    Merged merged{};
    if (exists) merged = merge_some(args, work, feature, member, merge.teams);
    if (merge.teams > 1) {
      shared[thread] = merged;
      arch::block_barrier();
    }
    if (!exists || member != 0) return;
    for (int other = 1; other < merge.teams; ++other) merged.add(shared[thread + other * kLanes]);
    store(args, work, feature, merged);
  }

 private:
  /// The splits from `first` on, `stride` apart.
  CK_TILE_DEVICE static Merged merge_some(const AttentionArgs& args, const TileWork& work,
                                          int feature, int first, int stride) {
    const Query query = work.query(args.partition, work.first_row);
    Merged merged{{}, {-kLargestFinite<float>, 0}};
    CK_TILE_ROLLED
    for (; first < work.splits.count; first += Args::kInFlight * stride) {
      const auto fetched = generate<Args::kInFlight>([&](int i) {
        const int split = first + i * stride;
        if (split >= work.splits.count) return Merged{{}, {-kInfinity<float>, 0}};
        const char* row = work.partial_row(args, query, split);
        return Merged{bit_cast<Four>(reinterpret_cast<const Chunk*>(row)[feature / Four::kSize]),
                      *reinterpret_cast<const RowTotal*>(row - kChunkBytes)};
      });
      CK_TILE_UNROLL
      for (int i = 0; i < Args::kInFlight; ++i)
        merged.add({fetched[i].sums * Array<float, 1>{fetched[i].total.sum}, fetched[i].total});
    }
    return merged;
  }

  CK_TILE_DEVICE static void store(const AttentionArgs& args, const TileWork& work, int feature,
                                   const Merged& merged) {
    const Query query = work.query(args.partition, work.first_row);
    RowTotal total = merged.total;
    if (args.sinks.data != nullptr)
      total = total.with_sink(sink_at(args.sinks, args.sink_type, query.head, query.token));
    CK_TILE_UNROLL
    for (int i = 0; i < Four::kSize; ++i) {
      if (feature + i >= args.value_size) break;
      store_result(args, work.row_in(args.out, query), feature + i,
                   merged.total.sum == 0 ? 0 : merged.sums[i] / total.sum);
    }
    if (feature == 0 && args.log_sum_exp.data != nullptr)
      *reinterpret_cast<float*>(work.row_in(args.log_sum_exp, query)) = total.log_sum_exp();
  }
};

}  // namespace ck_tile
