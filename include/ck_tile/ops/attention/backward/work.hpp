// The tile of rows that a block of a backward pass takes, and the steps of columns that it visits.
#pragma once

#include "ck_tile/ops/attention/backward/args.hpp"
#include "ck_tile/ops/attention/config.hpp"
#include "ck_tile/ops/attention/mask.hpp"

namespace ck_tile {

struct GradientStep {
  /// That of the columns.
  int head;
  int first_column;
  /// Some of its scores may lie outside the window or the sequence.
  bool is_masked;
};

/// `Config.keys` is the count of a step's columns, whichever side they are.
template <AttentionConfig Config, GradientPass Pass>
struct GradientTile {
  static constexpr bool kOfKeys = Pass != GradientPass::queries;

  TileWork work;
  /// They are broken if anything about the sequence is.
  Span columns;
  /// The columns that each row sees.
  KeyMask mask;
  Range steps;
  /// This split's share of the steps, in all heads of the columns.
  int visits;

  /// Under a causal mask, the longest tiles come first.
  CK_TILE_DEVICE static GradientTile of(const GradientArgs& args, int index) {
    const AttentionArgs& forward = args.forward;
    GradientTile tile{};
    constexpr TileOrder kOrder = kOfKeys ? TileOrder::ascending : TileOrder::descending;
    tile.work = TileWork::of<kOrder>(args.partition, index);
    if (tile.work.is_empty()) return tile;
    tile.columns = Span::of(kOfKeys ? forward.partition.rows : forward.keys, tile.work.sequence);
    tile.columns.is_broken =
        tile.columns.is_broken || tile.work.span.is_broken || tile.keys().count > forward.bias_keys;
    tile.mask = KeyMask(forward.mask, tile.queries().count, tile.keys().count);
    if constexpr (kOfKeys) tile.mask = tile.mask.transposed(tile.queries().count);
    if (tile.columns.is_broken) return tile;
    tile.steps = tile.steps_from(tile.work.first_row);
    const int all = (tile.steps.end - tile.steps.begin) * static_cast<int>(args.column_heads.value);
    const Divisor& splits = args.partition.splits;
    tile.visits = splits.divide(all + static_cast<int>(splits.value) - 1 - tile.work.split);
    return tile;
  }

  CK_TILE_DEVICE const Span& queries() const { return kOfKeys ? columns : work.span; }
  CK_TILE_DEVICE const Span& keys() const { return kOfKeys ? work.span : columns; }
  CK_TILE_DEVICE int query_head(GradientStep step) const {
    return kOfKeys ? step.head : work.bundle;
  }

  /// Up to the last that a query sees. Later ones may hold NaN, and must load as zeros.
  CK_TILE_DEVICE Span seen_keys(const GradientArgs& args) const {
    const KeyMask of_keys(args.forward.mask, queries().count, keys().count);
    return {keys().batch, keys().start, of_keys.seen_by_any(0, queries().count - 1).end};
  }

  /// By any row of the tile that starts at `first_row`.
  CK_TILE_DEVICE Range seen_from(int first_row) const {
    return mask.seen_by_any(first_row, min(first_row + Config.rows, work.rows) - 1);
  }
  CK_TILE_DEVICE Range steps_from(int first_row) const {
    const Range seen = seen_from(first_row);
    if (seen.end <= seen.begin) return {};
    return {seen.begin / Config.keys, ceil_div(seen.end, Config.keys)};
  }

  /// From the last step down, with the heads and the splits in turn. Under a causal mask, all tiles
  /// of keys then visit the queries in one order.
  CK_TILE_DEVICE GradientStep visit(const GradientArgs& args, int n) const {
    int back = n * static_cast<int>(args.partition.splits.value) + work.split;
    const int head = kOfKeys ? work.bundle * static_cast<int>(args.column_heads.value) +
                                   args.column_heads.peel(back)
                             : work.key_head;
    const int first = (steps.end - 1 - back) * Config.keys;
    const int end_row = work.first_row + Config.rows;
    const Range shown = mask.seen_by_all(work.first_row, end_row - 1);
    // A row past the end spoils only its own gradient, unless that of the queries sums the rows.
    const bool is_ragged = Pass == GradientPass::fused && end_row > work.rows;
    return {head, first, is_ragged || first < shown.begin || first + Config.keys > shown.end};
  }

  /// A query past the end repeats the last one.
  CK_TILE_DEVICE float& total(const GradientArgs& args, int head, int query, int which) const {
    const Span& span = queries();
    return args.totals.at<float>(span.batch, head, span.start + min(query, span.count - 1), which);
  }

  /// Where the first or the second gradient of a row goes.
  CK_TILE_DEVICE char* gradient_row(const GradientArgs& args, int which, int row) const {
    return work.row_in(args.gradients[which], {work.bundle, row}) +
           work.split * args.split_strides[which];
  }
};

}  // namespace ck_tile
