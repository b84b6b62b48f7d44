// Attention on any target. Each wave keeps its queries in registers, while keys and values pass
// through one buffer each: a step's values load during its first product, and the next step's keys
// during its second. Decoding from f8 has two stages of both, to keep as many bytes in flight. A
// wide kernel has one buffer, and loads no values if they are the first channels of the keys.
#pragma once

#include "ck_tile/ops/attention/float_mma.hpp"
#include "ck_tile/ops/attention/hidden_values.hpp"
#include "ck_tile/ops/attention/key_rows.hpp"
#include "ck_tile/ops/attention/narrowed_queries.hpp"
#include "ck_tile/ops/attention/row_band.hpp"
#include "ck_tile/ops/attention/value_product.hpp"

namespace ck_tile {

template <AttentionSpec Spec>
class Attention {
  static constexpr AttentionConfig kConfig = Spec.config;
  static constexpr bool kStrided = kConfig.pipeline == AttentionPipeline::strided;
  static constexpr bool kIsAdjusted = Spec.scoring == Scoring::adjusted;

  using KeyGemm = AttentionMma<Spec.key_type()>;
  using ValueGemm = AttentionMma<Spec.value_type>;
  /// Copies cannot dequantize a cache, so each wave does when it reads shared memory.
  static constexpr bool kReadsBytes =
      Spec.dequantizes_cache() && kConfig.pipeline == AttentionPipeline::async;
  template <class Gemm>
  using Tiled = conditional_t<kReadsBytes, scalar_t<Spec.key_storage>, typename Gemm::Operand>;
  static constexpr bool kTransposesValues =
      !kReadsBytes && kLoadsMatrices<ValueGemm> && sizeof(typename ValueGemm::Operand) == 2;
  using Values =
      conditional_t<kTransposesValues, MatrixValueProduct<ValueGemm>, ValueProduct<ValueGemm>>;

  static constexpr int kKeys = max(kConfig.keys, Values::kKeys);
  static constexpr bool kIsWide = kConfig.is_wide();
  static constexpr bool kDecodes = kConfig.is_for_decoding();
  static constexpr bool kLoadsAhead = kDecodes && kReadsBytes;
  static constexpr int kWaves = kConfig.threads / arch::kWaveSize;
  /// Of 16 rows, for each wave. In a wide kernel all have the same, and each a part of the results.
  static constexpr int kBands = kIsWide ? 1 : kConfig.rows / Fragment::kSize / kWaves;
  static constexpr int kWaveFeatures = kConfig.value / (kIsWide ? kWaves : 1);
  static constexpr int kDepth =
      KeyGemm::kDepthChunks * kChunkBytes / sizeof(typename KeyGemm::Operand);
  static constexpr int kSlices = kConfig.head / kDepth;
  static constexpr int kGroups = kWaveFeatures / Values::kFeatures;
  /// A step's scores leave no registers to keep queries or addresses from step to step.
  static constexpr bool kIsCrowded = kBands > 1 && kKeys > 64;
  /// Otherwise they stay in shared memory.
  static constexpr bool kHoldsQueries =
      !kStrided && !kIsCrowded &&
      kSlices * KeyGemm::kAChunks * (arch::kWaveSize == 32 ? kBands : 1) <= 8;

  using QueryTile =
      TokenTile<conditional_t<Spec.narrows_queries(), bf16_t, typename KeyGemm::Operand>,
                kConfig.rows, kConfig.head>;
  using KeyTile = TokenTile<Tiled<KeyGemm>, kKeys, kConfig.head>;
  using ValueTile =
      conditional_t<kIsWide, KeyTile,
                    TokenTile<Tiled<ValueGemm>, kKeys, kConfig.value, !kTransposesValues>>;
  template <DataType Type, class Tile, AttentionPipeline Pipeline = kConfig.pipeline>
  using Loader = TokenLoader<scalar_t<Type>, Tile, kConfig.threads, Pipeline, kDecodes>;

