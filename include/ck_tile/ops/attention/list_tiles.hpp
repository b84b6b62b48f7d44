// Lists the tiles of a batch whose lengths only the device knows. The list has no gaps, and gives
// long sequences more splits than short ones, so that the blocks have about the same work.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/attention/mask.hpp"

namespace ck_tile {

/// A thread lists one tile at a time. To know whose, each block first counts all sequences.
struct ListTiles {
  using Args = ListTilesArgs;
  static constexpr int kThreads = Args::kThreads;
  struct Counts {
    uint32_t tiles;
    /// Of the keys: first in `kKeyUnit`s, and then in splits.
    uint32_t parts;

    CK_TILE_DEVICE Counts operator+(Counts other) const {
      return {tiles + other.tiles, parts + other.parts};
    }
  };
  struct Shared {
    /// In the end, those of all sequences before each.
    Array<Counts, Args::kMostSequences + 1> sequences;
    Array<Counts, kThreads / arch::kWaveSize> waves;
  };

  CK_TILE_DEVICE static void run(const Args& list, Shared& shared) {
    const AttentionArgs& args = list.attention;
    const RowPartition& partition = args.partition;
    arch::await_earlier_kernels();
    const Counts all = count(list, shared);
    CK_TILE_ROLLED
    for (int i = arch::block_id() * kThreads + arch::thread_id();
         i < max(partition.count, list.owners); i += arch::block_count() * kThreads) {
      if (i < list.owners) {
        const int sequence = owner_of(partition, shared, &Counts::parts, i);
        args.listed_owners[i] = {sequence, splits_of(partition, shared, sequence)};
      }
      // Sequences that overlap could have more tiles than the list holds.
      if (i >= partition.count) continue;
      if (i < static_cast<int>(all.tiles)) {
        describe(partition, shared, i, args.listed_tiles[i]);
      } else {
        args.listed_tiles[i].first_row = args.listed_tiles[i].rows = 0;
      }
    }
  }

 private:
  /// Keys are counted in these, so that their sum fits 32 bits.
  static constexpr int kKeyUnit = 32;
  static constexpr int kMostUnits = (1 << 30) / Args::kMostSequences;

  /// Fills `shared.sequences`, and returns the sums. All threads must call it.
  CK_TILE_DEVICE static Counts count(const Args& list, Shared& shared) {
    const AttentionArgs& args = list.attention;
    const RowPartition& partition = args.partition;
    const auto measure = [&](int each) {
      const int queries = Span::of(partition.rows, each).count;
      return shared.sequences[each] = {
                 static_cast<uint32_t>(TileWork::tiles_of(partition, queries)),
                 static_cast<uint32_t>(key_units(args, each, queries))};
    };
    const auto keys = static_cast<int>(
        accumulate(partition.sequences, shared, measure, [](int /*each*/, Counts /*before*/) {
        }).parts);

    const SplitRule& rule = list.rule;
    const int share =
        max(rule.least_keys / kKeyUnit, rule.total == 0 ? 0 : ceil_div(keys, rule.total));
    const auto copies =
        static_cast<uint32_t>(partition.value_parts.value * partition.bundles.value);
    const auto split = [&](int each) {
      const Counts own = shared.sequences[each];
      const uint32_t splits =
          rule.most == 0 ? args.splits
                         : clamp((static_cast<int>(own.parts) + share / 2) / share, 1, rule.most);
      return Counts{own.tiles * copies * splits, splits};
    };
    const Counts all = accumulate(partition.sequences, shared, split, [&](int each, Counts before) {
      shared.sequences[each] = before;
    });
    if (arch::thread_id() == 0) shared.sequences[partition.sequences] = all;
    arch::block_barrier();
    return all;
  }

  /// Those that the sequence's queries see, without the padding of its table.
  CK_TILE_DEVICE static int key_units(const AttentionArgs& args, int sequence, int queries) {
    int keys = Span::of(args.keys, sequence).count;
    if (!args.partition.takes(queries)) return 0;
    const PageTable& table = args.page_table;
    if (table.pages && !args.keys.has_lengths() && keys > 0) {
      const auto is_present = [&](int index) { return table.page(sequence, index) >= 0; };
      keys = (1 + last_where(table.page_size.divide(keys), is_present)) *
             static_cast<int>(table.page_size.value);
    }
    const Range seen = KeyMask(args.mask, queries, keys).seen_by_any(0, queries - 1);
    return min(ceil_div(max(seen.end - seen.begin, 0), kKeyUnit), kMostUnits);
  }

  /// Sums `term(sequence)`, and calls `keep(sequence, the sum before it)`. All threads must call
  /// it.
  template <class Term, class Keep>
  CK_TILE_DEVICE static Counts accumulate(int sequences, Shared& shared, Term term, Keep keep) {
    const int lane = arch::lane_id();
    const int wave = arch::thread_id() / arch::kWaveSize;
    Counts total{};
    CK_TILE_ROLLED
    for (int first = 0; first < sequences; first += kThreads) {
      const int each = first + arch::thread_id();
      const Counts own = each < sequences ? term(each) : Counts{};
      Counts before{};
      Counts sum = own;
      CK_TILE_UNROLL
      for (int bit = 1; bit < arch::kWaveSize; bit *= 2) {
        const Counts others{arch::exchange(sum.tiles, bit), arch::exchange(sum.parts, bit)};
        if ((lane & bit) != 0) before = before + others;
        sum = sum + others;
      }
      arch::block_barrier();
      if (lane == 0) shared.waves[wave] = sum;
      arch::block_barrier();
      CK_TILE_UNROLL
      for (int other = 0; other < shared.waves.kSize; ++other) {
        if (other == wave) before = before + total;
        total = total + shared.waves[other];
      }
      if (each < sequences) keep(each, before);
    }
    return total;
  }

  /// The sequence that has a tile or a split of this number, or else the last.
  CK_TILE_DEVICE static int owner_of(const RowPartition& partition, const Shared& shared,
                                     uint32_t Counts::* kind, uint32_t number) {
    return last_where(partition.sequences,
                      [&](int each) { return shared.sequences[each].*kind <= number; });
  }

  CK_TILE_DEVICE static KeySplits splits_of(const RowPartition& partition, const Shared& shared,
                                            int sequence) {
    const auto first = static_cast<int>(shared.sequences[sequence].parts);
    return {static_cast<int>(shared.sequences[sequence + 1].parts) - first,
            partition.shares_slots() ? 0 : first};
  }

  CK_TILE_DEVICE static void describe(const RowPartition& partition, const Shared& shared,
                                      int index, TileWork& work) {
    const int sequence = owner_of(partition, shared, &Counts::tiles, index);
    const Span span = Span::of(partition.rows, sequence);
    const int tiles = TileWork::tiles_of(partition, span.count);
    int rest = index - static_cast<int>(shared.sequences[sequence].tiles);
    const int part = partition.value_parts.peel(rest);
    const int slot = rest % tiles;
    rest /= tiles;
    const int bundle = partition.bundles.peel(rest);
    work.sequence = sequence;
    // Copied whole, its padding would pass through memory on AMD.
    work.span = {span.batch, span.start, span.count, span.is_broken};
    work.bundle = bundle;
    work.key_head = partition.bundles_per_key_head.divide(bundle);
    work.value_part = part;
    work.split = rest;
    work.splits = splits_of(partition, shared, sequence);
    work.place(partition, slot, span.count);
  }
};

}  // namespace ck_tile
