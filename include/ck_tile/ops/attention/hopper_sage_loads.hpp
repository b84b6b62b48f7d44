// The shared memory of Hopper's SageAttention, and the warp that fills it with what `SageQuantize`
// has prepared.
#pragma once

#include "ck_tile/ops/attention/hopper_steps.hpp"
#include "ck_tile/ops/attention/sage_scores.hpp"

namespace ck_tile {

template <AttentionSpec Spec>
struct HopperSageLoads {
  static constexpr AttentionConfig kConfig = Spec.config;
  static_assert(kConfig.keys == SageOperand::kTileTokens);
  static constexpr int kWarps = kConfig.rows / Fragment::kSize;
  using QueryBoxes = TokenBoxes<Spec.type, kConfig.rows>;
  using KeyBoxes = TokenBoxes<Spec.type, kConfig.keys>;
  /// Their rows are features.
  using ValueBoxes = TokenBoxes<Spec.value_type, kConfig.value>;
  /// Constant features follow the values, so that the product also sums the rounded weights. A
  /// feature's largest value is quantized to the constant, and so that sum loses the same low bits
  /// as the results.
  static constexpr int kConstantFeatures = 8;
  static constexpr float kConstant = 448;
  static constexpr int kFeatures = kConfig.value + kConstantFeatures;
  static constexpr int kStages = 3;
  static constexpr int kScales = kConfig.keys >> SageOperand::kKeyShift;

  /// The keys of a step, and the values of the step before it.
  struct Stage {
    Array<char, KeyBoxes::kBytes> keys;
    Array<char, ValueBoxes::kBytes> values;
    Array<Chunk, kConstantFeatures * kConfig.keys / kChunkBytes> constants;
  };

  struct Shared {
    alignas(1024) Array<char, QueryBoxes::kBytes> queries;
    Array<Stage, kStages> stages;
    Array<Array<float, kScales>, kStages> key_scales;
    RingBarriers<1> query_barriers;
    RingBarriers<kStages> stage_barriers;
    /// A tile is still being stored when the next one's queries arrive.
    Array<QueryTileTask, 2> tiles;
  };

  /// All threads must call it.
  CK_TILE_DEVICE static void prepare(const HopperAttentionArgs& args, Shared& shared) {
    const int thread = arch::thread_id();
    if (thread == 0) {
      shared.query_barriers.init(kWarps);
      // Each lane that writes or reads a scale arrives itself.
      shared.stage_barriers.init(kWarps * arch::kWaveSize, 1 + kScales);
      arch::Mbarrier::publish();
      arch::prefetch_map(args.query.map);
      arch::prefetch_map(args.key.map);
      arch::prefetch_map(args.value.map);
    }
    constexpr int kChunks = decltype(Stage::constants)::kSize;
    if (thread >= kStages * kChunks) return;
    shared.stages[thread / kChunks].constants[thread % kChunks] =
        bit_cast<Chunk>(repeat<kChunkBytes>(f8_ocp_t(kConstant)));
    arch::order_before_copy_engine();
  }

  CK_TILE_DEVICE static void load(const HopperAttentionArgs& args, Shared& shared) {
    uint32_t tiles = 0;
    uint32_t stages = 0;
    for_each_tile<Spec>(args, [&](const QueryTileTask& tile, BiasCovers /*none*/) {
      arch::Mbarrier& full =
          publish(tile, shared.tiles[tiles % 2], shared.query_barriers, tiles, QueryBoxes::kBytes);
      ++tiles;
      if (arch::elect_one()) {
        QueryBoxes::template load<1>(shared.queries.values, args.query, tile.work.span,
                                     tile.work.bundle, tile.work.first_row, full);
      }
      const SequenceScales scales = key_scales_of(args.problem, tile.work, tile.keys);
      CK_TILE_ROLLED
      for (int step = tile.steps.begin; step <= tile.steps.end; ++step)
        load_stage(args, tile, step, scales, shared, stages++);
    });
    publish({}, shared.tiles[tiles % 2], shared.query_barriers, tiles, 0);
  }

 private:
  CK_TILE_DEVICE static void load_stage(const HopperAttentionArgs& args, const QueryTileTask& tile,
                                        int step, const SequenceScales& scales, Shared& shared,
                                        uint32_t n) {
    const int lane = arch::lane_id() % kScales;
    const float scale =
        scales.at(args.problem.key_scales, step * kConfig.keys + (lane << SageOperand::kKeyShift));
    shared.stage_barriers.await_room(n);
    if (arch::lane_id() < kScales) {
      shared.key_scales[n % kStages][lane] = scale;
      shared.stage_barriers.full[n % kStages].arrive();
    }
    const bool has_keys = step < tile.steps.end;
    const bool has_values = step > tile.steps.begin;
    arch::Mbarrier& full = shared.stage_barriers.announce(
        n, (has_keys ? KeyBoxes::kBytes : 0) + (has_values ? ValueBoxes::kBytes : 0));
    if (!arch::elect_one()) return;

    const int first = tile.keys.first_block(tile.work.sequence, SageOperand::kTileShift);
    const auto span_of = [&](int each, int rows) {
      return Span{tile.keys.batch, (first + each) * rows, rows};
    };
    Stage& stage = shared.stages[n % kStages];
    if (has_keys) {
      KeyBoxes::template load<1>(stage.keys.values, args.key, span_of(step, kConfig.keys),
                                 tile.work.key_head, 0, full);
    }
    if (has_values) {
      const int features = round_up(args.problem.value_size, kChunkBytes);
      ValueBoxes::template load<1>(stage.values.values, args.value, span_of(step - 1, features),
                                   tile.work.key_head, 0, full);
    }
  }
};

}  // namespace ck_tile
