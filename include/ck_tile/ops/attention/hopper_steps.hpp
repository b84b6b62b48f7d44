// Loading one step of keys or values with TMA, from pages or not.
#pragma once

#include "ck_tile/ops/attention/hopper_buffers.hpp"
#include "ck_tile/ops/attention/mask.hpp"

namespace ck_tile {

/// What the loading warp tells the others with a tile's queries. One without steps ends the block.
struct QueryTileTask {
  TileWork work;
  Span keys;
  /// The others learn only how many of these a bias leaves, and from `BiasedStep`s which.
  Range steps;
};

/// Fills the n-th buffer of `ring` with `Count` boxes. All lanes must call it.
template <class Boxes, int Count, class Ring>
CK_TILE_DEVICE void load_step(const AttentionArgs& args, const TokenMap& from,
                              const QueryTileTask& tile, int step, Ring& ring, uint32_t n,
                              arch::Mbarrier& full, bool* lacks_page = nullptr) {
  // With pages, each lane loads a part of one.
  const PageTable& table = args.page_table;
  const int row = arch::lane_id() * from.box_rows;
  int token = step * Boxes::kRows + row;
  Span span = tile.keys;
  bool is_missing = false;
  if (table.pages && row < Boxes::kRows) {
    int index = token;
    const int left = span.count - token;
    token = table.page_size.peel(index);
    const int page = left > 0 ? table.page(tile.work.sequence, index) : -1;
    const int page_size = static_cast<int>(table.page_size.value);
    span = table.has(page) ? Span{page, 0, min(token + left, page_size)} : Span{};
    is_missing = left > 0 && !table.has(page);
  }
  ring.await_room(n);
  if (table.pages && lacks_page != nullptr) {
    const bool in_any_lane = arch::ballot(is_missing) != 0;
    if (arch::elect_one()) *lacks_page = in_any_lane;
  }
  announce_at(full, Count * Boxes::kBytes);
  if (row < Boxes::kRows)
    Boxes::template load<Count>(ring.buffer(n) + row * Boxes::kRowBytes, from, span,
                                tile.work.key_head, token, full);
}

}  // namespace ck_tile
