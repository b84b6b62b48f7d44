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
    // What needs no memory is done while the attention kernel drains.
    if (args.listed_owners != nullptr || partition.rows.starts || partition.rows.has_lengths())
      arch::await_earlier_kernels();
    int entry = merge.first_tile + arch::block_id();
    const int block = merge.blocks.peel(entry);
    const TileWork work = work_of(args, entry);
    const auto blocks = static_cast<int>(merge.blocks.value);
    const int strips =
        work.rows * static_cast<int>(partition.bundles.value * partition.value_parts.value);
    const int shift = Args::team_shift(work.splits.count);
    const int thread = arch::thread_id();
    const int member = thread / kLanes & ((1 << shift) - 1);
    arch::await_earlier_kernels();

    CK_TILE_ROLLED
    for (int first = (work.split * blocks + block) * (Args::kTeams >> shift); first < strips;
         first += work.splits.count * blocks * (Args::kTeams >> shift)) {
      int rest = first + (thread / kLanes >> shift);
      const int feature =
          partition.value_parts.peel(rest) * Args::kStrip + thread % kLanes * Four::kSize;
      const int head = partition.bundles.peel(rest);
      const Query query{head, rest};
      const bool exists =
          query.token < work.rows && feature < args.value_size && is_taken(partition, query.token);
      Merged merged{};
      if (exists) merged = merge_some(args, work, query, feature, member, 1 << shift);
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
      store(args, work, query, feature, merged);
    }
  }

 private:
  /// Its rows are the tokens to merge. Sequences that share their slots count as one.
  CK_TILE_DEVICE static TileWork work_of(const AttentionArgs& args, int entry) {
    const RowPartition& partition = args.partition;
    const SplitOwner owner =
        args.listed_owners != nullptr
            ? args.listed_owners[entry]
            : SplitOwner{entry / args.splits, {args.splits, entry / args.splits * args.splits}};
    TileWork work{};
    work.splits = owner.splits;
    work.split = entry - owner.splits.first_entry;
    if (!work.is_split() || work.split >= work.splits.count) return work;
    if (partition.shares_slots()) {
      work.rows = partition.rows.tokens;
    } else {
      work.span = Span::of(partition.rows, owner.sequence);
      work.rows = TileWork::tiles_of(partition, work.span.count);
    }
    return work;
  }

  /// Whether a packed token belongs to a sequence that the call takes.
  CK_TILE_DEVICE static bool is_taken(const RowPartition& partition, int token) {
    if (!partition.shares_slots()) return true;
    const Span span =
        Span::of(partition.rows, sequence_at(partition.rows, partition.sequences, token));
    return partition.takes(span.count) && token >= span.start && token < span.start + span.count;
  }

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
        parts[i].sums = parts[i].sums * Array<float, 1>{parts[i].total.sum};
        if (first + i * stride >= work.splits.count) parts[i] = nothing();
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
