// The shared memory of Hopper's attention kernel, and the warps that fill it.
#pragma once

#include "ck_tile/ops/attention/config.hpp"
#include "ck_tile/ops/attention/hidden_values.hpp"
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
  /// In 8 bits, constant features follow each step's values, so that the product also sums the
  /// rounded weights. A feature's largest value is quantized to the constant, and so that sum loses
  /// the same low bits as the results.
  static constexpr int kConstantFeatures = size_of(Spec.type) == 1 ? 8 : 0;
  static constexpr float kConstant = 448;
  static constexpr int kFeatures = kConfig.value + kConstantFeatures;
  static constexpr int kValueBytes = kConfig.keys * kFeatures * size_of(Spec.type);
  /// In 8 bits, the kernel also keeps its results in f32.
  static constexpr int kRoom =
      224 * 1024 - (size_of(Spec.type) == 1 ? kConfig.rows * kFeatures * 4 : 0);
  static constexpr int kStages =
      2 * kQueryBytes + 4 * (kKeyStageBytes + kValueBytes) <= kRoom ? 4 : 2;
  static constexpr int kQueryStages =
      2 * kQueryBytes + kStages * (kKeyStageBytes + kValueBytes) <= kRoom ? 2 : 1;

  struct Shared {
    alignas(1024) BufferRing<kQueryStages, kQueryBytes> queries;
    alignas(1024) BufferRing<kStages, kKeyStageBytes> keys;
    alignas(1024) BufferRing<kStages, kValueBytes> values;
    /// Values that may hold hidden ones arrive here in turn. `clear_hidden_values` passes them on.
    Array<arch::Mbarrier, kStages> unchecked;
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
    for (int stage = 0; stage < kStages; ++stage) shared.unchecked[stage].init(1);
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
    constexpr int kRowChunks = kRowBytes / kChunkBytes;
    const auto* chunks = reinterpret_cast<const Chunk*>(shared.keys.buffer(n) + kKeyBytes);
    const auto at = [&](int row, int chunk) -> const Chunk& {
      return chunks[(chunk / kRowChunks * kConfig.rows + first_row + row) * kRowChunks +
                    (chunk % kRowChunks ^ row % kRowChunks)];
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

  CK_TILE_DEVICE static void write_constant_features(Shared& shared) {
    constexpr int kChunks = kConstantFeatures * kRowBytes / kChunkBytes;
    const int thread = arch::thread_id();
    if (thread >= kStages * kChunks) return;
    char* features = shared.values.buffer(thread / kChunks) + kConfig.value * kRowBytes;
    reinterpret_cast<Chunk*>(features)[thread % kChunks] =
        bit_cast<Chunk>(repeat<kChunkBytes>(f8_ocp_t(kConstant)));
    arch::order_before_copy_engine();
  }

  CK_TILE_DEVICE static void load_queries_and_keys(const HopperAttentionArgs& args,
                                                   Shared& shared) {
    int tiles = 0;
    uint32_t steps = 0;
    const auto publish = [&](const QueryTileTask& tile, int bytes) -> arch::Mbarrier& {
      shared.queries.await_room(tiles);
      if (arch::elect_one()) shared.tile(tiles) = tile;
      return shared.queries.announce(tiles, bytes);
    };
    for_each_tile(args, [&](const QueryTileTask& tile, BiasCovers covers) {
      Range counted = tile.steps;
      if constexpr (kSkipsSteps) {
        counted = {};
        for_each_step(args, tile, covers,
                      [&](int /*step*/, BiasCover /*cover*/) { ++counted.end; });
      }
      arch::Mbarrier& full = publish({tile.work, tile.keys, counted}, kQueryBytes);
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
        if constexpr (size_of(Spec.type) == 2) {
          load_step<KeyBoxes, kHeadBoxes>(args.problem, args.key, tile, step, shared.keys, steps,
                                          shared.keys.full[steps % kStages],
                                          &shared.lacks_page(steps));
        } else {
          load_prepared<KeyBoxes, kHeadBoxes>(args.key, tile, step, kConfig.keys, shared.keys,
                                              steps);
        }
        ++steps;
      });
    });
    publish({.work = {.rows = 1}}, 0);
  }

  CK_TILE_DEVICE static void load_values(const HopperAttentionArgs& args, Shared& shared) {
    uint32_t steps = 0;
    uint32_t checks = 0;
    for_each_tile(args, [&](const QueryTileTask& tile, BiasCovers covers) {
      const ShownSteps shown(args.problem, tile);
      for_each_step(args, tile, covers, [&](int step, BiasCover cover) {
        if constexpr (size_of(Spec.type) == 2) {
          load_step<KeyBoxes, kValueBoxes>(
              args.problem, args.value, tile, step, shared.values, steps,
              shown.has(step, cover) ? shared.values.full[steps % kStages]
                                     : shared.unchecked[checks++ % kStages]);
        } else {
          // The rows are features.
          load_prepared<TokenBoxes<Spec.type, kConfig.value>, 1>(
              args.value, tile, step, round_up(args.problem.value_size, kChunkBytes), shared.values,
              steps);
        }
        ++steps;
      });
    });
  }

  /// In 8 bits, the kernel that prepares the values has done so.
  CK_TILE_DEVICE static void clear_hidden_values(const HopperAttentionArgs& args, Shared& shared) {
    constexpr int kRowChunks = kRowBytes / kChunkBytes;
    uint32_t steps = 0;
    uint32_t checks = 0;
    for_each_tile(args, [&](const QueryTileTask& tile, BiasCovers covers) {
      const ShownSteps shown(args.problem, tile);
      for_each_step(args, tile, covers, [&](int step, BiasCover cover) {
        const uint32_t n = steps++;
        if (shown.has(step, cover)) return;
        shared.unchecked[checks % kStages].wait(checks / kStages % 2);
        ++checks;
        auto* chunks = reinterpret_cast<Chunk*>(shared.values.buffer(n));
        const int rows = are_finite(chunks) ? 0 : kConfig.keys;
        CK_TILE_ROLLED
        for (int row = arch::lane_id(); row < rows; row += arch::kWaveSize) {
          // Neighbouring lanes start at different banks.
          const auto at = [&](uint32_t i) -> Chunk& {
            return chunks[(i / kRowChunks * kConfig.keys + row) * kRowChunks +
                          (i ^ row) % kRowChunks];
          };
          HiddenValues<scalar_t<Spec.value_type>>::clear(args.problem, tile.work, tile.keys.count,
                                                         step * kConfig.keys + row,
                                                         kValueBoxes * kRowChunks, at);
        }
        arch::order_before_copy_engine();
        arch::wave_barrier();
        if (arch::elect_one()) shared.values.full[n % kStages].arrive();
      });
    });
  }

 private:
  /// Loads what `SageQuantize` has made of a step's tokens: so many rows, after the earlier steps'.
  template <class Boxes, int Count, class Ring>
  CK_TILE_DEVICE static void load_prepared(const TokenMap& from, const QueryTileTask& tile,
                                           int step, int rows, Ring& ring, uint32_t n) {
    static_assert(kConfig.keys == SageOperand::kTileTokens);
    const int first = tile.keys.first_block(tile.work.sequence, SageOperand::kTileShift);
    ring.await_room(n);
    arch::Mbarrier& full = ring.announce(n, Count * Boxes::kBytes);
    if (!arch::elect_one()) return;
    Boxes::template load<Count>(ring.buffer(n), from,
                                {tile.keys.batch, (first + step) * rows, rows}, tile.work.key_head,
                                0, full);
  }

  CK_TILE_DEVICE static bool has_bias(const AttentionArgs& args) {
    return kSkipsSteps && args.bias.data != nullptr;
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
    Range by_any_;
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
      const TileWork work = TileWork::at(problem, index);
      // A list has no gaps.
      if (work.is_empty() && problem.listed_tiles != nullptr) return;
      if (work.is_empty()) continue;
      Span keys = keys_of(problem, work);
      Range steps = KeyMask(problem.mask, work.span.count, keys.count)
                        .steps<kConfig.keys>(problem.partition, work);
      BiasCovers covers = kSkipsSteps ? BiasCovers::of(problem, work) : BiasCovers{};
      steps.begin = covers.first_shown(problem, steps.begin, steps.end);
      if (steps.begin >= steps.end) {
        // A tile with nothing to do takes one step, as if its sequence had no keys.
        steps = {0, 1};
        covers = {};
        if constexpr (size_of(Spec.type) == 2) keys.count = 0;
      }
      visit(QueryTileTask{work, keys, steps}, covers);
    }
  }
};

}  // namespace ck_tile
