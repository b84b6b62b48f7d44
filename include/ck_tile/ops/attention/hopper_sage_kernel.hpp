// SageAttention on Hopper. In 8 bits the softmax takes as long as the products, so its instructions
// set the speed. A warpgroup does one after the other. Left alone, the groups fall into step and
// wait for the same unit, so they take turns: at the products in i8, and at the exponentials in f8.
//
// `SageQuantize` has ordered the keys so that a lane holds the scores of 32 consecutive ones. They
// have two scales, which fold into the exponential's argument.
#pragma once

#include "ck_tile/ops/attention/hopper_results.hpp"
#include "ck_tile/ops/attention/hopper_sage_loads.hpp"

namespace ck_tile {

template <AttentionSpec Spec>
class HopperSageAttention {
  static constexpr AttentionConfig kConfig = Spec.config;
  using Loads = HopperSageLoads<Spec>;
  static constexpr int kGroups = kConfig.rows / arch::kWgmmaRows;
  static constexpr int kDepth = arch::kWgmmaDepthBytes;
  /// The 8-bit instruction keeps too few bits for a long sum, so its results are set aside in f32
  /// after this many steps.
  static constexpr int kStepsPerRun = 8;
  /// Of the fours that a lane sets aside, the one with each slot's sum of weights and its offset.
  static constexpr int kTotals = kConfig.value / 8;
  static constexpr int kScores = kConfig.keys / 2;
  static constexpr int kScaleKeys = 1 << SageOperand::kKeyShift;
  static constexpr int kLaneScales = SageOperand::kLaneTokens / kScaleKeys;
  /// A row's largest weight is 2^this, until a later one would grow past f8's range.
  static constexpr float kBoost = 8;
  static constexpr float kSlack = 0.8F;
  static constexpr bool kInIntegers = Spec.type == DataType::i8;
  /// Added to this number's bits, a sum is converted faster than by the instruction for that.
  /// Taking the number off again rounds by up to one factor, so that must be small.
  static constexpr float kCarrier = 0x1.8p23F;
  static constexpr float kLargestFactor = kInIntegers ? 0x1p-7F : kInfinity<float>;

  using Scores = Array<float, kScores>;
  using Results = Array<float, Loads::kFeatures / 2>;
  /// For each slot, those of the lane's two scales.
  using Factors = PerSlot<Array<float, kLaneScales>>;

 public:
  using Args = HopperAttentionArgs;
  struct Shared {
    typename Loads::Shared loaded;
    /// The assembler moves arithmetic across a barrier. So in f8, a turn's exponentials depend on a
    /// load of the first, and feed a store to the second.
    volatile float zero;
    Array<uint32_t, Loads::kWarps> unread;
    alignas(16)
        Array<Array<Array<float, 4>, kGroups * arch::kWarpgroupThreads>, Results::kSize / 4> aside;
  };
  static_assert(sizeof(Shared) <= 227 * 1024);
  static constexpr int kThreads = (kGroups + 1) * arch::kWarpgroupThreads;
  static constexpr int kMinBlocks = 1;

  CK_TILE_DEVICE static void run([[maybe_unused]] const Args& args,
                                 [[maybe_unused]] Shared& shared) {
#if __CUDA_ARCH__ == 900
    Loads::prepare(args, shared.loaded);
    if (arch::thread_id() == 0) shared.zero = 0;
    arch::block_barrier();
    arch::await_earlier_kernels();
    const int warp = arch::wave_id();
    if (warp < 4) {
      arch::shrink_registers<kGroups == 2 ? 40 : 32>();
      if (warp == 0) Loads::load(args, shared.loaded);
    } else {
      arch::grow_registers<kGroups == 2 ? 232 : 160>();
      HopperSageAttention kernel(args.problem, shared, warp - 4);
      if (warp / 4 == kGroups) Turns<kGroups>::pass(kernel.group());
      for (uint32_t n = 0;; ++n) {
        shared.loaded.query_barriers.await(n);
        const QueryTileTask& tile = shared.loaded.tiles[n % 2];
        if (tile.steps.begin == tile.steps.end) return;
        kernel.attend(tile);
      }
    }
#endif
  }

 private:
  CK_TILE_DEVICE HopperSageAttention(const AttentionArgs& args, Shared& shared, int warp)
      : args_(args), shared_(shared), warp_row_(warp * Fragment::kSize) {}

