// A pass of attention's backward on any target. A wave takes 16 rows. The next step's columns load
// into registers during the products of this one.
//
// A tile holds one slice of the head dimension. If there are more, a block multiplies them all for
// each step, and keeps the gradients of one.
#pragma once

#include "ck_tile/ops/attention/backward/scores.hpp"
#include "ck_tile/ops/attention/float_mma.hpp"
#include "ck_tile/ops/attention/token_tile.hpp"
#include "ck_tile/ops/attention/value_product.hpp"

namespace ck_tile {

template <AttentionSpec Spec, GradientPass Pass>
class AttentionBackward {
  static constexpr AttentionConfig kConfig = Spec.config;
  static constexpr bool kStrided = kConfig.pipeline == AttentionPipeline::strided;
  static constexpr bool kOfKeys = Pass == GradientPass::keys;
  static constexpr int kGradients = kOfKeys ? 2 : 1;
  static_assert(kConfig.pipeline != AttentionPipeline::async && kConfig.head == kConfig.value);

  using T = scalar_t<Spec.type>;
  using Gemm = AttentionMma<Spec.type>;
  using Product = conditional_t<kLoadsMatrices<Gemm> && sizeof(T) == 2, MatrixValueProduct<Gemm>,
                                ValueProduct<Gemm>>;
  using Scores = ScoreGradients<Spec, Pass>;
  using Tile = typename Scores::Tile;
  using Totals = typename Scores::Totals;

  static constexpr int kDepth = Gemm::kDepthChunks * kChunkBytes / sizeof(T);
  static_assert(kConfig.keys % Product::kKeys == 0);
  static constexpr int kBands = kConfig.rows / Fragment::kSize;
  /// Where there are more waves than bands, those of a band share out the gradients' features.
  static constexpr int kWavesPerBand = kConfig.threads / arch::kWaveSize / kBands;
  static constexpr int kWaveFeatures = max(Product::kFeatures, kConfig.head / kWavesPerBand);

  using RowTile = TokenTile<T, kConfig.rows, kConfig.head>;
  using ColumnTile = TokenTile<T, kConfig.keys, kConfig.head>;
  template <class Loaded>
  using Loader = TokenLoader<T, Loaded, kConfig.threads, kConfig.pipeline>;
  using Sums = Array<typename Gemm::Sums, kConfig.keys / Fragment::kSize>;
  using Results = Array<typename Gemm::Sums, kWaveFeatures / Fragment::kSize>;

 public:
  using Args = GradientArgs;
  struct Shared {
    Array<RowTile, 2> rows;
    Array<ColumnTile, 2> columns;
    Totals totals;
  };
  static constexpr int kThreads = kConfig.threads;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    const Tile tile = Tile::of(args, args.first_tile + arch::cache_local_block_id());
    if (!tile.work.is_empty()) AttentionBackward(args, shared, tile).differentiate();
  }

 private:
  CK_TILE_DEVICE AttentionBackward(const Args& args, Shared& shared, const Tile& tile)
      : args_(args),
        shared_(shared),
        tile_(tile),
        band_row_(arch::wave_id() % kBands * Fragment::kSize),
        wave_feature_(arch::wave_id() / kBands * kWaveFeatures),
        slices_(static_cast<int>(args.partition.value_parts.value)) {}

