// The shared memory of Hopper's attention kernel, and the warps that fill it.
#pragma once

#include "ck_tile/ops/attention/hidden_values.hpp"
#include "ck_tile/ops/attention/hopper_dequantize.hpp"
#include "ck_tile/ops/attention/hopper_steps.hpp"

namespace ck_tile {

struct BiasedStep {
  int first_key;
  BiasCover cover;
};

template <AttentionSpec Spec>
struct HopperAttentionLoads {
  static constexpr AttentionConfig kConfig = Spec.config;
  static constexpr int kGroups = kConfig.rows / arch::kWgmmaRows;
  static constexpr bool kSkipsSteps = Spec.scoring == Scoring::adjusted;
  using QueryBoxes = TokenBoxes<Spec.type, kConfig.rows>;
  using KeyBoxes = TokenBoxes<Spec.type, kConfig.keys>;
  /// As TMA brings them.
  using StoredBoxes = TokenBoxes<Spec.key_storage, kConfig.keys>;
  static constexpr bool kDequantizes = Spec.dequantizes_cache();
  static constexpr int kRowBytes = KeyBoxes::kRowBytes;
  static constexpr int kBoxFeatures = KeyBoxes::kFeatures;
  static constexpr int kHeadBoxes = ceil_div(kConfig.head, kBoxFeatures);
  static constexpr int kValueBoxes = kConfig.value / kBoxFeatures;
  static constexpr int kQueryBytes = kConfig.rows * kHeadBoxes * kRowBytes;
  static constexpr int kKeyBytes = kConfig.keys * kHeadBoxes * kRowBytes;
  /// A staged bias follows the keys of its step. One box holds all the bytes of a boolean mask.
  static constexpr int kBiasBoxes = kSkipsSteps ? ceil_div(kConfig.keys, kBoxFeatures) : 0;
  static constexpr int kBiasBoxBytes = kConfig.rows * kRowBytes;
  static constexpr int kKeyStageBytes = kKeyBytes + kBiasBoxes * kBiasBoxBytes;
  static constexpr int kValueBytes = kConfig.keys * kValueBoxes * kRowBytes;
  static constexpr int kRoom = 224 * 1024;
  static constexpr int kStages =
      2 * kQueryBytes + 4 * (kKeyStageBytes + kValueBytes) <= kRoom ? 4 : 2;
  static constexpr int kQueryStages =
      2 * kQueryBytes + kStages * (kKeyStageBytes + kValueBytes) <= kRoom ? 2 : 1;

  struct Shared {
    alignas(1024) BufferRing<kQueryStages, kQueryBytes> queries;
    alignas(1024) BufferRing<kStages, kKeyStageBytes> keys;
    alignas(1024) BufferRing<kStages, kValueBytes> values;
    /// Steps that another warp must pass on arrive here in turn: those in f8, and values that may
    /// hold hidden ones.
    Array<arch::Mbarrier, kStages> raw_keys;
    Array<arch::Mbarrier, kStages> raw_values;
    /// A tile is still being stored when the queries of the second after it arrive.
    Array<QueryTileTask, 4> tiles;
    /// For each step of paged keys. It outlasts its buffer, and saves the others a global load.
    Array<bool, 2 * kStages> missing_pages;
    Array<BiasedStep, 2 * kStages> biased_steps;

    CK_TILE_DEVICE QueryTileTask& tile(uint32_t n) { return tiles[n % tiles.kSize]; }
    CK_TILE_DEVICE bool& lacks_page(uint32_t n) { return missing_pages[n % missing_pages.kSize]; }
    CK_TILE_DEVICE BiasedStep& biased_step(uint32_t n) {
      return biased_steps[n % biased_steps.kSize];
    }
  };

  CK_TILE_DEVICE static void prepare(const HopperAttentionArgs& args, Shared& shared) {
    shared.queries.init(4 * kGroups);
    shared.keys.init(4 * kGroups);
    shared.values.init(4 * kGroups);
    for (int stage = 0; stage < kStages; ++stage) {
      shared.raw_keys[stage].init(1);
      shared.raw_values[stage].init(1);
    }
    arch::Mbarrier::publish();
    arch::prefetch_map(args.query.map);
    arch::prefetch_map(args.key.map);
    arch::prefetch_map(args.value.map);
    if (kSkipsSteps && args.problem.bias_is_staged) arch::prefetch_map(args.bias.map);
  }

  using BiasPairs = Array<uint32_t, kConfig.keys / 4>;

