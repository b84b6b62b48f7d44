// The main loops of the Hopper GEMM. Each multiplies the next stages of the ring, from row
// `first_row` of A's tile on, and calls `issued()` once its last instruction is under way.
#pragma once

#include "ck_tile/arch/nvidia/mma.hpp"
#include "ck_tile/ops/gemm/hopper/fragment.hpp"
#include "ck_tile/ops/gemm/hopper/stages.hpp"

namespace ck_tile {

/// What a main loop is to do. Only those that read other tensors need the tile.
struct LoopRange {
  int first_row;
  int steps;
  WarpTile tile = {};
};

namespace detail {

/// Starts one band's product with a stage. Unless `keep`, it overwrites the accumulators.
template <GemmSpec Spec, class Band>
CK_TILE_DEVICE void multiply_slice(Band& band, const typename StageRing<Spec>::Stage& stage,
                                   int row, int slice, int keep) {
  using Ring = StageRing<Spec>;
  constexpr HopperLayout kLayout{Spec};
  arch::wgmma<Spec.types.compute, kLayout.a.mn_major, kLayout.b.mn_major>(
      band, stage.a.descriptor(row) + slice * Ring::ATile::kSliceAdvance,
      stage.b[0].descriptor(0) + slice * Ring::BTile::kSliceAdvance, slice > 0 ? 1 : keep);
}

template <GemmSpec Spec>
inline constexpr int kSlices = HopperLayout(Spec).b.depth_bytes / arch::kWgmmaDepthBytes;

}  // namespace detail

/// Keeps one stage's instructions in flight while it issues the next one's.
template <GemmSpec Spec>
struct WgmmaLoop {
  using Accumulators = HopperAccumulators<Spec>;

  template <class Problem, class Issued>
  CK_TILE_DEVICE static void run(Accumulators& acc, StageRing<Spec>& ring,
                                 const Problem& /*problem*/, const LoopRange& range,
                                 Issued issued) {
    constexpr int kBands = Accumulators::kSize;
    int previous = 0;
    ring.consume(range.steps, [&](const auto& stage, int index, int step) {
      arch::wgmma_begin();
      CK_TILE_UNROLL
      for (int i = 0; i < detail::kSlices<Spec> * kBands; ++i) {
        detail::multiply_slice<Spec>(acc[i % kBands], stage,
                                     range.first_row + i % kBands * arch::kWgmmaRows, i / kBands,
                                     step);
      }
      arch::wgmma_commit();
      arch::wgmma_wait<1>();
      if (step > 0) ring.release(previous);
      previous = index;
    });
    issued();
    arch::wgmma_wait<0>();
    pin_all(acc);
    ring.release(previous);
  }
};

/// For an A that passes through registers. Another warpgroup multiplies while one loads.
template <GemmSpec Spec>
struct HeldALoop {
  using Accumulators = HopperAccumulators<Spec>;
  static_assert(Accumulators::kSize == 1);

  template <class Problem, class Issued>
  CK_TILE_DEVICE static void run(Accumulators& acc, StageRing<Spec>& ring,
                                 const Problem& /*problem*/, const LoopRange& range,
                                 Issued issued) {
    const int warp_row = range.first_row + arch::wave_id() % 4 * 16;
    ring.consume(range.steps, [&](const auto& stage, int index, int step) {
      auto a = generate<detail::kSlices<Spec>>(
          [&](int slice) { return stage.a.read_across(warp_row, slice); });
      arch::pin(reinterpret_cast<Bytes<sizeof(a)>&>(a));
      arch::wgmma_begin();
      CK_TILE_UNROLL
      for (int slice = 0; slice < a.kSize; ++slice) {
        arch::wgmma<Spec.types.compute>(
            acc[0], a[slice],
            stage.b[0].descriptor(0) + slice * StageRing<Spec>::BTile::kSliceAdvance,
            slice > 0 ? 1 : step);
      }
      arch::wgmma_commit();
      arch::wgmma_wait<0>();
      pin_all(acc);
      ring.release(index);
    });
    issued();
  }
};

struct NoBlockScales {
  template <class Problem>
  CK_TILE_DEVICE NoBlockScales(const Problem& /*problem*/, const LoopRange& /*range*/) {}
  template <class Stage>
  CK_TILE_DEVICE static Array<float, 2> of_rows(const Stage& /*stage*/, int /*step*/,
                                                int /*band*/) {
    return {1, 1};
  }
};

/// The instruction keeps only about 14 bits of a sum of 8-bit floats, so each stage's product is
/// made apart, scaled and added in f32. Another warpgroup multiplies meanwhile.
template <GemmSpec Spec, class Scales = NoBlockScales>
struct PromotingLoop {
  using Accumulators = HopperAccumulators<Spec, float>;

