// Which keys a query sees.
#pragma once

#include "ck_tile/ops/attention/pages.hpp"

namespace ck_tile {

struct Range {
  int begin;
  int end;

  CK_TILE_DEVICE bool has(int i) const { return i >= begin && i < end; }
};

/// The keys of a tile's sequence. They are also broken if its queries are, or if the bias has too
/// few columns for them. All lanes must call it.
CK_TILE_DEVICE Span keys_of(const AttentionArgs& args, const TileWork& work) {
  Span keys = Span::of(args.keys, work.sequence);
  if (args.page_table.pages && !args.keys.has_lengths())
    keys.count = tokens_before_padding(args.page_table, work.sequence, keys.count);
  keys.is_broken = keys.is_broken || work.span.is_broken || keys.count > args.bias_keys;
  return keys;
}

class KeyMask {
 public:
  KeyMask() = default;
  CK_TILE_DEVICE KeyMask(const MaskArgs& args, int queries, int keys) : keys_(keys) {
    const int offset = args.bottom_right ? keys - queries : 0;
    reach_ = {offset - args.left, offset + args.right + 1};
  }

  /// With keys and queries exchanged: it says which of so many queries see a key.
  CK_TILE_DEVICE KeyMask transposed(int queries) const {
    KeyMask mask;
    mask.reach_ = {1 - reach_.end, 1 - reach_.begin};
    mask.keys_ = queries;
    return mask;
  }

  /// It may lie outside the keys.
  CK_TILE_DEVICE int window_end(int query) const { return query + reach_.end; }

  /// What the queries from `first` to `last` see: any of them, and each of them.
  CK_TILE_DEVICE Range seen_by_any(int first, int last) const {
    return {clamp(first + reach_.begin, 0, keys_), clamp(last + reach_.end, 0, keys_)};
  }
  CK_TILE_DEVICE Range seen_by_all(int first, int last) const { return seen_by_any(last, first); }

  CK_TILE_DEVICE Range seen_by_tile(const RowPartition& partition, const TileWork& work) const {
    const int last_row = work.first_row + static_cast<int>(partition.tile_rows.value) - 1;
    return seen_by_any(work.query(partition, work.first_row).token,
                       work.query(partition, last_row).token);
  }

  /// The steps of `Keys` keys that a tile must take. With split keys, it gets an even share.
  template <int Keys>
  CK_TILE_DEVICE Range steps(const RowPartition& partition, const TileWork& work) const {
    const Range seen = seen_by_tile(partition, work);
    const int first = seen.begin / Keys;
    const int count = seen.end > seen.begin ? ceil_div(seen.end, Keys) - first : 0;
    if (work.splits.count == 1) return {first, first + count};
    const int share = count / work.splits.count;
    const int rest = count - share * work.splits.count;
    const auto cut = [&](int split) { return first + split * share + min(split, rest); };
    return {cut(work.split), cut(work.split + 1)};
  }

 private:
  Range reach_;
  int keys_;
};

}  // namespace ck_tile
