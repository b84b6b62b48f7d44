// Lists the tiles of a batch whose lengths only the device knows. The list has no gaps, and gives
// long sequences more splits than short ones, so that the blocks have about the same work.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/attention/mask.hpp"

namespace ck_tile {

/// A block lists one sequence. To know where, it goes through all of them.
struct ListTiles {
  using Args = ListTilesArgs;
  static constexpr int kThreads = 256;
  using Shared = Array<int, kThreads / arch::kWaveSize>;

  CK_TILE_DEVICE static void run(const Args& list, Shared& shared) {
    arch::await_earlier_kernels();
    const AttentionArgs& args = list.attention;
    const RowPartition& partition = args.partition;
    const int sequence = arch::block_id();
    const int all_keys =
        sum_before(partition.sequences, shared, [&](int each) { return key_units(args, each); });
    const SplitRule& rule = list.rule;
    const int share =
        max(rule.least_keys / kKeyUnit, rule.total == 0 ? 0 : ceil_div(all_keys, rule.total));
    const auto splits_of = [&](int each) {
      if (rule.most == 0) return args.splits;
      return clamp((key_units(args, each) + share / 2) / share, 1, rule.most);
    };
    const auto tiles_of = [&](int each) {
      return TileWork::tiles_of(partition, Span::of(partition.rows, each).count);
    };
    const auto copies = static_cast<int>(partition.value_parts.value * partition.bundles.value);
    const auto count_of = [&](int each) { return tiles_of(each) * splits_of(each) * copies; };
    const int first = sum_before(sequence, shared, count_of);
    const int end = sum_before(partition.sequences, shared, count_of);

    const Span span = Span::of(partition.rows, sequence);
    const KeySplits splits{splits_of(sequence),
                           partition.shares_slots() ? 0 : sum_before(sequence, shared, splits_of)};
    if (arch::thread_id() == 0) args.listed_splits[sequence] = splits;
    const int tiles = tiles_of(sequence);
    // Sequences that overlap could have more than the list holds.
    const int count = min(count_of(sequence), partition.count - first);
    for (int i = arch::thread_id(); i < count; i += kThreads) {
      TileWork& work = args.listed_tiles[first + i];
      int rest = i / splits.count;
      work.sequence = sequence;
      // Copied whole, its padding would pass through memory on AMD.
      work.span = {span.batch, span.start, span.count, span.is_broken};
      work.split = i % splits.count;
      work.splits = splits;
      work.value_part = partition.value_parts.peel(rest);
      work.bundle = rest / tiles;
      work.key_head = partition.bundles_per_key_head.divide(work.bundle);
      work.place(partition, rest % tiles);
    }
    for (int i = end + sequence * kThreads + arch::thread_id(); i < partition.count;
         i += partition.sequences * kThreads)
      args.listed_tiles[i] = {};
  }

 private:
  /// Keys are counted in these, so that their sum fits 32 bits.
  static constexpr int kKeyUnit = 32;
  static constexpr int kMostUnits = (1 << 30) / Args::kMostSequences;

  /// Those that the sequence's queries see, without the padding of its table.
  CK_TILE_DEVICE static int key_units(const AttentionArgs& args, int sequence) {
    const int queries = Span::of(args.partition.rows, sequence).count;
    if (!args.partition.takes(queries)) return 0;
    int keys = Span::of(args.keys, sequence).count;
    const PageTable& table = args.page_table;
    if (table.pages && !args.keys.has_lengths() && keys > 0) {
      const auto is_present = [&](int index) { return table.page(sequence, index) >= 0; };
      keys = (1 + last_where(table.page_size.divide(keys), is_present)) *
             static_cast<int>(table.page_size.value);
    }
    const Range seen = KeyMask(args.mask, queries, keys).seen_by_any(0, queries - 1);
    return min(ceil_div(max(seen.end - seen.begin, 0), kKeyUnit), kMostUnits);
  }

  /// Of `term(sequence)` for the sequences before `end`. All threads must call it.
  template <class Term>
  CK_TILE_DEVICE static int sum_before(int end, Shared& shared, Term term) {
    uint32_t sum = 0;
    for (int each = arch::thread_id(); each < end; each += kThreads) sum += term(each);
    CK_TILE_UNROLL
    for (int bit = 1; bit < arch::kWaveSize; bit *= 2) sum += arch::exchange(sum, bit);
    arch::block_barrier();
    if (arch::lane_id() == 0) shared[arch::thread_id() / arch::kWaveSize] = static_cast<int>(sum);
    arch::block_barrier();
    sum = 0;
    CK_TILE_UNROLL
    for (int wave = 0; wave < Shared::kSize; ++wave) sum += shared[wave];
    return static_cast<int>(sum);
  }
};

}  // namespace ck_tile