  /// A lane's share of the staged bias of the n-th step, in the 16 rows from `first_row` on.
  CK_TILE_DEVICE static BiasPairs read_bias(DataType type, Shared& shared, uint32_t n,
                                            int first_row) {
    const auto at = [&](int row, int chunk) -> const Chunk& {
      return QueryBoxes::chunk_at(shared.keys.buffer(n) + kKeyBytes + first_row * kRowBytes, row,
                                  chunk);
    };
    const int lane = arch::lane_id();
    if (type != DataType::i8) {
      return bit_cast<BiasPairs>(generate<kConfig.keys / Fragment::kSize>(
          [&](int square) { return arch::load_matrices(at(lane % 16, 2 * square + lane / 16)); }));
    }
    constexpr uint32_t kMinusInfinities = Spec.type == DataType::f16 ? 0xfc00fc00 : 0xff80ff80;
    return generate<BiasPairs::kSize>([&](int i) {
      const auto* pairs = reinterpret_cast<const uint16_t*>(&at(Fragment::row(i % 2), i / 4));
      return arch::widen_zero_bytes(pairs[i / 2 % 2 * 4 + lane % 4]) & kMinusInfinities;
    });
  }

  CK_TILE_DEVICE static void load_queries_and_keys(const HopperAttentionArgs& args,
                                                   Shared& shared) {
    int tiles = 0;
    uint32_t steps = 0;
    for_each_tile<Spec>(args, [&](const QueryTileTask& tile, BiasCovers covers) {
      Range counted = tile.steps;
      if constexpr (kSkipsSteps) {
        counted = {};
        for_each_step(args, tile, covers,
                      [&](int /*step*/, BiasCover /*cover*/) { ++counted.end; });
      }
      arch::Mbarrier& full = publish({tile.work, tile.keys, counted}, shared.tile(tiles),
                                     shared.queries, tiles, kQueryBytes);
      if (arch::elect_one()) {
        QueryBoxes::template load<kHeadBoxes>(shared.queries.buffer(tiles), args.query,
                                              tile.work.span, tile.work.bundle, tile.work.first_row,
                                              full);
      }
      ++tiles;
      for_each_step(args, tile, covers, [&](int step, BiasCover cover) {
        if constexpr (kSkipsSteps) {
          shared.keys.await_room(steps);
          if (arch::elect_one()) shared.biased_step(steps) = {step * kConfig.keys, cover};
          if (args.problem.bias_is_staged && cover != BiasCover::changes_none)
            load_bias(args, tile.work, step, shared, steps);
        }
        load_step<StoredBoxes, ceil_div(kConfig.head, StoredBoxes::kFeatures)>(
            args.problem, args.key, tile, step, shared.keys, steps,
            (kDequantizes ? shared.raw_keys : shared.keys.full)[steps % kStages],
            &shared.lacks_page(steps));
        ++steps;
      });
    });
    publish({.work = {.rows = 1}}, shared.tile(tiles), shared.queries, tiles, 0);
  }

  CK_TILE_DEVICE static void load_values(const HopperAttentionArgs& args, Shared& shared) {
    uint32_t steps = 0;
    uint32_t raw = 0;
    for_each_tile<Spec>(args, [&](const QueryTileTask& tile, BiasCovers covers) {
      const ShownSteps shown(args.problem, tile);
      for_each_step(args, tile, covers, [&](int step, BiasCover cover) {
        load_step<StoredBoxes, ceil_div(kConfig.value, StoredBoxes::kFeatures)>(
            args.problem, args.value, tile, step, shared.values, steps,
            !kDequantizes && shown.has(step, cover) ? shared.values.full[steps % kStages]
                                                    : shared.raw_values[raw++ % kStages]);
        ++steps;
      });
    });
  }

  CK_TILE_DEVICE static void pass_on_keys(const HopperAttentionArgs& args, Shared& shared) {
    uint32_t n = 0;
    for_each_tile<Spec>(args, [&](const QueryTileTask& tile, BiasCovers covers) {
      for_each_step(args, tile, covers, [&](int /*step*/, BiasCover /*cover*/) {
        shared.raw_keys[n % kStages].wait(n / kStages % 2);
        dequantize_step<Spec, kHeadBoxes>(shared.keys.buffer(n));
        pass_on(shared.keys.full[n++ % kStages]);
      });
    });
  }

  CK_TILE_DEVICE static void pass_on_values(const HopperAttentionArgs& args, Shared& shared) {
    uint32_t steps = 0;
    uint32_t raw = 0;
    // With few keys, the code that all warps run for a tile must fit the instruction cache.
    if (!kDequantizes && !may_hide_keys(args.problem)) return;
    for_each_tile<Spec>(args, [&](const QueryTileTask& tile, BiasCovers covers) {
      const ShownSteps shown(args.problem, tile);
      for_each_step(args, tile, covers, [&](int step, BiasCover cover) {
        const uint32_t n = steps++;
        if (!kDequantizes && shown.has(step, cover)) return;
        shared.raw_values[raw % kStages].wait(raw / kStages % 2);
        ++raw;
        char* values = shared.values.buffer(n);
        if constexpr (kDequantizes) dequantize_step<Spec, kValueBoxes>(values);
        if (!shown.has(step, cover))
          clear_hidden_values(args.problem, tile, step, reinterpret_cast<Chunk*>(values));
        pass_on(shared.values.full[n % kStages]);
      });
    });
  }

