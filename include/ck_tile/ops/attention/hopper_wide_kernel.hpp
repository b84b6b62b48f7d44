// Attention on Hopper for head dimensions above 256, as in MLA. One warpgroup computes the
// probabilities of 64 rows, and hands them to two others, which each keep half of the results.
//
// Shared memory holds the queries and two buffers. If the values are the first channels of the
// keys, each step fills one buffer, and otherwise both.
#pragma once

#include "ck_tile/ops/attention/hopper_dequantize.hpp"
#include "ck_tile/ops/attention/hopper_results.hpp"
#include "ck_tile/ops/attention/hopper_steps.hpp"

namespace ck_tile {

template <AttentionSpec Spec>
class HopperWideAttention {
  static constexpr AttentionConfig kConfig = Spec.config;
  static constexpr int kRows = arch::kWgmmaRows;
  static_assert(kConfig.rows == kRows && kConfig.keys == kRows);
  using Boxes = TokenBoxes<Spec.type, kRows>;
  /// As TMA brings them. In f8, the loading warp's three neighbours then widen them.
  using StoredBoxes = TokenBoxes<Spec.key_storage, kRows>;
  static constexpr bool kDequantizes = Spec.dequantizes_cache();
  static constexpr int kWideningWarps = 3;
  static constexpr int kRowChunks = Boxes::kRowBytes / kChunkBytes;
  static constexpr int kHeadBoxes = kConfig.head / Boxes::kFeatures;
  static constexpr int kGroupFeatures = kConfig.value / 2;
  static constexpr int kGroupBoxes = kGroupFeatures / Boxes::kFeatures;
  static constexpr int kDepth = arch::kWgmmaDepthBytes / size_of(Spec.type);

 public:
  using Args = HopperAttentionArgs;
  struct Shared {
    alignas(1024) Array<Chunk, kHeadBoxes * kRows * kRowChunks> queries;
    alignas(1024) Array<Array<Chunk, kRowChunks>, kRows> probabilities;
    alignas(1024) BufferRing<2, kHeadBoxes * Boxes::kBytes> tokens;
    Array<arch::Mbarrier, 2> raw_tokens;
    /// Guards the probabilities and the factors.
    RingBarriers<1> handover;
    /// What each row's earlier results must be multiplied by, and after the last step its sum.
    Array<float, kRows> factors;
    Array<bool, 2> missing_pages;
  };
  static_assert(sizeof(Shared) <= 227 * 1024);
  static constexpr int kThreads = 4 * arch::kWarpgroupThreads;
  static constexpr int kMinBlocks = 1;

  CK_TILE_DEVICE static void run([[maybe_unused]] const Args& args,
                                 [[maybe_unused]] Shared& shared) {
#if __CUDA_ARCH__ == 900
    if (arch::thread_id() == 0) {
      shared.tokens.init(8, kDequantizes ? kWideningWarps : 1);
      for (int i = 0; i < 2; ++i) shared.raw_tokens[i].init(1);
      shared.handover.init(8, arch::kWarpgroupThreads);
      arch::Mbarrier::publish();
      arch::prefetch_map(args.key.map);
    }
    arch::block_barrier();
    arch::await_earlier_kernels();
    const TileWork work = TileWork::at(args.problem, arch::block_id());
    if (work.is_empty()) return;
    const int warp = arch::wave_id();
    HopperWideAttention kernel(args.problem, shared, work, warp);
    if (warp < 4) {
      arch::shrink_registers<40>();
      if (warp == 0) kernel.load_tokens(args);
      if constexpr (kDequantizes) {
        if (warp > 0) kernel.dequantize_tokens(warp - 1);
      }
    } else if (warp < 8) {
      arch::shrink_registers<120>();
      kernel.score();
    } else {
      arch::grow_registers<176>();
      kernel.sum_values(warp / 4 - 2);
    }
#endif
  }

 private:
  CK_TILE_DEVICE HopperWideAttention(const AttentionArgs& args, Shared& shared,
                                     const TileWork& work, int warp)
      : args_(args),
        shared_(shared),
        work_(work),
        keys_(keys_of(args, work)),
        steps_(mask().template steps<kRows>(args.partition, work)),
        buffers_per_step_(args.values_are_in_keys() ? 1 : 2),
        warp_row_(warp % 4 * Fragment::kSize) {}

