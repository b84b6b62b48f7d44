// The shared memory of Hopper's backward passes, and the warp that draws tiles and loads them.
#pragma once

#include "ck_tile/ops/attention/backward/query_sums.hpp"
#include "ck_tile/ops/attention/backward/scores.hpp"

namespace ck_tile {

template <AttentionSpec Spec, GradientPass Pass>
struct HopperGradientLoads {
  static constexpr AttentionConfig kConfig = Spec.config;
  static constexpr bool kOfKeys = Pass != GradientPass::queries;
  static constexpr bool kIsFused = Pass == GradientPass::fused;
  static constexpr int kGroups = kConfig.rows / arch::kWgmmaRows;
  using Scores = ScoreGradients<Spec, Pass>;
  using Tile = typename Scores::Tile;
  using Totals = typename Scores::Totals;
  using Adder = QuerySumAdder<Spec>;
  using RowBoxes = TokenBoxes<Spec.type, kConfig.rows>;
  using ColumnBoxes = TokenBoxes<Spec.type, kConfig.keys>;

  /// Of one tensor. A buffer holds a side's first, and then its second.
  static constexpr int kBoxes = kConfig.head / RowBoxes::kFeatures;
  static constexpr int kRowBytes = kBoxes * RowBoxes::kBytes;
  static constexpr int kColumnBytes = kBoxes * ColumnBoxes::kBytes;

  static constexpr auto kFits = [](int row_stages, int stages) {
    constexpr int kBookkeepingBytes = 768;
    return 2 * (row_stages * kRowBytes + stages * kColumnBytes) +
               (kOfKeys ? stages : row_stages) * sizeof(Totals) + kBookkeepingBytes +
               (kIsFused ? Adder::kBufferBytes : 0) <=
           227 * 1024;
  };
  static constexpr int kRowStages = kFits(2, 2) ? 2 : 1;
  static constexpr int kStages = kFits(kRowStages, 4) ? 4 : kFits(kRowStages, 3) ? 3 : 2;

  struct Step : GradientStep {
    QuerySumTurn turn;
  };

  struct Shared {
    alignas(1024) RingBuffers<kRowStages, 2 * kRowBytes> row_buffers;
    RingBuffers<kStages, 2 * kColumnBytes> column_buffers;
    conditional_t<kIsFused, Adder, NoSharedMemory> adder;
    Array<Totals, kOfKeys ? kStages : kRowStages> all_totals;
    RingBarriers<kRowStages> rows;
    RingBarriers<kStages> columns;
    /// One is drawn before its rows have room, and stored after they are released. An empty one
    /// ends the block.
    Array<Tile, 4> tiles;
    Array<Step, kStages> steps;

    CK_TILE_DEVICE Tile& tile(uint32_t n) { return tiles[n % tiles.kSize]; }
    CK_TILE_DEVICE Step& step(uint32_t n) { return steps[n % kStages]; }
    CK_TILE_DEVICE Totals& totals(uint32_t n) { return all_totals[n % all_totals.kSize]; }
  };
  static_assert(sizeof(Shared) <= 227 * 1024);

  CK_TILE_DEVICE static void prepare(const HopperGradientArgs& args, Shared& shared) {
    // With the queries, each lane also arrives with its share of their totals.
    shared.rows.init(4 * kGroups, kOfKeys ? 1 : 1 + arch::kWaveSize);
    shared.columns.init(4 * kGroups + int{kIsFused}, kOfKeys ? 1 + arch::kWaveSize : 1);
    if constexpr (kIsFused) shared.adder.init();
    arch::Mbarrier::publish();
    for (int which = 0; which < 2; ++which) {
      arch::prefetch_map(args.rows[which].map);
      arch::prefetch_map(args.columns[which].map);
    }
  }

  CK_TILE_DEVICE static void load(const HopperGradientArgs& args, Shared& shared) {
    uint32_t steps = 0;
    for (uint32_t n = 0;; ++n) {
      Tile& tile = shared.tile(n);
      if (arch::elect_one()) draw(args, tile);
      arch::wave_barrier();
      if (tile.work.is_empty()) return load_nothing(shared, n, steps);
      // The first columns have room sooner than the rows.
      CK_TILE_ROLLED
      for (int visit = 0; visit < max(tile.visits, 1); ++visit) {
        if (visit < tile.visits) load_columns(args, shared, tile, visit, steps++);
        if (visit == 0) load_rows(args, shared, tile, n);
      }
    }
  }

