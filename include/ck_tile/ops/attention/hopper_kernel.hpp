// Attention on Hopper. Two warps load with TMA, one queries and keys and the other values, for
// warpgroups of 64 rows each. A warpgroup starts the product of a step's keys together with that of
// the step before's values, and computes its softmax under the second. The groups take turns to
// start, so one's softmax also runs under the others' products.
//
// Blocks are persistent, and this overlap goes on from one tile into the next.
#pragma once

#include "ck_tile/ops/attention/hopper_loads.hpp"
#include "ck_tile/ops/attention/hopper_results.hpp"

namespace ck_tile {

template <AttentionSpec Spec>
class HopperAttention {
  static constexpr AttentionConfig kConfig = Spec.config;
  using Loads = HopperAttentionLoads<Spec>;
  using Band = RowBand<Spec>;
  static constexpr int kGroups = Loads::kGroups;
  static constexpr int kDepth = arch::kWgmmaDepthBytes / size_of(Spec.type);
  static constexpr int kLoaderRegisters = Loads::kDequantizes ? 56 : kGroups == 2 ? 40 : 32;
  static constexpr int kRegisters = Loads::kDequantizes ? 224
                                    : kGroups == 2      ? 232
                                    : kGroups == 3      ? 160
                                                        : 112;

  using Weights = Array<float, kConfig.keys / 2>;
  using BiasPairs = typename Loads::BiasPairs;

 public:
  using Args = HopperAttentionArgs;
  using Shared = typename Loads::Shared;
  static_assert(sizeof(Shared) <= 227 * 1024);
  static constexpr int kThreads = (kGroups + 1) * arch::kWarpgroupThreads;
  static constexpr int kMinBlocks = 1;

  CK_TILE_DEVICE static void run([[maybe_unused]] const Args& args,
                                 [[maybe_unused]] Shared& shared) {
#if __CUDA_ARCH__ == 900
    if (arch::thread_id() == 0) Loads::prepare(args, shared);
    arch::block_barrier();
    arch::await_earlier_kernels();
    const int warp = arch::wave_id();
    if (warp < 4) {
      arch::shrink_registers<kLoaderRegisters>();
      if (warp == 0) Loads::load_queries_and_keys(args, shared);
      if (warp == 1) Loads::load_values(args, shared);
      if (warp == 2) Loads::pass_on_values(args, shared);
      if constexpr (Spec.dequantizes_cache()) {
        if (warp == 3) Loads::pass_on_keys(args, shared);
      }
    } else {
      arch::grow_registers<kRegisters>();
      HopperAttention(args.problem, shared, warp - 4).attend();
    }
#endif
  }

 private:
  CK_TILE_DEVICE HopperAttention(const AttentionArgs& args, Shared& shared, int warp)
      : args_(args), shared_(shared), group_(warp / 4), warp_row_(warp * Fragment::kSize) {}

  CK_TILE_DEVICE void attend() {
    if (group_ == kGroups - 1) Turns<kGroups>::pass(group());
    PerSlot<float> weight_sums{};
    // A product before the first tile or after the last one runs on any bytes, and is not used:
    // a branch around it would make the assembler serialise them all.
    for (int tile = 0;; ++tile) {
      shared_.queries.await(tile);
      const QueryTileTask& next = shared_.tile(tile);
      const Range steps = next.steps;
      const bool has_next = steps.begin < steps.end;
      [[maybe_unused]] PerSlot<float> query_scales;
      if constexpr (Spec.narrows_queries()) {
        query_scales = Loads::QueryBoxes::template narrow<Loads::kHeadBoxes>(
            shared_.queries.buffer(tile), warp_row_);
      }
      if (has_next) shared_.keys.await(step_);
      if (tile > 0) shared_.values.await(step_ - 1);
      start_products(tile);

      Band band(args_, next.work, next.keys, next.work.first_row + warp_row_,
                steps.begin * kConfig.keys);
      if constexpr (Spec.narrows_queries()) band.scale_sums(query_scales);
      const BiasPairs first_bias = read_bias(has_next);
      await_keys_product(has_next);
      if (steps.end - steps.begin == 1) shared_.queries.release(tile);
      // Left undefined on one path, they would take registers throughout.
      Weights weights = sums_;
      if (has_next) weigh(band, next, steps.begin, first_bias, weights);
      await_values_product(tile > 0);
      pack(weights);
      if (tile > 0) store(shared_.tile(tile - 1), weight_sums);
      if (!has_next) return;
      has_results_ = 0;

      for (int step = steps.begin + 1; step < steps.end; ++step) {
        shared_.keys.await(step_);
        shared_.values.await(step_ - 1);
        start_products(tile);
        const BiasPairs bias = read_bias(true);
        await_keys_product(true);
        if (step == steps.end - 1) shared_.queries.release(tile);
        const PerSlot<float> corrections = weigh(band, next, step, bias, weights);
        await_values_product(true);
        pack(weights);
        correct_results(corrections);
      }
      weight_sums = finish_rows(band, next);
    }
  }

