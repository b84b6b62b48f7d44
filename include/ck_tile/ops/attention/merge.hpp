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
  static constexpr int kMinBlocks = Args::kBlocksOnAUnit;

  /// Four channels over some splits, not yet divided by the sum.
  struct Merged {
    Four sums;
    RowTotal total;
  };
  using Shared = Array<Merged, kThreads>;

  CK_TILE_DEVICE static void run(const Args& merge, Shared& shared) {
    const AttentionArgs& args = merge.attention;
    const RowPartition& partition = args.partition;
    TileWork work{};
    work.sequence = merge.first_tile + arch::block_id();
    const int block = merge.blocks.peel(work.sequence);
    // The attention kernel does not write the lengths or the list, and has waited for those that
    // did.
    work.span = Span::of(partition.rows, work.sequence);
    const int entry = partition.shares_slots() ? 0 : work.sequence;
    work.splits = args.listed_splits != nullptr ? args.listed_splits[work.sequence]
                                                : KeySplits{args.splits, entry * args.splits};
    const int strips = TileWork::tiles_of(partition, work.is_split() ? work.span.count : 0) *
                       static_cast<int>(partition.bundles.value * partition.value_parts.value);
    const int shift = Args::team_shift(work.splits.count);
    const int thread = arch::thread_id();
    const int member = thread / kLanes & ((1 << shift) - 1);
    arch::await_earlier_kernels();

    CK_TILE_ROLLED
    for (int first = block * Args::kTeams; (first >> shift) < strips;
         first += static_cast<int>(merge.blocks.value) * Args::kTeams) {
      int token = (first + thread / kLanes) >> shift;
      const int feature =
          partition.value_parts.peel(token) * Args::kStrip + thread % kLanes * Four::kSize;
      const int head = partition.bundles.peel(token);
      const bool exists = token < work.span.count && feature < args.value_size;
      Merged merged{};
      if (exists) merged = merge_some(args, work, {head, token}, feature, member, 1 << shift);
      if (shift > 0) {
        arch::block_barrier();
        shared[thread] = merged;
        arch::block_barrier();
      }
      if (!exists || member != 0) continue;
      CK_TILE_ROLLED
      for (int other = 1; other < 1 << shift; other += Args::kInFlight) {
        merged = combine(generate<Args::kInFlight + 1>([&](int i) {
          const int team = other + i;
          if (i == Args::kInFlight) return merged;
          return team < 1 << shift ? shared[thread + team * kLanes] : nothing();
        }));
      }
      store(args, work, {head, token}, feature, merged);
    }
  }

 private:
  CK_TILE_DEVICE static Merged nothing() { return {{}, {-kLargestFinite<float>, 0}}; }

  template <int N>
  CK_TILE_DEVICE static Merged combine(const Array<Merged, N>& parts) {
    Merged all = nothing();
    CK_TILE_UNROLL
    for (int i = 0; i < N; ++i) all.total.top = arch::max_number(all.total.top, parts[i].total.top);
    CK_TILE_UNROLL
    for (int i = 0; i < N; ++i) {
      const float weight = arch::exp(parts[i].total.top - all.total.top);
      all.sums = all.sums + parts[i].sums * Array<float, 1>{weight};
      all.total.sum += parts[i].total.sum * weight;
    }
    return all;
  }

  /// The splits from `first` on, `stride` apart.
  CK_TILE_DEVICE static Merged merge_some(const AttentionArgs& args, const TileWork& work,
                                          Query query, int feature, int first, int stride) {
    const char* const rows = work.partial_row(args, query, 0);
    Merged merged = nothing();
    CK_TILE_ROLLED
    for (; first < work.splits.count; first += Args::kInFlight * stride) {
      auto parts = generate<Args::kInFlight + 1>([&](int i) {
        if (i == Args::kInFlight) return merged;
        // A load that is not predicated needs no branch.
        const int split = min(first + i * stride, work.splits.count - 1);
        const char* row = rows + split * args.partial.batch_stride;
        return Merged{bit_cast<Four>(reinterpret_cast<const Chunk*>(row)[feature / Four::kSize]),
                      *reinterpret_cast<const RowTotal*>(row - kChunkBytes)};
      });
      CK_TILE_UNROLL
      for (int i = 0; i < Args::kInFlight; ++i) {
        if (first + i * stride >= work.splits.count) parts[i].total.sum = 0;
        parts[i].sums = parts[i].sums * Array<float, 1>{parts[i].total.sum};
      }
      merged = combine(parts);
    }
    return merged;
  }

  CK_TILE_DEVICE static void store(const AttentionArgs& args, const TileWork& work, Query query,
                                   int feature, const Merged& merged) {
    RowTotal total = merged.total;
    if (args.sinks.data != nullptr)
      total = total.with_sink(sink_at(args.sinks, args.sink_type, query.head, query.token));
    const float inverse = merged.total.sum == 0 ? 0 : arch::reciprocal(total.sum);
    char* const row = work.row_in(args.out, query);
    CK_TILE_UNROLL
    for (int i = 0; i < Four::kSize; ++i) {
      if (feature + i < args.value_size)
        store_result(args, row, feature + i, inverse == 0 ? 0 : merged.sums[i] * inverse);
    }
    if (feature == 0 && args.log_sum_exp.data != nullptr)
      *reinterpret_cast<float*>(work.row_in(args.log_sum_exp, query)) = total.log_sum_exp();
  }
};

}  // namespace ck_tile
