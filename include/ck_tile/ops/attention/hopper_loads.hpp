// The shared memory of Hopper's attention kernel, and the warps that fill it.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/arch/nvidia/wgmma.hpp"
#include "ck_tile/ops/attention/config.hpp"
#include "ck_tile/ops/attention/mask.hpp"

namespace ck_tile {

/// What the loading warp tells the others with a tile's queries. One without steps ends the block.
struct HopperTile {
  TileWork work;
  Span keys;
  Range steps;
};

/// Buffers that the n-th of a series of loads fills in turn.
template <int Stages, int Size>
struct BufferRing {
  Array<Array<char, Size>, Stages> buffers;
  Array<arch::Mbarrier, Stages> full;
  Array<arch::Mbarrier, Stages> empty;

  CK_TILE_DEVICE void init(int warps) {
    for (int stage = 0; stage < Stages; ++stage) {
      full[stage].init(1);
      empty[stage].init(warps);
    }
  }

  CK_TILE_DEVICE char* buffer(uint32_t n) { return buffers[n % Stages].values; }

  CK_TILE_DEVICE void await_room(uint32_t n) { empty[n % Stages].wait((n / Stages + 1) % 2); }
  CK_TILE_DEVICE arch::Mbarrier& announce(uint32_t n, int bytes = Size) {
    if (arch::elect_one()) full[n % Stages].arrive_expecting(bytes);
    arch::wave_barrier();
    return full[n % Stages];
  }

  CK_TILE_DEVICE void await(uint32_t n) { full[n % Stages].wait(n / Stages % 2); }
  CK_TILE_DEVICE void release(uint32_t n) {
    if (arch::lane_id() == 0) empty[n % Stages].arrive();
  }
};

template <AttentionSpec Spec>
struct HopperAttentionLoads {
  static constexpr AttentionConfig kConfig = Spec.config;
  static constexpr int kGroups = kConfig.rows / arch::kWgmmaRows;
  /// A tile is cut across into boxes with rows this wide.
  static constexpr int kRowBytes = 128;
  static constexpr int kBoxFeatures = kRowBytes / size_of(Spec.type);
  static constexpr int kHeadBoxes = ceil_div(kConfig.head, kBoxFeatures);
  static constexpr int kQueryBytes = kConfig.rows * kHeadBoxes * kRowBytes;
  static constexpr int kKeyBytes = kConfig.keys * kHeadBoxes * kRowBytes;
  static constexpr int kValueBytes = kConfig.keys * kConfig.value * size_of(Spec.type);
  /// In 8 bits, the kernel also keeps its results in f32.
  static constexpr int kRoom =
      224 * 1024 - (size_of(Spec.type) == 1 ? kConfig.rows * kConfig.value * 4 : 0);
  static constexpr int kStages = 2 * kQueryBytes + 4 * (kKeyBytes + kValueBytes) <= kRoom ? 4 : 2;
  static constexpr int kQueryStages =
      2 * kQueryBytes + kStages * (kKeyBytes + kValueBytes) <= kRoom ? 2 : 1;

  struct Shared {
    alignas(1024) BufferRing<kQueryStages, kQueryBytes> queries;
    alignas(1024) BufferRing<kStages, kKeyBytes> keys;
    alignas(1024) BufferRing<kStages, kValueBytes> values;
    /// A tile is still being stored when the queries of the second after it arrive.
    Array<HopperTile, 4> tiles;

    CK_TILE_DEVICE HopperTile& tile(uint32_t n) { return tiles[n % tiles.kSize]; }
  };

  CK_TILE_DEVICE static void prepare(const HopperAttentionArgs& args, Shared& shared) {
    shared.queries.init(4 * kGroups);
    shared.keys.init(4 * kGroups);
    shared.values.init(4 * kGroups);
    arch::Mbarrier::publish();
    arch::prefetch_map(args.query.map);
    arch::prefetch_map(args.key.map);
    arch::prefetch_map(args.value.map);
  }