  struct TwoBuffers {
    KeyTile keys;
    ValueTile values;
  };
  union OneBuffer {
    KeyTile keys;
    ValueTile values;
  };
  using Step = conditional_t<kIsWide, OneBuffer, TwoBuffers>;
  /// Decoding is short, so its queries travel with the first keys, and leave room for those.
  static constexpr bool kQueriesShareWait = kDecodes && kHoldsQueries && !kIsAdjusted;
  struct Skipping {
    conditional_t<kLoadsAhead, Step, KeyTile> first;
    QueryTile queries;
  };
  union Overlaid {
    conditional_t<kQueriesShareWait, Skipping, QueryTile> queries;
    Array<Step, kLoadsAhead ? 2 : 1> stages;
  };
  struct Apart {
    QueryTile queries;
    Array<Step, kLoadsAhead ? 2 : 1> stages;
  };

  template <class T, int N>
  using PerBand = Array<Array<T, N>, kBands>;
  using Sums = PerBand<typename KeyGemm::Sums, kKeys / Fragment::kSize>;
  using Weights = Array<float, kKeys / Fragment::kSize * Fragment::kSums>;
  /// In 8 bits, one more square holds the sums of the weights.
  static constexpr bool kSumsWeights = Spec.scoring == Scoring::quantized;
  static constexpr int kSquares = kWaveFeatures / Fragment::kSize;
  using Results = Array<typename ValueGemm::Sums, kSquares + int{kSumsWeights}>;

 public:
  using Args = AttentionArgs;
  using Shared = conditional_t<kHoldsQueries, Overlaid, Apart>;
  static constexpr int kThreads = kConfig.threads;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    const int tile = args.first_tile + arch::cache_local_block_id();
    const TileWork work =
        kConfig.takes_lists() ? TileWork::at(args, tile) : TileWork::of(args.partition, tile);
    if (!work.is_empty()) Attention(args, shared, work).attend();
  }

 private:
  CK_TILE_DEVICE Attention(const Args& args, Shared& shared, const TileWork& work)
      : args_(args),
        shared_(shared),
        work_(work),
        keys_(keys_of(args, work)),
        seen_(KeyMask(args.mask, work.span.count, keys_.count).seen_by_tile(args.partition, work)),
        wave_row_(kIsWide ? 0 : arch::wave_id() * kBands * Fragment::kSize),
        wave_feature_(kIsWide ? arch::wave_id() * kWaveFeatures : 0),
        first_feature_(work.value_part * kConfig.value) {}

  CK_TILE_DEVICE void attend() {
    const Range steps =
        KeyMask(args_.mask, work_.span.count, keys_.count).steps<kKeys>(args_.partition, work_);
    // A wave without rows only helps to load.
    const bool has_rows = work_.first_row + wave_row_ < work_.rows;
    if (kQueriesShareWait && steps.begin < steps.end) start_step(steps.begin * kKeys);
    auto bands = make_bands(steps.begin * kKeys);
    Array<Results, kBands> results{};
    hold_queries(bands);
    const BiasCovers covers = kIsAdjusted ? BiasCovers::of(args_, work_) : BiasCovers{};
    int next = covers.first_shown(args_, steps.begin, steps.end);
    if (!kQueriesShareWait && next < steps.end) start_step(next * kKeys);

    while (next < steps.end) {
      const int key = next * kKeys;
      const KeyStep step{key, static_cast<bool>(args_.page_table.pages),
                         covers.at(args_, next) != BiasCover::changes_none};
      next = covers.first_shown(args_, next + 1, steps.end);
      stage_ ^= 1;
      key_loader_.finish(stage().keys);
      if (kLoadsAhead) value_loader_.finish(stage().values);
      arch::block_barrier();
      if (kLoadsAhead && next < steps.end) start_step(next * kKeys);
      if (!kLoadsAhead && !kIsWide) start_values(key);
      Sums sums{};
      if (has_rows) multiply_keys(sums, 0);
      multiply_deeper_keys(sums, key, has_rows);
      if (!kLoadsAhead) finish_values(key);
      if (!kLoadsAhead && !kIsWide && next < steps.end) start_keys(next * kKeys, 0);
      if (step.may_have_bias) clear_hidden_values(key);
      if (!kIsWide && !has_rows) continue;

      Array<Weights, kBands> weights;
      CK_TILE_UNROLL
      for (int band = 0; band < kBands; ++band) {
        using Flat = Array<typename KeyGemm::Sum, Weights::kSize>;
        const PerSlot<float> corrections =
            bands[band].weigh(args_, work_, keys_, step, bit_cast<Flat>(sums[band]), weights[band]);
        // With one band of many keys, the branch would cost more, as it keeps the next product
        // waiting.
        if ((kBands > 1 || kDecodes) && !changes_any_row(corrections)) continue;
        CK_TILE_UNROLL
        for (int i = 0; i < Results::kSize; ++i) scale_rows(results[band][i], corrections);
      }
      multiply_values(weights, results);
      if (kIsWide && next < steps.end) {
        arch::block_barrier();
        start_keys(next * kKeys, 0);
      }
    }

    if (!has_rows) return;
    CK_TILE_UNROLL
    for (int band = 0; band < kBands; ++band) {
      CK_TILE_UNROLL
      for (int slot = 0; slot < Fragment::kSlots; ++slot) {
        RowTotal total = bands[band].total(args_, work_, keys_, first_row(band), slot);
        if constexpr (kSumsWeights) {
          total.sum +=
              results[band][kSquares][Fragment::index(slot, 0)] * ScoreStep<Spec>::Softmax::kUnit;
        }
        store({args_, work_, first_row(band), slot, total}, results[band], slot);
      }
    }
  }

