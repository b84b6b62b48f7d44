// A pass of attention's backward on Hopper. One warp loads with TMA for two warpgroups of 64 rows
// each. The groups drift apart, so that one's products run while the other computes dS.
//
// Blocks are persistent, and draw their tiles from a counter.
#pragma once

#include "ck_tile/ops/attention/backward/hopper_loads.hpp"

namespace ck_tile {

template <AttentionSpec Spec, GradientPass Pass>
class HopperAttentionBackward {
  static constexpr AttentionConfig kConfig = Spec.config;
  using Loads = HopperGradientLoads<Spec, Pass>;
  using Scores = typename Loads::Scores;
  using Tile = typename Loads::Tile;
  using RowBoxes = typename Loads::RowBoxes;
  using ColumnBoxes = typename Loads::ColumnBoxes;
  static constexpr bool kOfKeys = Loads::kOfKeys;
  static constexpr bool kIsFused = Loads::kIsFused;
  static constexpr int kGradients = kOfKeys ? 2 : 1;
  static_assert(Loads::kGroups == 2);

  using Values = typename Scores::Values;
  using Packed = Array<Chunk, kConfig.keys / Fragment::kSize>;
  using Results = Array<float, kConfig.value / 2>;
  /// The accumulators need all registers that the loading warp can spare.
  static constexpr bool kIsFull = kGradients * Results::kSize + 2 * Values::kSize > 192;

 public:
  using Args = HopperGradientArgs;
  using Shared = typename Loads::Shared;
  static constexpr int kThreads = 3 * arch::kWarpgroupThreads;
  static constexpr int kMinBlocks = 1;

  CK_TILE_DEVICE static void run([[maybe_unused]] const Args& args,
                                 [[maybe_unused]] Shared& shared) {
#if __CUDA_ARCH__ == 900
    if (arch::thread_id() == 0) Loads::prepare(args, shared);
    arch::block_barrier();
    arch::await_earlier_kernels();
    const int warp = arch::wave_id();
    if (warp < 4) {
      arch::shrink_registers<kIsFull ? 24 : 40>();
      if (warp == 0) Loads::load(args, shared);
      if constexpr (kIsFused) {
        if (warp >= 2 && arch::elect_one()) Loads::add_query_sums(args.sums, shared, warp - 2);
      }
    } else {
      arch::grow_registers<kIsFull ? 240 : 232>();
      HopperAttentionBackward(args.pass, shared, warp - 4).differentiate();
    }
#endif
  }

 private:
  CK_TILE_DEVICE HopperAttentionBackward(const GradientArgs& args, Shared& shared, int warp)
      : args_(args), shared_(shared), warp_(warp) {}

  CK_TILE_DEVICE void differentiate() {
    for (;; ++tile_) {
      shared_.rows.await(tile_);
      const Tile& tile = shared_.tile(tile_);
      if (tile.work.is_empty()) return;
      Scores scores(args_, tile, warp_ * Fragment::kSize);
      Array<Results, kGradients> results{};
      if (tile.visits == 0) shared_.rows.release(tile_);
      CK_TILE_ROLLED
      for (int left = tile.visits; left > 0; --left, ++step_)
        take_step(tile, scores, results, left == 1);
      CK_TILE_UNROLL
      for (int slot = 0; slot < Fragment::kSlots; ++slot) {
        const Array<float, 2> factors = scores.factors(slot);
        CK_TILE_UNROLL
        for (int which = 0; which < kGradients; ++which)
          store(tile, which, scores.row(slot), factors[which], results[which], slot);
      }
    }
  }

