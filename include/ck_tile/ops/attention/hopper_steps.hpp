// The tiles of a persistent block, and loading one step of their keys or values with TMA.
#pragma once

#include "ck_tile/ops/attention/bias.hpp"
#include "ck_tile/ops/attention/config.hpp"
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

/// Writes the n-th tile to its `place` once the ring of queries has room, and announces their
/// bytes.
template <int Stages>
CK_TILE_DEVICE arch::Mbarrier& publish(const QueryTileTask& tile, QueryTileTask& place,
                                       RingBarriers<Stages>& queries, uint32_t n, int bytes) {
  queries.await_room(n);
  if (arch::elect_one()) place = tile;
  return queries.announce(n, bytes);
}

/// The warpgroups that compute take turns in a ring. The last passes the first turn.
template <int Groups>
struct Turns {
  CK_TILE_DEVICE static void await(int group) {
    arch::wait_at_barrier(1 + group, 2 * arch::kWarpgroupThreads);
  }
  CK_TILE_DEVICE static void pass(int group) {
    arch::arrive_at_barrier(1 + (group + 1) % Groups, 2 * arch::kWarpgroupThreads);
  }
};

/// Calls `visit(tile, covers)` for each tile of a persistent block. All lanes must call it.
template <AttentionSpec Spec, class Visit>
CK_TILE_DEVICE void for_each_tile(const HopperAttentionArgs& args, Visit visit) {
  const AttentionArgs& problem = args.problem;
  for (int n = 0;; ++n) {
    // Every other round runs backwards, which evens out costs that rise or repeat.
    const int round = n >> args.pairs;
    const int place =
        round % 2 == 0 ? arch::block_id() : arch::block_count() - 1 - arch::block_id();
    const int index = ((round * arch::block_count() + place) << args.pairs) + (n & args.pairs);
    if (index >= problem.partition.count) return;
    const TileWork work = TileWork::at(problem, index);
    // A list has no gaps.
    if (work.is_empty() && problem.listed_tiles != nullptr) return;
    if (work.is_empty()) continue;
    Span keys = keys_of(problem, work);
    Range steps = KeyMask(problem.mask, work.span.count, keys.count)
                      .steps<Spec.config.keys>(problem.partition, work);
    BiasCovers covers =
        Spec.scoring == Scoring::adjusted ? BiasCovers::of(problem, work) : BiasCovers{};
    steps.begin = covers.first_shown(problem, steps.begin, steps.end);
    if (steps.begin >= steps.end) {
      // A tile with nothing to do takes one step, as if its sequence had no keys.
      steps = {0, 1};
      covers = {};
      if constexpr (Spec.scoring != Scoring::quantized) keys.count = 0;
    }
    visit(QueryTileTask{work, keys, steps}, covers);
  }
}

/// Fills the n-th buffer of `ring` with `Count` boxes. All lanes must call it.
template <class Boxes, int Count, bool Prefetches = false, class Ring>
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
  if (Prefetches && row < Boxes::kRows)
    Boxes::template prefetch<Count>(from, span, tile.work.key_head, token);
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