  /// One lane in each of two warps, which take the steps in turn.
  CK_TILE_DEVICE static void add_query_sums(const QuerySums& sums, Shared& shared, int warp) {
    for (uint32_t n = warp;; n += 2) {
      shared.columns.await(n);
      const QuerySumTurn turn = shared.step(n).turn;
      shared.columns.empty[n % kStages].arrive();
      if (turn.place < 0) return;
      shared.adder.add(sums, turn, n);
    }
  }

 private:
  /// A tile's predecessor in its head has an earlier ticket. The tickets between them give it a
  /// start, so that the tile seldom waits for its turn.
  CK_TILE_DEVICE static void draw(const HopperGradientArgs& args, Tile& tile) {
    const RowPartition& partition = args.pass.partition;
    const auto size = [](const Divisor& divisor) { return static_cast<int>(divisor.value); };
    tile.work = {};
    while (tile.work.is_empty()) {
      int ticket = arch::atomic_add(args.tickets, 1);
      if (ticket >= args.ticket_count) return;
      const int split = partition.splits.peel(ticket);
      const int part = partition.value_parts.peel(ticket);
      const int head = args.interleaved_heads.peel(ticket);
      const int slot = partition.slots.peel(ticket);
      int index = (ticket * size(args.interleaved_heads) + head) * size(partition.slots) + slot;
      index = (index * size(partition.value_parts) + part) * size(partition.splits) + split;
      if (index < partition.count) tile = Tile::of(args.pass, index);
    }
  }

  CK_TILE_DEVICE static void load_totals(const GradientArgs& args, const Tile& tile, int head,
                                         int first_query, Totals& to) {
    CK_TILE_ROLLED
    for (int i = arch::lane_id(); i < Scores::kQueries; i += arch::kWaveSize) {
      CK_TILE_UNROLL
      for (int which = 0; which < Totals::kSize; ++which)
        arch::copy_word_async(&to[which][i], &tile.total(args, head, first_query + i, which));
    }
  }

  CK_TILE_DEVICE static void load_rows(const HopperGradientArgs& args, Shared& shared,
                                       const Tile& tile, uint32_t n) {
    const TileWork& work = tile.work;
    shared.rows.await_room(n);
    arch::Mbarrier& full = shared.rows.announce(n, 2 * kRowBytes);
    if (arch::elect_one()) {
      const Span span = kOfKeys ? tile.seen_keys(args.pass) : work.span;
      CK_TILE_UNROLL
      for (int which = 0; which < 2; ++which) {
        RowBoxes::template load<kBoxes>(shared.row_buffers.buffer(n) + which * kRowBytes,
                                        args.rows[which], span, work.bundle, work.first_row, full);
      }
    }
    if constexpr (!kOfKeys) {
      load_totals(args.pass, tile, work.bundle, work.first_row, shared.totals(n));
      full.arrive_after_copies();
    }
  }

  CK_TILE_DEVICE static void load_columns(const HopperGradientArgs& args, Shared& shared,
                                          const Tile& tile, int visit, uint32_t n) {
    const GradientStep step = tile.visit(args.pass, visit);
    shared.columns.await_room(n);
    if (arch::elect_one()) {
      static_cast<GradientStep&>(shared.step(n)) = step;
      if constexpr (kIsFused) shared.step(n).turn = Adder::turn_of(args.sums, tile, step);
    }
    arch::Mbarrier& full = shared.columns.announce(n, 2 * kColumnBytes);
    if (arch::elect_one()) {
      const Span span = kOfKeys ? tile.columns : tile.seen_keys(args.pass);
      CK_TILE_UNROLL
      for (int which = 0; which < 2; ++which) {
        ColumnBoxes::template load<kBoxes>(shared.column_buffers.buffer(n) + which * kColumnBytes,
                                           args.columns[which], span, step.head, step.first_column,
                                           full);
      }
    }
    if constexpr (kOfKeys) {
      load_totals(args.pass, tile, step.head, step.first_column, shared.totals(n));
      full.arrive_after_copies();
    }
  }

  /// Lets the other warps see that the work has ended.
  CK_TILE_DEVICE static void load_nothing(Shared& shared, uint32_t tile, uint32_t step) {
    shared.rows.await_room(tile);
    arch::Mbarrier& full = shared.rows.announce(tile, 0);
    if constexpr (!kOfKeys) full.arrive();
    for (uint32_t n = step; kIsFused && n < step + 2; ++n) {
      shared.columns.await_room(n);
      if (arch::elect_one()) shared.step(n).turn.place = -1;
      shared.columns.announce(n, 0).arrive();
    }
  }
};

}  // namespace ck_tile