  CK_TILE_DEVICE QueryTile& query_tile() const {
    if constexpr (kQueriesShareWait) {
      return shared_.queries.queries;
    } else {
      return shared_.queries;
    }
  }
  /// Of the step that is multiplied. Loads go to the other one.
  CK_TILE_DEVICE Step& stage() const { return shared_.stages[kLoadsAhead ? stage_ : 0]; }
  CK_TILE_DEVICE Step& loading_stage() const {
    return shared_.stages[kLoadsAhead ? stage_ ^ 1 : 0];
  }

  CK_TILE_DEVICE int first_row(int band) const {
    return work_.first_row + wave_row_ + band * Fragment::kSize;
  }

  CK_TILE_DEVICE Array<RowBand<Spec>, kBands> make_bands(int first_key) const {
    const auto make = [&](int band) {
      return RowBand<Spec>(args_, work_, keys_, first_row(band), first_key);
    };
    if constexpr (kBands == 1) {
      return {make(0)};
    } else {
      return {make(0), make(1)};
    }
  }

  /// Of queries and keys, from `first` on: all that the tile holds, or whole slices.
  CK_TILE_DEVICE int depth_from(int first) const {
    return kStrided ? min(kConfig.head, round_up(args_.head_size - first, kDepth)) : kConfig.head;
  }
  CK_TILE_DEVICE int value_width() const {
    const int left = round_up(args_.value_size - first_feature_, Values::kFeatures);
    return kStrided ? min(kConfig.value, left) : kConfig.value;
  }

  CK_TILE_DEVICE void load_queries(int first) {
    // A wide kernel's few rows may not divide among its threads.
    Loader<Spec.type, QueryTile, kIsWide ? AttentionPipeline::strided : kConfig.pipeline> loader;
    const auto rows = [&](int row) -> const char* {
      if (work_.first_row + row >= work_.rows) return nullptr;
      return work_.row_in(args_.query, work_.query(args_.partition, work_.first_row + row)) +
             first * args_.query.feature_stride;
    };
    loader.start(query_tile(), rows,
                 {args_.head_size - first, args_.query.feature_stride, args_.in_int4},
                 depth_from(first));
    loader.finish(query_tile());
  }

  CK_TILE_DEVICE void hold_queries([[maybe_unused]] Array<RowBand<Spec>, kBands>& bands) {
    load_queries(0);
    if constexpr (Spec.narrows_queries()) {
      arch::block_barrier();
      CK_TILE_UNROLL
      for (int band = 0; band < kBands; ++band) {
        bands[band].scale_sums(
            narrow_queries<QueryTile::kRowChunks>([&](int row, int chunk) -> Chunk& {
              return query_tile().at(wave_row_ + band * Fragment::kSize + row, chunk);
            }));
      }
    }
    if constexpr (kHoldsQueries) {
      arch::block_barrier();
      queries_ = generate<kSlices>([&](int slice) { return read_queries(slice); });
      arch::block_barrier();
    }
  }

