// Which rows a block takes, and where their sequence's tokens lie.
#pragma once

#include "ck_tile/ops/attention/args.hpp"

namespace ck_tile {

CK_TILE_DEVICE int clamp(int value, int lowest, int highest) {
  return max(lowest, min(value, highest));
}

/// The tokens of one sequence.
struct Span {
  int batch;
  int start;
  int count;
  /// Its start or its length is out of range. The tokens are clamped, and its results are NaN.
  bool is_broken = false;

  CK_TILE_DEVICE static Span of(const SequenceArgs& args, int sequence) {
    Span span{sequence, 0, args.tokens};
    if (args.starts) {
      const int begin = args.starts[sequence];
      const int end = args.starts[sequence + 1];
      const int start = clamp(begin, 0, args.tokens);
      span = {0, start, clamp(end, start, args.tokens) - start,
              begin < 0 || end < begin || end > args.tokens};
    }
    if (args.has_lengths()) {
      const int64_t length =
          args.lengths ? args.lengths[sequence]
                       : int64_t{args.cumulative[sequence + 1]} - args.cumulative[sequence];
      span.is_broken = span.is_broken || length < 0 || length > span.count;
      span.count = static_cast<int>(max<int64_t>(0, min<int64_t>(length, span.count)));
    }
    return span;
  }

  /// Numbers blocks of 2^`shift` tokens, so that no two sequences share one.
  CK_TILE_DEVICE int first_block(int sequence, int shift) const {
    return (start >> shift) + sequence - batch;
  }
};

/// The last of `count` numbers for which `holds` does, or 0. It holds for none after one for which
/// it does not.
template <class Holds>
CK_TILE_DEVICE int last_where(int count, Holds holds) {
  int last = 0;
  for (int end = count; end - last > 1;) {
    const int middle = (last + end) / 2;
    if (holds(middle)) {
      last = middle;
    } else {
      end = middle;
    }
  }
  return last;
}

/// The last sequence that starts at or before a packed token, or the first.
CK_TILE_DEVICE int sequence_at(const SequenceArgs& side, int sequences, int token) {
  return last_where(sequences, [&](int each) { return side.starts[each] <= token; });
}

/// Among the slots of its entry of the batch.
CK_TILE_DEVICE int first_slot_of(const RowPartition& partition, int sequence) {
  if (!partition.shares_slots()) return 0;
  const int start = clamp(partition.rows.starts[sequence], 0, partition.rows.tokens);
  return partition.tile_rows.divide(start * static_cast<int>(partition.bundled_heads.value)) +
         sequence;
}

/// Of a sequence's tiles. From both ends in turn, any two neighbours have the same work under a
/// causal mask.
enum class TileOrder : uint8_t { both_ends, ascending, descending };

/// A query, by its head and its place in the sequence.
struct Query {
  int head;
  int token;
};

/// One tile of rows.
struct TileWork {
  int sequence;
  Span span;
  int bundle;
  int key_head;
  int first_row;
  /// Of the whole sequence and bundle.
  int rows;
  int value_part;
  int split;
  KeySplits splits;

  CK_TILE_DEVICE bool is_empty() const { return first_row >= rows; }
  CK_TILE_DEVICE bool is_split() const { return splits.count > 1; }

  /// Rows past the end repeat the last one.
  CK_TILE_DEVICE Query query(const RowPartition& partition, int row) const {
    int token = min(row, rows - 1);
    const int head = partition.bundled_heads.peel(token);
    return {bundle * static_cast<int>(partition.bundled_heads.value) + head, token};
  }

  CK_TILE_DEVICE char* row_in(const HeadTensor& tensor, Query query) const {
    return tensor.row(span.batch, query.head, span.start + query.token);
  }

  /// The result of one split of a query's keys. Its `RowTotal` is in the chunk before.
  CK_TILE_DEVICE char* partial_row(const AttentionArgs& args, Query query, int which) const {
    const int first = args.partition.shares_slots() ? span.start : 0;
    return args.partial.row(splits.first_entry + which, query.head, first + query.token);
  }

  /// Of a forward pass.
  CK_TILE_DEVICE static TileWork at(const AttentionArgs& args, int index) {
    return args.listed_tiles != nullptr ? args.listed_tiles[index]
                                        : of<TileOrder::both_ends, true>(args.partition, index);
  }

  /// The splits count fastest, then the value parts, the slots and the bundles. With `SplitsLast`
  /// they count after those, and neighbouring tiles read the heads of the same tokens.
  template <TileOrder Order = TileOrder::both_ends, bool SplitsLast = false>
  CK_TILE_DEVICE static TileWork of(const RowPartition& partition, int index) {
    TileWork work{};
    if (!SplitsLast) work.split = partition.splits.peel(index);
    work.value_part = partition.value_parts.peel(index);
    int slot = partition.slots.peel(index);
    work.bundle = partition.bundles.peel(index);
    if (SplitsLast) work.split = partition.splits.peel(index);
    work.key_head = partition.bundles_per_key_head.divide(work.bundle);
    work.sequence = index;
    const auto splits = static_cast<int>(partition.splits.value);
    work.splits = {splits, index * splits};
    if (partition.shares_slots()) {
      work.sequence = last_where(partition.sequences,
                                 [&](int each) { return first_slot_of(partition, each) <= slot; });
      slot -= first_slot_of(partition, work.sequence);
    }
    work.span = Span::of(partition.rows, work.sequence);
    work.place<Order>(partition, slot, work.span.count);
    return work;
  }

  /// Of a sequence and bundle, or 0 if it is skipped.
  CK_TILE_DEVICE static int tiles_of(const RowPartition& partition, int tokens) {
    const int rows = tokens * static_cast<int>(partition.bundled_heads.value);
    const auto tile_rows = static_cast<int>(partition.tile_rows.value);
    return partition.takes(tokens) ? partition.tile_rows.divide(rows + tile_rows - 1) : 0;
  }

  /// Takes the rows of one of the slots of a span of so many tokens.
  template <TileOrder Order = TileOrder::both_ends>
  CK_TILE_DEVICE void place(const RowPartition& partition, int slot, int tokens) {
    const int tiles = tiles_of(partition, tokens);
    if (slot < 0 || slot >= tiles) return;
    if (Order == TileOrder::both_ends) slot = slot % 2 == 0 ? tiles - 1 - slot / 2 : slot / 2;
    if (Order == TileOrder::descending) slot = tiles - 1 - slot;
    first_row = slot * static_cast<int>(partition.tile_rows.value);
    rows = tokens * static_cast<int>(partition.bundled_heads.value);
  }
};

}  // namespace ck_tile