  /// Stores the rows' totals if they are wanted, and returns their sums.
  CK_TILE_DEVICE PerSlot<float> finish_rows(const Band& band, const QueryTileTask& tile) const {
    // One branch around all that is seldom needed spares the instruction cache.
    if (!tile.work.is_split() && args_.sinks.data == nullptr && args_.log_sum_exp.data == nullptr)
      return generate<Fragment::kSlots>(
          [&](int slot) { return band.total_of_keys(args_, tile.keys, slot).sum; });
    return generate<Fragment::kSlots>([&](int slot) {
      const int first_row = tile.work.first_row + warp_row_;
      const FinishedRow<Spec> row(args_, tile.work, first_row, slot,
                                  band.total(args_, tile.work, tile.keys, first_row, slot));
      row.store_total(args_, tile.work);
      return row.total.sum;
    });
  }

  /// The fullest kernels have no registers for what the compiler would derive from it in advance.
  CK_TILE_DEVICE int group() const { return kConfig.value == 256 ? arch::opaque(group_) : group_; }

  CK_TILE_DEVICE void start_products(int tile) {
    using QueryBoxes = typename Loads::QueryBoxes;
    using KeyBoxes = typename Loads::KeyBoxes;
    const uint64_t queries =
        QueryBoxes::describe(shared_.queries.buffer(tile), group() * arch::kWgmmaRows);
    const uint64_t keys = KeyBoxes::describe(shared_.keys.buffer(step_));
    const uint64_t values = KeyBoxes::describe(shared_.values.buffer(step_ - 1));

    Turns<kGroups>::await(group());
    arch::wgmma_begin();
    CK_TILE_UNROLL
    for (int i = 0; i < kConfig.head / kDepth; ++i) {
      arch::wgmma<Spec.key_type(), false, false>(sums_, queries + QueryBoxes::along_features(i),
                                                 keys + KeyBoxes::along_features(i), i);
    }
    arch::wgmma_commit();
    CK_TILE_UNROLL
    for (int i = 0; i < kConfig.keys / kDepth; ++i) {
      arch::wgmma<Spec.value_type>(products_, weights_[i], values + KeyBoxes::along_tokens(i),
                                   i > 0 ? 1 : has_results_);
    }
    arch::wgmma_commit();
    Turns<kGroups>::pass(group());
  }

  /// Under the product of the keys, whose buffer holds it.
  CK_TILE_DEVICE BiasPairs read_bias(bool is_real) const {
    if constexpr (Loads::kSkipsSteps) {
      if (is_real && args_.bias_is_staged &&
          shared_.biased_step(step_).cover != BiasCover::changes_none) {
        const BiasPairs pairs = Loads::read_bias(args_.bias_type, shared_, step_, warp_row_);
        arch::order_before_copy_engine();
        arch::wave_barrier();
        return pairs;
      }
    }
    return {};
  }

  CK_TILE_DEVICE PerSlot<float> weigh(Band& band, const QueryTileTask& tile, int step,
                                      const BiasPairs& bias, Weights& weights) {
    KeyStep keys{step * kConfig.keys, args_.page_table.pages && shared_.lacks_page(step_), false};
    if constexpr (Loads::kSkipsSteps) {
      const BiasedStep biased = shared_.biased_step(step_);
      keys.first_key = biased.first_key;
      keys.may_have_bias = biased.cover != BiasCover::changes_none;
      keys.bias_pairs = bias.values;
    }
    return band.weigh(args_, tile.work, tile.keys, keys, sums_, weights);
  }

  CK_TILE_DEVICE void await_keys_product(bool was_real) {
    arch::wgmma_wait<1>();
    arch::pin(sums_);
    // PTX allows no arrival in a phase until someone has waited for the phase before it.
    if (was_real) shared_.keys.release(step_);
  }

  CK_TILE_DEVICE void await_values_product(bool was_real) {
    arch::wgmma_wait<0>();
    arch::pin(products_);
    if (was_real) shared_.values.release(step_ - 1);
    ++step_;
  }

  CK_TILE_DEVICE void pack(const Weights& weights) {
    weights_ = bit_cast<decltype(weights_)>(pack_bounded<scalar_t<Spec.value_type>>(weights));
    arch::pin(reinterpret_cast<Bytes<sizeof(weights_)>&>(weights_));
  }

  CK_TILE_DEVICE void correct_results(PerSlot<float> corrections) {
    if (changes_any_row(corrections)) scale_rows(products_, corrections);
    arch::pin(products_);
    has_results_ = 1;
  }

  CK_TILE_DEVICE void store(const QueryTileTask& tile, PerSlot<float> weight_sums) const {
    const TileWork work = tile.work;
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      const FinishedRow<Spec> row(args_, work, work.first_row + warp_row_, slot,
                                  {.sum = weight_sums[slot]});
      store_row<kConfig.value>(args_, work, row, slot, 0, [&](int i) { return products_[i]; });
    }
  }

  const AttentionArgs& args_;
  Shared& shared_;
  const int group_;
  const int warp_row_;
  /// Counts the steps of all tiles.
  int step_ = 0;
  Weights sums_;
  Array<Chunk, kConfig.keys / kDepth> weights_{};
  Array<float, kConfig.value / 2> products_;
  int has_results_ = 0;
};

}  // namespace ck_tile