  CK_TILE_DEVICE KeyRows<Spec.config, kKeys> key_rows() const {
    const int head = kIsCrowded ? arch::opaque(work_.key_head) : work_.key_head;
    return {args_, work_.sequence, head, keys_, seen_};
  }
  CK_TILE_DEVICE void start_keys(int key, int first) {
    key_rows().start(key_loader_, loading_stage().keys, args_.key, key, first,
                     {args_.head_size - first, args_.key.feature_stride, args_.in_int4},
                     depth_from(first));
  }
  CK_TILE_DEVICE void start_values(int key) {
    key_rows().start(value_loader_, loading_stage().values, args_.value, key, first_feature_,
                     {args_.value_size - first_feature_, args_.value.feature_stride, false},
                     value_width());
  }

  CK_TILE_DEVICE void start_step(int key) {
    start_keys(key, 0);
    if (kLoadsAhead) start_values(key);
  }

  CK_TILE_DEVICE void finish_values(int key) {
    if constexpr (kIsWide) {
      arch::block_barrier();
      if (args_.values_are_in_keys() && first_feature_ == 0) return;
      start_values(key);
    }
    value_loader_.finish(stage().values);
    arch::block_barrier();
  }

  /// Those that only the bias hides. Others are never loaded.
  CK_TILE_DEVICE void clear_hidden_values(int first_key) {
    if constexpr (kIsAdjusted) {
      if (args_.bias.data == nullptr) return;
      const int row = arch::thread_id();
      static_assert(kKeys <= kThreads && !kReadsBytes);
      if (row < kKeys) {
        HiddenValues<scalar_t<Spec.value_type>>::clear(
            args_, work_, keys_.count, first_key + row, value_width() / ValueTile::kChunkElements,
            [&](int chunk) -> Chunk& { return stage().values.at(row, chunk); });
      }
      arch::block_barrier();
    }
  }

  template <bool IsQuery, class Tile>
  CK_TILE_DEVICE static auto read(const Tile& tile, int row, int slice) {
    constexpr int kChunks = KeyGemm::kDepthChunks;
    if constexpr (kReadsBytes) {
      // A chunk of keys serves two slices. The queries' features come in the same order.
      const int first = slice / 2 * kChunks;
      return load_fragment<KeyGemm, IsQuery, false>(arch::lane_id(), [&](Coord at) -> Chunk {
        if constexpr (IsQuery) {
          return tile.at(row + at.row, 2 * (first + at.col) + slice % 2);
        } else {
          using Halves = Array<Array<typename Tile::Element, kChunkBytes / 2>, 2>;
          const auto halves = bit_cast<Halves>(Chunk{tile.read({row, first}, at)});
          return bit_cast<Chunk>(convert<typename KeyGemm::Operand>(halves[slice % 2]));
        }
      });
    } else {
      return load_fragment<KeyGemm, IsQuery, true>(arch::lane_id(), [&](Coord at) -> const Chunk& {
        return tile.read({row, slice * kChunks}, at);
      });
    }
  }
  CK_TILE_DEVICE Array<typename KeyGemm::AFragment, kBands> read_queries(int slice) const {
    return generate<kBands>([&](int band) {
      return read<true>(query_tile(), wave_row_ + band * Fragment::kSize, slice);
    });
  }

  CK_TILE_DEVICE void multiply_keys(Sums& sums, int first) const {
    const auto multiply = [&](int slice, const auto& queries) {
      CK_TILE_UNROLL
      for (int square = 0; square < kKeys / Fragment::kSize; ++square) {
        const auto keys = read<false>(stage().keys, square * Fragment::kSize, slice);
        CK_TILE_UNROLL
        for (int band = 0; band < kBands; ++band)
          KeyGemm::multiply(sums[band][square], queries[band], keys);
      }
      arch::end_slice();
    };
    if constexpr (kHoldsQueries) {
      CK_TILE_UNROLL
      for (int slice = 0; slice < kSlices; ++slice) multiply(slice, queries_[slice]);
    } else if constexpr (kReadsBytes || (!kStrided && kBands > 1)) {
      CK_TILE_UNROLL
      for (int slice = 0; slice < kSlices; ++slice) multiply(slice, read_queries(slice));
    } else {
      CK_TILE_ROLLED
      for (int slice = 0; slice < depth_from(first) / kDepth; ++slice)
        multiply(slice, read_queries(slice));
    }
  }