 private:
  CK_TILE_DEVICE static void clear_hidden_values(const AttentionArgs& args,
                                                 const QueryTileTask& tile, int step,
                                                 Chunk* chunks) {
    constexpr int kRowChunks = kRowBytes / kChunkBytes;
    const int rows = are_finite(chunks) ? 0 : kConfig.keys;
    CK_TILE_ROLLED
    for (int row = arch::lane_id(); row < rows; row += arch::kWaveSize) {
      const auto at = [&](int chunk) -> Chunk& { return KeyBoxes::chunk_at(chunks, row, chunk); };
      HiddenValues<scalar_t<Spec.value_type>>::clear(args, tile.work, tile.keys.count,
                                                     step * kConfig.keys + row,
                                                     kValueBoxes * kRowChunks, at);
    }
  }

  CK_TILE_DEVICE static bool has_bias(const AttentionArgs& args) {
    return kSkipsSteps && args.bias.data != nullptr;
  }

  CK_TILE_DEVICE static bool may_hide_keys(const AttentionArgs& args) {
    return has_bias(args) || args.mask.is_limited();
  }

  /// Calls `visit(step, cover)` for the steps that the bias does not hide wholly.
  template <class Visit>
  CK_TILE_DEVICE static void for_each_step(const HopperAttentionArgs& args,
                                           const QueryTileTask& tile, BiasCovers covers,
                                           Visit visit) {
    CK_TILE_ROLLED
    for (int step = tile.steps.begin; step < tile.steps.end; ++step) {
      const BiasCover cover =
          has_bias(args.problem) ? covers.at(args.problem, step) : BiasCover::changes_none;
      if (cover != BiasCover::hides_all) visit(step, cover);
    }
  }

  /// Those in which some query of the sequence is sure to see each key.
  class ShownSteps {
   public:
    CK_TILE_DEVICE ShownSteps(const AttentionArgs& args, const QueryTileTask& tile) {
      if (!may_hide_keys(args)) return;
      const int queries = tile.work.span.count;
      const KeyMask mask(args.mask, queries, tile.keys.count);
      const auto steps_within = [&](Range keys) {
        // TMA gives zeros past the last key.
        return Range{ceil_div(keys.begin, kConfig.keys),
                     keys.end == tile.keys.count ? tile.steps.end : keys.end / kConfig.keys};
      };
      // Of a bias, only the tile's own rows are known.
      const int first = has_bias(args) ? tile.work.first_row : 0;
      const int last = (has_bias(args) ? min(first + kConfig.rows, queries) : queries) - 1;
      by_any_ = steps_within(mask.seen_by_any(first, last));
      // The survey does not know where a sequence ends.
      if (has_bias(args) && queries == args.partition.rows.tokens)
        by_all_ = steps_within(mask.seen_by_all(first, last));
    }

    CK_TILE_DEVICE bool has(int step, BiasCover cover) const {
      return cover == BiasCover::changes_none
                 ? by_any_.has(step)
                 : cover == BiasCover::shows_each_key && by_all_.has(step);
    }

   private:
    Range by_any_{0, MaskArgs::kUnlimited};
    Range by_all_{};
  };

  /// Whether all of a step's values are. All lanes must call it.
  CK_TILE_DEVICE static bool are_finite(const Chunk* values) {
    Chunk spoiled{};
    _Pragma("unroll 4") for (int i = 0; i < kValueBytes / kChunkBytes; i += arch::kWaveSize) {
      spoiled = zip(
          [](uint32_t pair, uint32_t sum) {
            return arch::add_zero_times<scalar_t<Spec.value_type>>(pair, sum);
          },
          values[i + arch::lane_id()], spoiled);
    }
    return arch::ballot((spoiled[0] | spoiled[1] | spoiled[2] | spoiled[3]) != 0) == 0;
  }

  CK_TILE_DEVICE static void load_bias(const HopperAttentionArgs& args, const TileWork& work,
                                       int step, Shared& shared, uint32_t n) {
    if (!arch::elect_one()) return;
    arch::Mbarrier& full = shared.keys.full[n % kStages];
    const int boxes = args.problem.bias_type == DataType::i8 ? 1 : kBiasBoxes;
    full.expect(boxes * kBiasBoxBytes);
    CK_TILE_UNROLL
    for (int box = 0; box < kBiasBoxes; ++box) {
      if (box == boxes) break;
      QueryBoxes::template load<1>(shared.keys.buffer(n) + kKeyBytes + box * kBiasBoxBytes,
                                   args.bias, work.span, work.bundle, work.first_row, full,
                                   step * kConfig.keys + box * kBoxFeatures);
    }
  }
};

}  // namespace ck_tile