  CK_TILE_DEVICE KeyMask mask() const { return {args_.mask, work_.span.count, keys_.count}; }
  CK_TILE_DEVICE int step_count() const { return steps_.end - steps_.begin; }

  CK_TILE_DEVICE void load_tokens(const Args& args) {
    // Keys that no row sees arrive as zeros.
    const Span seen{keys_.batch, keys_.start, mask().seen_by_tile(args_.partition, work_).end};
    const QueryTileTask tile{work_, seen, steps_};
    auto& ring = shared_.tokens;
    auto& arrivals = kDequantizes ? shared_.raw_tokens : ring.full;
    CK_TILE_ROLLED
    for (int i = 0; i < step_count(); ++i) {
      const int n = i * buffers_per_step_;
      load_step<StoredBoxes, ceil_div(kConfig.head, StoredBoxes::kFeatures), kDequantizes>(
          args_, args.key, tile, steps_.begin + i, ring, n, arrivals[n % 2],
          &shared_.missing_pages[n % 2]);
      if (buffers_per_step_ == 1) continue;
      load_step<StoredBoxes, kConfig.value / StoredBoxes::kFeatures>(
          args_, args.value, tile, steps_.begin + i, ring, n + 1, arrivals[1]);
    }
  }

  CK_TILE_DEVICE void dequantize_tokens(int warp) {
    CK_TILE_ROLLED
    for (int n = 0; n < step_count() * buffers_per_step_; ++n) {
      shared_.raw_tokens[n % 2].wait(n / 2 % 2);
      dequantize_step<Spec, kHeadBoxes, kWideningWarps>(shared_.tokens.buffer(n), warp);
      pass_on(shared_.tokens.full[n % 2]);
    }
  }

  /// In TMA's layout, though TMA could not gather a tile's rows from several heads.
  CK_TILE_DEVICE void load_queries() {
    constexpr int kRowsAtOnce = arch::kWarpgroupThreads / kRowChunks;
    const int thread = arch::thread_id() % arch::kWarpgroupThreads;
    CK_TILE_ROLLED
    for (int row = thread / kRowChunks; row < kRows; row += kRowsAtOnce) {
      const char* from =
          work_.row_in(args_.query, work_.query(args_.partition, work_.first_row + row));
      Chunk* warps_first =
          &shared_.queries[row * kRowChunks + thread % kRowChunks - arch::lane_id()];
      CK_TILE_UNROLL
      for (int box = 0; box < kHeadBoxes; ++box) {
        const int chunk = box * kRowChunks + (thread ^ row) % kRowChunks;
        const bool exists = chunk * kChunkBytes < args_.head_size * size_of(Spec.type);
        arch::copy_async(warps_first + box * kRows * kRowChunks,
                         from + (exists ? chunk * kChunkBytes : 0), exists);
      }
    }
    arch::close_async_group();
    arch::await_async_copies<0>();
    arch::order_before_copy_engine();
    arch::wait_at_barrier(1, arch::kWarpgroupThreads);
  }