  /// The general kernels take the features that a tile cannot hold in further rounds.
  CK_TILE_DEVICE void multiply_deeper_keys(Sums& sums, int key, bool has_rows) {
    if constexpr (kStrided && Spec.scoring != Scoring::quantized) {
      if (args_.head_size <= kConfig.head) return;
      for (int first = kConfig.head; first < args_.head_size; first += kConfig.head) {
        arch::block_barrier();
        load_queries(first);
        start_keys(key, first);
        arch::block_barrier();
        if (has_rows) multiply_keys(sums, first);
      }
      arch::block_barrier();
      load_queries(0);
    }
  }

  CK_TILE_DEVICE void multiply_values(const Array<Weights, kBands>& weights,
                                      Array<Results, kBands>& results) const {
    CK_TILE_UNROLL
    for (int step = 0; step < kKeys / Values::kKeys; ++step) {
      const auto packed =
          zip([&](const Weights& all) { return Values::weights_of(all, step); }, weights);
      if constexpr (kSumsWeights) {
        CK_TILE_UNROLL
        for (int band = 0; band < kBands; ++band)
          ValueGemm::multiply(results[band][kSquares], packed[band], Values::ones());
      }
      CK_TILE_UNROLL
      for (int group = 0; group < kGroups; ++group) {
        if (group * Values::kFeatures >= value_width()) break;
        const auto values =
            Values::values_of(stage().values, step, wave_feature_ / Values::kFeatures + group);
        CK_TILE_UNROLL
        for (int i = 0; i < kBands * Values::kSquares; ++i) {
          const int t = i % Values::kSquares;
          ValueGemm::multiply(results[i / Values::kSquares][group * Values::kSquares + t],
                              packed[i / Values::kSquares], values[t]);
        }
        arch::end_slice();
      }
    }
  }

  CK_TILE_DEVICE void store(const FinishedRow<Spec>& row, const Results& results, int slot) const {
    const bool is_split = work_.is_split();
    char* to = is_split ? row.partial_results(args_, work_) : work_.row_in(args_.out, row.query);
    if (first_feature_ + wave_feature_ == 0) row.store_total(args_, work_);
    constexpr int kRuns = kSquares * Fragment::kSums / Fragment::kSlots / Values::kRun;
    CK_TILE_UNROLL
    for (int n = 0; n < kRuns; ++n) {
      const int feature = first_feature_ + wave_feature_ + Values::first_feature(n);
      if (!row.exists || feature >= args_.value_size) continue;
      const auto sums = Values::run_of(results, slot, n);
      const auto features = generate<Values::kRun>([&](int t) { return feature + t; });
      const auto run = row.results(args_, work_, features, sums);
      if (is_split) {
        *reinterpret_cast<Array<float, Values::kRun>*>(to + feature * sizeof(float)) = run;
      } else {
        store_run(to, feature, round_results<Spec>(args_, run));
      }
    }
  }

  template <class Run>
  CK_TILE_DEVICE void store_run(char* row, int feature, Run run) const {
    using Bits = Bytes<sizeof(Run) / Values::kRun>;
    if constexpr (kStrided) {
      const auto elements = bit_cast<Array<Bits, Values::kRun>>(run);
      CK_TILE_UNROLL
      for (int t = 0; t < Values::kRun; ++t) {
        if (feature + t < args_.value_size) args_.out.feature<Bits>(row, feature + t) = elements[t];
      }
    } else {
      *reinterpret_cast<Run*>(row + feature * sizeof(Bits)) = run;
    }
  }

  const Args& args_;
  Shared& shared_;
  const TileWork work_;
  const Span keys_;
  const Range seen_;
  /// Where the wave's results start in the tile.
  const int wave_row_;
  const int wave_feature_;
  const int first_feature_;
  int stage_ = 1;
  Array<Array<typename KeyGemm::AFragment, kBands>, kHoldsQueries ? kSlices : 1> queries_;
  Loader<Spec.key_storage, KeyTile> key_loader_;
  Loader<Spec.value_storage, ValueTile> value_loader_;
};

}  // namespace ck_tile