  CK_TILE_DEVICE void attend(const QueryTileTask& tile) {
    const Range steps = uniform(tile.steps);
    const Range unmasked = uniform(unmasked_steps(tile));
    query_factors_ = generate<Fragment::kSlots>([&](int slot) {
      return query_factor(args_, tile.work, tile.keys, query_in(tile, Fragment::row(slot)));
    });
    offsets_ = repeat<Fragment::kSlots>(kLargestFinite<float>);
    sums_ = {};
    CK_TILE_UNROLL
    for (int four = 0; four < kTotals; ++four) aside(four) = {};
    aside(kTotals) = {0, offsets_[0], 0, offsets_[1]};

    multiply<false>();
    for (int step = steps.begin; step < steps.end;) {
      results_ = {};
      const int end = min(step + kStepsPerRun, steps.end);
      CK_TILE_ROLLED
      do {
        if (step == steps.end - 1) shared_.loaded.query_barriers.release(0);
        weigh(tile, step, unmasked.has(step));
        multiply<true>();
      } while (++step < end);
      set_aside();
    }
    store(tile);
  }

  /// It is computed anew each time, to save a register.
  CK_TILE_DEVICE static int lane_in_row() { return arch::opaque(arch::thread_id()) & 3; }
  CK_TILE_DEVICE int group() const { return warp_row_ / arch::kWgmmaRows; }

  /// Tells the compiler that all lanes have the same.
  CK_TILE_DEVICE static Range uniform(Range range) {
    return bit_cast<Range>(zip([](uint32_t each) { return arch::shuffle(each, 0); },
                               bit_cast<Array<uint32_t, 2>>(range)));
  }

  CK_TILE_DEVICE Query query_in(const QueryTileTask& tile, int row) const {
    return tile.work.query(args_.partition, tile.work.first_row + warp_row_ + row);
  }
  CK_TILE_DEVICE KeyMask mask_of(const QueryTileTask& tile) const {
    return {args_.mask, tile.work.span.count, tile.keys.count};
  }
  CK_TILE_DEVICE Range unmasked_steps(const QueryTileTask& tile) const {
    const Range keys = mask_of(tile).seen_by_all(query_in(tile, 0).token,
                                                 query_in(tile, Fragment::kSize - 1).token);
    return {ceil_div(keys.begin, kConfig.keys), keys.end / kConfig.keys};
  }

  /// Takes the next stage. After a tile's last step its keys are any bytes, whose sums are not
  /// used: a branch around a product would make the assembler serialise them all.
  template <bool HasValues>
  CK_TILE_DEVICE void multiply() {
    using Boxes = typename Loads::KeyBoxes;
    auto& loaded = shared_.loaded;
    const uint64_t queries = Boxes::describe(&loaded.queries, group() * arch::kWgmmaRows);
    const uint64_t keys =
        Boxes::describe(&loaded.stages) + stage_ * int{sizeof(typename Loads::Stage) / kChunkBytes};
    loaded.stage_barriers.full[stage_].wait(parity_);
    if constexpr (kInIntegers) Turns<kGroups>::await(group());
    arch::wgmma_begin();
    if constexpr (HasValues) {
      const uint64_t values = keys + Boxes::kBytes / kChunkBytes;
      CK_TILE_UNROLL
      for (int i = 0; i < weights_.kSize; ++i)
        arch::wgmma<Spec.value_type>(results_, weights_[i], values + Boxes::along_features(i), 1);
      // The weights then leave their registers to the next sums.
      await_products(results_);
      arch::wgmma_begin();
    }
    CK_TILE_UNROLL
    for (int i = 0; i < kConfig.head / kDepth; ++i) {
      arch::wgmma<Spec.type, false, false>(sums_, queries + Boxes::along_features(i),
                                           keys + Boxes::along_features(i), i);
    }
    find_factors();
    await_products(sums_);
    if constexpr (kInIntegers) Turns<kGroups>::pass(group());
    loaded.stage_barriers.empty[stage_].arrive();
    if (++stage_ == Loads::kStages) {
      stage_ = 0;
      parity_ ^= 1;
    }
  }