  CK_TILE_DEVICE static void load_queries_and_keys(const HopperAttentionArgs& args,
                                                   Shared& shared) {
    int tiles = 0;
    int steps = 0;
    const auto publish = [&](const HopperTile& tile, int bytes) -> arch::Mbarrier& {
      shared.queries.await_room(tiles);
      if (arch::elect_one()) shared.tile(tiles) = tile;
      return shared.queries.announce(tiles, bytes);
    };
    for_each_tile(args, [&](const HopperTile& tile) {
      arch::Mbarrier& full = publish(tile, kQueryBytes);
      if (arch::elect_one()) {
        load<kConfig.rows, kHeadBoxes>(shared.queries.buffer(tiles), args.query, tile.work.span,
                                       tile.work.bundle, tile.work.first_row, full);
      }
      ++tiles;
      for (int step = tile.steps.begin; step < tile.steps.end; ++step)
        load_step<kHeadBoxes>(args, args.key, tile, step, shared.keys, steps++);
    });
    publish({.work = {.rows = 1}}, 0);
  }

  CK_TILE_DEVICE static void load_values(const HopperAttentionArgs& args, Shared& shared) {
    int steps = 0;
    for_each_tile(args, [&](const HopperTile& tile) {
      for (int step = tile.steps.begin; step < tile.steps.end; ++step, ++steps) {
        if constexpr (size_of(Spec.type) == 2) {
          load_step<kConfig.value / kBoxFeatures>(args, args.value, tile, step, shared.values,
                                                  steps);
        } else {
          // The rows are features, one step's after another's.
          static_assert(kConfig.keys == SageOperand::kTileTokens);
          const int rows = round_up(args.problem.value_size, kChunkBytes);
          const int first = tile.keys.first_block(tile.work.sequence, SageOperand::kTileShift);
          const Span span{tile.keys.batch, (first + step) * rows, rows};
          shared.values.await_room(steps);
          arch::Mbarrier& full = shared.values.announce(steps);
          if (arch::elect_one())
            load<kConfig.value, 1>(shared.values.buffer(steps), args.value, span,
                                   tile.work.key_head, 0, full);
        }
      }
    });
  }

 private:
  template <class Visit>
  CK_TILE_DEVICE static void for_each_tile(const HopperAttentionArgs& args, Visit visit) {
    const AttentionArgs& problem = args.problem;
    for (int n = 0;; ++n) {
      // Every other round runs backwards, which evens out costs that rise or repeat.
      const int round = n >> args.pairs;
      const int place =
          round % 2 == 0 ? arch::block_id() : arch::block_count() - 1 - arch::block_id();
      const int index = ((round * arch::block_count() + place) << args.pairs) + (n & args.pairs);
      if (index >= problem.partition.count) return;
      const TileWork work = TileWork::of(problem.partition, index);
      if (work.is_empty()) continue;
      const Span keys = Span::of(problem.keys, work.sequence);
      const Range steps = KeyMask(problem.mask, work.span.count, keys.count)
                              .steps<kConfig.keys>(problem.partition, work);
      // Rows that see nothing take one step, wholly masked.
      visit(HopperTile{work, keys, steps.begin < steps.end ? steps : Range{0, 1}});
    }
  }

  /// Loads a span's tokens from `token` on, and zeros past its end.
  template <int Rows, int Boxes>
  CK_TILE_DEVICE static void load(char* to, const TokenMap& from, Span span, int head, int token,
                                  arch::Mbarrier& full) {
    CK_TILE_UNROLL
    for (int box = 0; box < Boxes; ++box) {
      arch::load_box(
          to + box * Rows * kRowBytes, from.map,
          {box * kBoxFeatures, TokenMap::kWindow - span.count + token, TokenMap::kWindow,
           span.start + span.count, head * from.head_units + span.batch * from.batch_units},
          full);
    }
  }

  template <int Boxes, class Ring>
  CK_TILE_DEVICE static void load_step(const HopperAttentionArgs& args, const TokenMap& from,
                                       const HopperTile& tile, int step, Ring& ring, int n) {
    // With pages, each lane loads a part of one.
    const PageTable& table = args.problem.page_table;
    const int row = arch::lane_id() * from.box_rows;
    int token = step * kConfig.keys + row;
    Span span = tile.keys;
    if (table.pages && row < kConfig.keys) {
      int index = token;
      const int left = span.count - token;
      token = table.page_size.peel(index);
      const int page = left > 0 ? table.page(tile.work.sequence, index) : -1;
      const int page_size = static_cast<int>(table.page_size.value);
      span = table.has(page) ? Span{page, 0, min(token + left, page_size)} : Span{};
    }
    ring.await_room(n);
    arch::Mbarrier& full = ring.announce(n);
    if (row < kConfig.keys)
      load<kConfig.keys, Boxes>(ring.buffer(n) + row * kRowBytes, from, span, tile.work.key_head,
                                token, full);
  }
};

}  // namespace ck_tile