  CK_TILE_DEVICE void take_step(const Tile& tile, Scores& scores,
                                Array<Results, kGradients>& results, bool is_last) {
    Values probabilities;
    Values gradients;
    shared_.columns.await(step_);
    arch::wgmma_begin();
    start_scores(0, probabilities);
    start_scores(1, gradients);
    const GradientStep step = shared_.step(step_);
    const auto& totals = shared_.totals(kOfKeys ? step_ : tile_);
    arch::wgmma_wait<1>();
    arch::pin(probabilities);
    scores.start(step, totals, probabilities);
    // The assembler would move the next wait above the exponentials, but not past this.
    arch::pin(probabilities);
    shared_.columns.await(step_);
    arch::wgmma_wait<0>();
    arch::pin(gradients);
    scores.finish(step, totals, probabilities, gradients);
    if (!kIsFused && is_last) shared_.rows.release(tile_);

    Array<Packed, kGradients> packed = generate<kGradients>([&](int which) {
      return bit_cast<Packed>(
          pack_bounded<scalar_t<Spec.type>>(which == 0 ? gradients : probabilities));
    });
    arch::pin(reinterpret_cast<Bytes<sizeof(packed)>&>(packed));
    arch::wgmma_begin();
    if constexpr (kOfKeys) start_gradient(tile, 1, packed[1], results[1]);
    if constexpr (kIsFused) shared_.adder.write_scores(step_, warp_, packed[0]);
    start_gradient(tile, 0, packed[0], results[0]);
    arch::wgmma_commit();

    if constexpr (kIsFused) {
      typename Loads::Adder::Sums sums;
      shared_.adder.start_product(step_, warp_ / 4, shared_.row_buffers.buffer(tile_), sums);
      await_gradients<1>(results);
      arch::wgmma_wait<0>();
      arch::pin(sums);
      if (is_last) shared_.rows.release(tile_);
      shared_.adder.stage(step_, warp_ / 4, sums);
    } else {
      await_gradients<0>(results);
    }
  }

  CK_TILE_DEVICE const char* columns(int which) const {
    return shared_.column_buffers.buffer(step_) + which * Loads::kColumnBytes;
  }

  CK_TILE_DEVICE void start_scores(int which, Values& sums) const {
    const uint64_t a = RowBoxes::describe(
        shared_.row_buffers.buffer(tile_) + which * Loads::kRowBytes, warp_ / 4 * arch::kWgmmaRows);
    const uint64_t b = ColumnBoxes::describe(columns(which));
    CK_TILE_UNROLL
    for (int i = 0; i < kConfig.head / Fragment::kSize; ++i) {
      arch::wgmma<Spec.type, false, false>(sums, a + RowBoxes::along_features(i),
                                           b + ColumnBoxes::along_features(i), i);
    }
    arch::wgmma_commit();
  }

  CK_TILE_DEVICE int first_feature(const Tile& tile) const {
    return kConfig.value < kConfig.head ? tile.work.value_part * kConfig.value : 0;
  }

  CK_TILE_DEVICE void start_gradient(const Tile& tile, int which, const Packed& weights,
                                     Results& results) const {
    const int box = first_feature(tile) / ColumnBoxes::kFeatures;
    const uint64_t b = ColumnBoxes::describe(columns(which) + box * ColumnBoxes::kBytes);
    CK_TILE_UNROLL
    for (int i = 0; i < Packed::kSize; ++i)
      arch::wgmma<Spec.type>(results, weights[i], b + ColumnBoxes::along_tokens(i), 1);
  }

  template <int LaterProducts>
  CK_TILE_DEVICE void await_gradients(Array<Results, kGradients>& results) {
    arch::wgmma_wait<LaterProducts>();
    CK_TILE_UNROLL
    for (int which = 0; which < kGradients; ++which) arch::pin(results[which]);
    shared_.columns.release(step_);
  }

  CK_TILE_DEVICE void store(const Tile& tile, int which, int row, float factor,
                            const Results& results, int slot) const {
    const int features = row < tile.work.rows ? args_.features[which] - first_feature(tile) : 0;
    const auto held = [&](int n) { return results[Fragment::index(slot, n)] * factor; };
    char* to = tile.gradient_row(args_, which, row);
    if (kOfKeys && args_.partition.splits.value > 1) {
      float* lanes = reinterpret_cast<float*>(to) + first_feature(tile) + Fragment::lane_column();
      CK_TILE_UNROLL
      for (int n = 0; n < kConfig.value / 4; n += 2) {
        if (4 * n < features)
          *reinterpret_cast<Array<float, 2>*>(lanes + 4 * n) = {held(n), held(n + 1)};
      }
      return;
    }
    auto* chunks = reinterpret_cast<Chunk*>(to) + first_feature(tile) / 8;
    CK_TILE_UNROLL
    for (int quad = 0; quad < kConfig.value / 32; ++quad) {
      const Chunk whole = arch::gather_chunk(pack_bounded<scalar_t<Spec.type>>(
          generate<8>([&](int n) { return held(8 * quad + n); })));
      const int chunk = 4 * quad + arch::lane_id() % 4;
      if (8 * chunk < features) chunks[chunk] = whole;
    }
  }

  const GradientArgs& args_;
  Shared& shared_;
  const int warp_;
  /// These count through all of the block's work.
  uint32_t tile_ = 0;
  uint32_t step_ = 0;
};

}  // namespace ck_tile