  CK_TILE_DEVICE void find_factors() {
    const auto& scales =
        reinterpret_cast<const Array<Bytes<8>, 4>&>(shared_.loaded.key_scales[stage_]);
    const auto of_keys = bit_cast<Array<float, kLaneScales>>(scales[lane_in_row()]);
    factors_ = zip([&](float each) { return of_keys * Array<float, 1>{each}; }, query_factors_);
    // As bits, negative factors are too large as well. They would reverse the order of the scores.
    const auto bits = bit_cast<Array<uint32_t, 4>>(factors_);
    const uint32_t largest = max(max(bits[0], bits[1]), max(bits[2], bits[3]));
    has_usual_factors_ = arch::ballot(largest > bit_cast<uint32_t>(float{kLargestFactor})) == 0;
  }

  template <class Sums>
  CK_TILE_DEVICE static void await_products(Sums& sums) {
    arch::wgmma_commit();
    arch::wgmma_wait<0>();
    arch::pin(sums);
  }

  CK_TILE_DEVICE float factor_of(int i) const {
    return factors_[Fragment::slot(i)][i * kLaneScales / kScores];
  }

  CK_TILE_DEVICE void weigh(const QueryTileTask& tile, int step, bool is_unmasked) {
    const bool is_plain = is_unmasked && has_usual_factors_;
    if constexpr (!kInIntegers) {
      if (!is_plain) scale_and_mask(tile, step, sums_);
      weigh_floats(sums_);
    } else if (is_plain) {
      weigh_integers();
    } else {
      Scores scores = zip([](int sum) { return static_cast<float>(sum); }, sums_);
      scale_and_mask(tile, step, scores);
      weigh_floats(scores);
    }
  }

  CK_TILE_DEVICE void weigh_floats(const Scores& scores) {
    follow_largest([&](int slot, int first) {
      return reduce_slot<kScaleKeys>(scores, slot, first,
                                     [](float a, float b) { return fmaxf(a, b); });
    });
    PerSlot<float> offsets = offsets_;
    if constexpr (!kInIntegers) {
      Turns<kGroups>::await(group());
      offsets = offsets + Array<float, 1>{shared_.zero};
    }
    exponentiate(
        [&](int i) { return arch::fma(scores[i], factor_of(i), offsets[Fragment::slot(i)]); });
    if constexpr (!kInIntegers) {
      // The next group starts when these 28 of the 64 are done.
      const Chunk& first = weights_[0];
      const Chunk& second = weights_[1];
      const uint32_t all =
          first[0] ^ first[1] ^ first[2] ^ first[3] ^ second[0] ^ second[1] ^ second[2];
      if (arch::elect_one()) shared_.unread[warp_row_ / Fragment::kSize] = all;
      Turns<kGroups>::pass(group());
    }
  }

  CK_TILE_DEVICE void weigh_integers() {
    follow_largest([&](int slot, int first) {
      // One instruction takes the largest of three.
      const auto at = [&](int n) { return sums_[Fragment::index(slot, first + n)]; };
      const auto three = [&](int n) { return __vimax3_s32(at(n), at(n + 1), at(n + 2)); };
      return static_cast<float>(max(__vimax3_s32(three(0), three(3), three(6)),
                                    __vimax3_s32(three(9), three(12), at(15))));
    });
    exponentiate([&](int i) {
      const float carried = bit_cast<float>(sums_[i] + bit_cast<int>(float{kCarrier}));
      return arch::fma(carried, factor_of(i),
                       arch::fma(-kCarrier, factor_of(i), offsets_[Fragment::slot(i)]));
    });
  }

  /// Makes the weights, given `exponent(i)` for each score.
  template <class Exponent>
  CK_TILE_DEVICE void exponentiate(Exponent exponent) {
    // A register holds four weights of a row, whose values `SageQuantize` put side by side.
    const auto weights = generate<kScores>(
        [&](int n) { return arch::exp2(exponent(Fragment::index(n / 4 % 2, n / 8 * 4 + n % 4))); });
    weights_ = bit_cast<decltype(weights_)>(pack_bounded<scalar_t<Spec.value_type>>(weights));
    arch::pin(reinterpret_cast<Bytes<sizeof(weights_)>&>(weights_));
  }