  template <class Problem, class Issued>
  CK_TILE_DEVICE static void run(Accumulators& acc, StageRing<Spec>& ring, const Problem& problem,
                                 const LoopRange& range, Issued issued) {
    constexpr int kBands = Accumulators::kSize;
    Scales scales(problem, range);
    Array<scalar_t<accumulator_of(Spec.types.compute)>, HopperLayout(Spec).width() / 2> product;
    acc = {};
    ring.consume(range.steps, [&](const auto& stage, int index, int step) {
      CK_TILE_UNROLL
      for (int band = 0; band < kBands; ++band) {
        arch::pin(product);
        arch::wgmma_begin();
        CK_TILE_UNROLL
        for (int slice = 0; slice < detail::kSlices<Spec>; ++slice) {
          detail::multiply_slice<Spec>(product, stage, range.first_row + band * arch::kWgmmaRows,
                                       slice, 0);
        }
        arch::wgmma_commit();
        const Array<float, 2> factors = scales.of_rows(stage, step, band);
        arch::wgmma_wait<0>();
        arch::pin(product);
        if (band + 1 == kBands) ring.release(index);
        CK_TILE_UNROLL
        for (int i = 0; i < product.kSize; ++i)
          acc[band][i] += static_cast<float>(product[i]) * factors[i / 2 % 2];
      }
    });
    issued();
  }
};

/// `mma.sync` leaves a warp's accumulators where wgmma would. f32 goes this way too: the f64 tensor
/// cores match the f32 units in speed, need far fewer instructions, and round less.
template <GemmSpec Spec>
struct F64Loop {
  using Accumulators = HopperAccumulators<Spec>;

  template <class Problem, class Issued>
  CK_TILE_DEVICE static void run(Accumulators& acc, StageRing<Spec>& ring,
                                 const Problem& /*problem*/, const LoopRange& range,
                                 Issued issued) {
    constexpr int kBands = Accumulators::kSize;
    const int warp_row = range.first_row + arch::wave_id() % 4 * 16;
    HopperAccumulators<Spec, double> wide{};
    ring.consume(range.steps, [&](const auto& stage, int index, int /*step*/) {
      CK_TILE_UNROLL
      for (int slice = 0; slice < 4 / kPartsPerSlice; ++slice) {
        const auto a = generate<kBands>([&](int band) {
          const auto upper = pair(stage.a, warp_row + band * arch::kWgmmaRows, slice);
          const auto lower = pair(stage.a, warp_row + band * arch::kWgmmaRows + 8, slice);
          return Array<double, 4>{upper[0], lower[0], upper[1], lower[1]};
        });
        CK_TILE_UNROLL
        for (int col = 0; col < HopperLayout(Spec).width(); col += 8) {
          const auto b = pair(stage.b[0], col, slice);
          CK_TILE_UNROLL
          for (int band = 0; band < kBands; ++band)
            arch::Mma<DataType::f64, 16>::m16n8(&wide[band][col / 2], a[band], b);
        }
      }
      // An arrival at the barrier can overtake these reads, and TMA then overwrite what they want.
      arch::order_before_copy_engine();
      arch::wave_barrier();
      ring.release(index);
    });
    CK_TILE_UNROLL
    for (int band = 0; band < kBands; ++band) acc[band] = convert<Element>(wide[band]);
    issued();
  }

 private:
  using Element = scalar_t<Spec.types.a>;
  static constexpr int kPartsPerSlice = sizeof(Element) / 4;

  template <class Tile>
  CK_TILE_DEVICE static Array<double, 2> pair(const Tile& tile, int row, int slice) {
    const auto elements = bit_cast<Array<Element, 2>>(generate<kPartsPerSlice>(
        [&](int i) { return tile.read(row, slice * kPartsPerSlice + i); }));
    return {elements[0], elements[1]};
  }
};

/// The one for plain operands of `Spec`'s types.
template <GemmSpec Spec>
using DenseLoop = conditional_t<
    is_float8(Spec.types.compute), PromotingLoop<Spec>,
    conditional_t<HopperLayout(Spec).in_f64, F64Loop<Spec>,
                  conditional_t<HopperLayout(Spec).holds_a, HeldALoop<Spec>, WgmmaLoop<Spec>>>>;

}  // namespace ck_tile