  CK_TILE_DEVICE void differentiate() {
    // A wave without work only helps to load.
    const bool works =
        tile_.work.first_row + band_row_ < tile_.work.rows && wave_feature_ < kConfig.head;
    Scores scores(args_, tile_, band_row_);
    Array<Results, kGradients> results{};
    if (tile_.visits > 0) start_columns(0, 0);
    CK_TILE_ROLLED
    for (int visit = 0; visit < tile_.visits; ++visit) {
      Array<Sums, 2> sums{};
      CK_TILE_ROLLED
      for (int turn = 0; turn < slices_; ++turn) {
        const bool is_last = turn == slices_ - 1;
        const auto start_next = [&] {
          if (!is_last || visit + 1 < tile_.visits)
            start_columns(is_last ? visit + 1 : visit, is_last ? 0 : turn + 1);
        };
        if (visit == 0 || slices_ > 1) load_rows(turn);
        finish_columns();
        arch::block_barrier();
        if constexpr (!kStrided) start_next();
        if (works) multiply(sums);
        if (works && is_last) add_gradients(scores, tile_.visit(args_, visit), sums, results);
        arch::block_barrier();
        if constexpr (kStrided) start_next();
      }
    }
    if (!works) return;
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      const Array<float, 2> factors = scores.factors(slot);
      if (scores.row(slot) >= tile_.work.rows) continue;
      CK_TILE_UNROLL
      for (int which = 0; which < kGradients; ++which)
        store(which, scores.row(slot), factors[which], results[which], slot);
    }
  }

  /// The block's own slice comes last, and so stays for the gradients' products.
  CK_TILE_DEVICE int first_feature(int turn) const {
    const int slice = tile_.work.value_part + 1 + turn;
    return (slice < slices_ ? slice : slice - slices_) * kConfig.head;
  }

  /// Tokens outside `wanted` load as zeros.
  template <class Loaded>
  CK_TILE_DEVICE void start(Loader<Loaded>& loader, Loaded& to, const HeadTensor& from, int which,
                            Span span, int head, int first, Range wanted, int turn) const {
    const int feature = first_feature(turn);
    const char* base =
        from.row(span.batch, head, span.start + first) + feature * from.feature_stride;
    const Features features{args_.features[which] - feature, from.feature_stride, false};
    if constexpr (!kStrided) {
      if (wanted.has(first) && wanted.has(first + Loaded::kTokens - 1) &&
          features.count >= kConfig.head)
        return loader.start_whole(to, Array<const char*, 1>{base}, from.token_stride);
    }
    const auto rows = [&](int row) {
      return wanted.has(first + row) ? base + row * from.token_stride : nullptr;
    };
    loader.start(to, rows, features, kConfig.head);
  }

  CK_TILE_DEVICE void load_rows(int turn) {
    const TileWork& work = tile_.work;
    CK_TILE_ROLLED
    for (int which = 0; which < 2; ++which) {
      Loader<RowTile> loader;
      start(loader, shared_.rows[which], args_.rows[which], which, work.span, work.bundle,
            work.first_row, {0, kOfKeys ? tile_.seen_keys(args_).count : work.rows}, turn);
      loader.finish(shared_.rows[which]);
    }
  }

  CK_TILE_DEVICE void start_columns(int visit, int turn) {
    const GradientStep step = tile_.visit(args_, visit);
    CK_TILE_UNROLL
    for (int which = 0; which < 2; ++which) {
      start(loaders_[which], shared_.columns[which], args_.columns[which], which, tile_.columns,
            step.head, step.first_column, tile_.seen_from(tile_.work.first_row), turn);
    }
    const int query = (kOfKeys ? step.first_column : tile_.work.first_row) + arch::thread_id();
    if (arch::thread_id() >= Scores::kQueries || (!kOfKeys && visit > 0)) return;
    totals_ = generate<Totals::kSize>(
        [&](int which) { return tile_.total(args_, tile_.query_head(step), query, which); });
  }

  CK_TILE_DEVICE void finish_columns() {
    CK_TILE_UNROLL
    for (int which = 0; which < 2; ++which) loaders_[which].finish(shared_.columns[which]);
    if (arch::thread_id() >= Scores::kQueries) return;
    CK_TILE_UNROLL
    for (int which = 0; which < Totals::kSize; ++which)
      shared_.totals[which][arch::thread_id()] = totals_[which];
  }

  /// RDNA lacks the registers to keep the addresses of all fragments from step to step.
  CK_TILE_DEVICE static int lane() {
    return arch::kVectorsAreScarce ? arch::opaque(arch::lane_id()) : arch::lane_id();
  }

  template <bool IsRow, class Loaded>
  CK_TILE_DEVICE static auto read(const Loaded& tile, int row, int depth) {
    return load_fragment<Gemm, IsRow, true>(lane(), [&](Coord at) -> const Chunk& {
      return tile.read({row, depth * Gemm::kDepthChunks}, at);
    });
  }

  CK_TILE_DEVICE void multiply(Array<Sums, 2>& sums) const {
    CK_TILE_UNROLL
    for (int i = 0; i < 2 * kConfig.head / kDepth; ++i) {
      const int which = i % 2;
      const auto rows = read<true>(shared_.rows[which], band_row_, i / 2);
      CK_TILE_UNROLL
      for (int square = 0; square < Sums::kSize; ++square) {
        Gemm::multiply(sums[which][square], rows,
                       read<false>(shared_.columns[which], square * Fragment::kSize, i / 2));
      }
      arch::end_slice();
    }
  }

  CK_TILE_DEVICE void add_gradients(Scores& scores, GradientStep step, const Array<Sums, 2>& sums,
                                    Array<Results, kGradients>& results) const {
    auto probabilities = bit_cast<typename Scores::Values>(sums[0]);
    auto gradients = bit_cast<typename Scores::Values>(sums[1]);
    scores.start(step, shared_.totals, probabilities);
    scores.finish(step, shared_.totals, probabilities, gradients);
    CK_TILE_UNROLL
    for (int i = 0; i < kGradients * kConfig.keys / Product::kKeys; ++i) {
      const int which = i % kGradients;
      const auto weights =
          Product::weights_of(which == 0 ? gradients : probabilities, i / kGradients);
      CK_TILE_UNROLL
      for (int group = 0; group < kWaveFeatures / Product::kFeatures; ++group) {
        const int first_group = kWavesPerBand == 1 ? 0 : wave_feature_ / Product::kFeatures;
        const auto columns =
            Product::values_of(shared_.columns[which], i / kGradients, first_group + group, lane());
        CK_TILE_UNROLL
        for (int t = 0; t < Product::kSquares; ++t)
          Gemm::multiply(results[which][group * Product::kSquares + t], weights, columns[t]);
        arch::end_slice();
      }
    }
  }

  CK_TILE_DEVICE void store(int which, int row, float factor, const Results& results,
                            int slot) const {
    constexpr int kRun = Product::kRun;
    char* to = tile_.gradient_row(args_, which, row);
    const int first = tile_.work.value_part * kConfig.head + wave_feature_;
    CK_TILE_UNROLL
    for (int n = 0; n < Results::kSize * Fragment::kSums / Fragment::kSlots / kRun; ++n) {
      const int feature = first + Product::first_feature(n);
      if (feature >= args_.features[which]) continue;
      const auto run = Product::run_of(results, slot, n) * Array<float, 1>{factor};
      if (kOfKeys && args_.partition.splits.value > 1) {
        *reinterpret_cast<Array<float, kRun>*>(to + feature * sizeof(float)) = run;
      } else if constexpr (kStrided) {
        const auto rounded = convert<T>(run);
        CK_TILE_UNROLL
        for (int t = 0; t < kRun; ++t) {
          if (feature + t < args_.features[which])
            args_.gradients[which].feature<T>(to, feature + t) = rounded[t];
        }
      } else {
        *reinterpret_cast<Bytes<kRun * sizeof(T)>*>(to + feature * sizeof(T)) =
            pack_bounded<T>(run);
      }
    }
  }

  const Args& args_;
  Shared& shared_;
  const Tile& tile_;
  const int band_row_;
  const int wave_feature_;
  const int slices_;
  Array<Loader<ColumnTile>, 2> loaders_;
  /// Of one query, on their way to shared memory.
  Array<float, Totals::kSize> totals_{};
};

}  // namespace ck_tile