  CK_TILE_DEVICE void scale_and_mask(const QueryTileTask& tile, int step, Scores& scores) {
    const int first = step * kConfig.keys + lane_in_row() * SageOperand::kLaneTokens;
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      const int token = query_in(tile, Fragment::row(slot)).token;
      const Range seen = mask_of(tile).seen_by_any(token, token);
      const auto before = [&](int end) {
        return static_cast<uint32_t>((1ULL << clamp(end - first, 0, SageOperand::kLaneTokens)) - 1);
      };
      const uint32_t shown = before(seen.end) & ~before(seen.begin);
      CK_TILE_UNROLL
      for (int n = 0; n < SageOperand::kLaneTokens; ++n) {
        const int i = Fragment::index(slot, n);
        scores[i] = (shown >> n & 1) != 0 ? scores[i] * factor_of(i) : -kInfinity<float>;
      }
    }
    factors_ = repeat<Fragment::kSlots>(repeat<kLaneScales>(1.0F));
  }

  /// Lowers the offsets if a weight would be too large, and scales the earlier results to match.
  /// `largest_of(slot, first)` covers the scores that share a scale.
  template <class Largest>
  CK_TILE_DEVICE void follow_largest(Largest largest_of) {
    const auto smaller = [](float a, float b) { return fminf(a, b); };
    const auto wanted = generate<Fragment::kSlots>([&](int slot) {
      const auto of_scales = generate<kLaneScales>([&](int scale) {
        // Rounded up, it leaves the largest weight large at any magnitude.
        return __fmaf_ru(-largest_of(slot, scale * kScaleKeys), factors_[slot][scale], kBoost);
      });
      return smaller(of_scales[0], of_scales[1]);
    });
    if (arch::ballot(fmaxf(offsets_[0] - wanted[0], offsets_[1] - wanted[1]) > kSlack) == 0) return;
    const auto corrections = generate<Fragment::kSlots>([&](int slot) {
      const float earlier = offsets_[slot];
      offsets_[slot] = smaller(earlier, Fragment::across_row(wanted[slot], smaller));
      return arch::exp2(offsets_[slot] - earlier);
    });
    scale_rows(results_, corrections);
  }

  CK_TILE_DEVICE Array<float, 4>& aside(int four) const {
    return shared_.aside[four][arch::thread_id() - arch::kWarpgroupThreads];
  }

  CK_TILE_DEVICE void set_aside() {
    const Array<float, 4> totals = aside(kTotals);
    const auto corrections = generate<Fragment::kSlots>(
        [&](int slot) { return arch::exp2(offsets_[slot] - totals[2 * slot + 1]); });
    const auto added = [&](int four, Array<float, 4> earlier) {
      return generate<4>([&](int i) {
        return arch::fma(earlier[i], corrections[Fragment::slot(i)], results_[4 * four + i]);
      });
    };
    const Array<float, 4> sums = added(kTotals, totals);
    aside(kTotals) = {sums[0], offsets_[0], sums[2], offsets_[1]};
    CK_TILE_UNROLL
    for (int four = 0; four < kTotals; ++four) {
      // Otherwise the assembler starts more loads than it has registers for.
      if (kGroups == 3 && kConfig.value > 64 && four % 2 == 0) arch::wave_barrier();
      aside(four) = added(four, aside(four));
    }
  }

  CK_TILE_DEVICE void store(const QueryTileTask& tile) const {
    constexpr float kUnit = ScoreStep<Spec>::Softmax::kUnit / Loads::kConstant;
    const TileWork work = tile.work;
    const auto results = generate<Results::kSize / 4>([&](int four) { return aside(four); });
    const auto result = [&](int i) { return results[i / 4][i % 4]; };
    CK_TILE_UNROLL
    for (int slot = 0; slot < Fragment::kSlots; ++slot) {
      const float sum = results[kTotals][2 * slot] * kUnit;
      const FinishedRow<Spec> row(args_, work, work.first_row + warp_row_, slot,
                                  {.sum = tile.keys.is_broken ? kNan<float> : sum});
      store_row<kConfig.value>(args_, work, row, slot, 0, result);
    }
  }

  const AttentionArgs& args_;
  Shared& shared_;
  const int warp_row_;
  int stage_ = 0;
  int parity_ = 0;
  Array<scalar_t<accumulator_of(Spec.type)>, kScores> sums_;
  Array<Chunk, kConfig.keys / kDepth> weights_;
  Results results_;
  PerSlot<float> query_factors_;
  Factors factors_;
  bool has_usual_factors_;
  /// A weight is 2^(sum * factor + offset).
  PerSlot<float> offsets_;
};

}  // namespace ck_tile