  CK_TILE_DEVICE void score() {
    load_queries();
    const int first_row = work_.first_row + warp_row_;
    RowBand<Spec> band(args_, work_, keys_, first_row, steps_.begin * kRows);
    if constexpr (Spec.narrows_queries()) {
      band.scale_sums(Boxes::template narrow<kHeadBoxes>(&shared_.queries, warp_row_));
      arch::wait_at_barrier(1, arch::kWarpgroupThreads);
    }
    Array<float, kRows / 2> sums{};
    CK_TILE_ROLLED
    for (int i = 0; i < step_count(); ++i) {
      const int n = i * buffers_per_step_;
      const uint64_t queries = Boxes::describe(&shared_.queries);
      const uint64_t keys = Boxes::describe(shared_.tokens.buffer(n));
      shared_.tokens.await(n);
      arch::wgmma_begin();
      CK_TILE_UNROLL
      for (int k = 0; k < kConfig.head / kDepth; ++k) {
        arch::wgmma<Spec.key_type(), false, false>(sums, queries + Boxes::along_features(k),
                                                   keys + Boxes::along_features(k), k);
      }
      arch::wgmma_commit();
      const KeyStep step{(steps_.begin + i) * kRows,
                         args_.page_table.pages && shared_.missing_pages[n % 2], false};
      arch::wgmma_wait<0>();
      arch::pin(sums);

      Array<float, kRows / 2> weights;
      const PerSlot<float> corrections = band.weigh(args_, work_, keys_, step, sums, weights);
      const auto squares = bit_cast<Array<Chunk, kRows / Fragment::kSize>>(
          pack_bounded<scalar_t<Spec.value_type>>(weights));
      shared_.handover.await_room(i);
      const int row = warp_row_ + arch::lane_id() % Fragment::kSize;
      CK_TILE_UNROLL
      for (int square = 0; square < squares.kSize; ++square) {
        const int chunk = 2 * square + arch::lane_id() / Fragment::kSize;
        arch::store_matrices(&shared_.probabilities[row][chunk ^ row % kRowChunks],
                             squares[square]);
      }
      hand_over(corrections);
    }

    const auto totals = generate<Fragment::kSlots>([&](int slot) {
      const FinishedRow<Spec> row(args_, work_, first_row, slot,
                                  band.total(args_, work_, keys_, first_row, slot));
      row.store_total(args_, work_);
      return row.total.sum;
    });
    shared_.handover.await_room(step_count());
    hand_over(totals);
  }

  /// Each lane arrives, unlike in `pass_on`: racecheck may miss an order through one lane alone.
  CK_TILE_DEVICE void hand_over(PerSlot<float> factors) {
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      if (Fragment::lane_column() == 0)
        shared_.factors[warp_row_ + Fragment::row(slot)] = factors[slot];
    }
    arch::order_before_copy_engine();
    shared_.handover.full[0].arrive();
  }

  CK_TILE_DEVICE PerSlot<float> take_over(int i) {
    shared_.handover.await(i);
    return generate<Fragment::kSlots>(
        [&](int slot) { return shared_.factors[warp_row_ + Fragment::row(slot)]; });
  }

  CK_TILE_DEVICE void sum_values(int group) {
    // The assembler takes no instruction with more registers than a thread has at the launch.
    constexpr int kHalf = kGroupFeatures / 4;
    Array<Array<float, kHalf>, 2> halves{};
    auto& results = reinterpret_cast<Array<float, 2 * kHalf>&>(halves);
    arch::pin(results);
    CK_TILE_ROLLED
    for (int i = 0; i < step_count(); ++i) {
      const int n = (i + 1) * buffers_per_step_ - 1;
      const PerSlot<float> corrections = take_over(i);
      if (buffers_per_step_ == 2) shared_.tokens.release(n - 1);
      if (changes_any_row(corrections)) scale_rows(results, corrections);
      arch::pin(results);
      const uint64_t weights = Boxes::describe(&shared_.probabilities);
      const uint64_t values =
          Boxes::describe(shared_.tokens.buffer(n) + group * kGroupBoxes * Boxes::kBytes);
      shared_.tokens.await(n);
      arch::wgmma_begin();
      CK_TILE_UNROLL
      for (int k = 0; k < kRows / kDepth; ++k) {
        CK_TILE_UNROLL
        for (int half = 0; half < 2; ++half) {
          constexpr int kHalfChunks = kGroupBoxes / 2 * Boxes::kBytes / kChunkBytes;
          arch::wgmma<Spec.value_type, false, true>(
              halves[half], weights + Boxes::along_features(k),
              values + half * kHalfChunks + Boxes::along_tokens(k), 1);
        }
      }
      arch::wgmma_commit();
      arch::wgmma_wait<0>();
      arch::pin(results);
      shared_.tokens.release(n);
      shared_.handover.release(i);
    }

    const PerSlot<float> sums = take_over(step_count());
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      const FinishedRow<Spec> row(args_, work_, work_.first_row + warp_row_, slot,
                                  {.sum = sums[slot]});
      store_row<kGroupFeatures>(args_, work_, row, slot, group * kGroupFeatures,
                                [&](int i) { return results[i]; });
    }
  }

  const AttentionArgs& args_;
  Shared& shared_;
  const TileWork work_;
  const Span keys_;
  const Range steps_;
  const int buffers_per_step_;
  const int warp_row_;
};

}  // namespace ck_tile
