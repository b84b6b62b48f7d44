// Narrow weights times a few rows, which is bound by reading the weights. They go straight from
// memory to the registers of a matrix instruction. A block's waves deal out K among themselves.
#pragma once

#include "ck_tile/ops/attention/fragment.hpp"
#include "ck_tile/ops/quant/output.hpp"
#include "ck_tile/ops/quant/weights.hpp"

namespace ck_tile {

template <ScaledSpec Spec>
class FewRowsGemm {
  static constexpr GemmConfig kConfig = Spec.gemm.config;
  using T = scalar_t<Spec.gemm.types.a>;
  /// The weights are its A, so that a lane's sums need few scales.
  using Warp = WarpGemm<GemmTypes{Spec.gemm.types.a}>;
  static constexpr int kSize = Warp::kSize;
  static constexpr int kSquares = kConfig.tile.n / kSize;
  static constexpr int kWaves = kConfig.threads / arch::kWaveSize;
  /// One load feeds this many instructions. The order along K is free, if both sides share it.
  static constexpr int kSlices = kConfig.tile.k / 32;
  static constexpr int kDepth = 8 * kSlices * Warp::kDepthChunks;
  using Load = Array<PackedWeights<Spec.format>, kSlices>;
  static constexpr int kStepBytes = kDepth / per_byte(Spec.format);
  static_assert(kConfig.tile.m == kSize && sizeof(Load) <= kChunkBytes);

  struct Fetched {
    Array<Array<Load, Warp::kAChunks>, kSquares> weights;
    Array<PerSlot<float>, kSquares> scales;
  };
  using Totals = Array<typename Warp::Sums, kSquares>;

 public:
  using Args = ScaledGemmArgs;
  static constexpr int kThreads = kConfig.threads;
  using Shared = Array<Array<Array<float, kConfig.tile.n + 4>, kSize>, kWaves>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    const Coord corner = args.partition.corner(arch::block_id(), kConfig.tile);
    const FewRowsGemm wave(args, corner);
    arch::await_earlier_kernels();
    const Totals totals = wave.multiply();

    auto& mine = shared[arch::wave_id()];
    CK_TILE_UNROLL
    for (int i = 0; i < kSquares * Warp::kSums; ++i) {
      const Coord at = Warp::sum_at(arch::lane_id(), i % Warp::kSums);
      mine[at.col][i / Warp::kSums * kSize + at.row] = totals[i / Warp::kSums][i % Warp::kSums];
    }
    arch::block_barrier();
    for (int i = 2 * arch::thread_id(); i < kSize * kConfig.tile.n; i += 2 * kThreads) {
      const Coord at{i / kConfig.tile.n, i % kConfig.tile.n};
      Array<float, 2> total{};
      CK_TILE_UNROLL
      for (int part = 0; part < kWaves; ++part)
        total = total + generate<2>([&](int j) { return shared[part][at.row][at.col + j]; });
      store_biased(args.c, args.c_type, args.bias, {corner.row + at.row, corner.col + at.col},
                   total);
    }
  }

 private:
  CK_TILE_DEVICE FewRowsGemm(const Args& args, Coord corner)
      : args_(args),
        activations_(args.a.from<T>(0, corner.row, 0, args.a.depth)),
        weights_(args.b.from<uint8_t>(0, corner.col, 0, args.b.depth)),
        first_col_(corner.col) {}

  CK_TILE_DEVICE Totals multiply() const {
    const int steps = ceil_div(static_cast<int>(activations_.depth), kDepth);
    const int first = arch::wave_id();
    auto ahead = generate<kConfig.prefetch>([&](int i) { return fetch(first + i * kWaves); });
    Totals totals{};
    CK_TILE_ROLLED
    for (int lap = first; lap < steps; lap += kConfig.prefetch * kWaves) {
      CK_TILE_UNROLL
      for (int i = 0; i < kConfig.prefetch; ++i) {
        const int step = lap + i * kWaves;
        if (step < steps) add_product(totals, ahead[i], step);
        ahead[i] = fetch(step + kConfig.prefetch * kWaves);
      }
    }
    return totals;
  }

  /// Rows beyond the weights repeat the last one, and steps beyond K read nothing.
  CK_TILE_DEVICE Fetched fetch(int step) const {
    const int last_row = static_cast<int>(weights_.rows) - 1;
    const bool exists = step * kDepth < static_cast<int>(activations_.depth);
    const int block = args_.block_steps.divide(step * kDepth / kConfig.tile.k);
    const arch::GlobalWindow window(weights_.data);
    Fetched fetched;
    CK_TILE_UNROLL
    for (int square = 0; square < kSquares; ++square) {
      fetched.weights[square] = generate<Warp::kAChunks>([&](int i) {
        const Coord at = Warp::a_chunk(arch::lane_id(), i);
        const int byte = step * kStepBytes + at.col * int{sizeof(Load)};
        return bit_cast<Load>(
            window.load<sizeof(Load)>(offset_of(min(square * kSize + at.row, last_row), byte),
                                      byte < static_cast<int>(weights_.depth)));
      });
      fetched.scales[square] = generate<Fragment::kSlots>([&](int slot) {
        const int col = first_col_ + min(square * kSize + Fragment::row(slot), last_row);
        return exists ? args_.b_scales(col, block) : 0;
      });
    }
    return fetched;
  }

  /// `OperandView::offset`, in 32 bits and as a sum whose first term stays the same along K.
  CK_TILE_DEVICE int offset_of(int row, int byte) const {
    const int shuffled = weights_.preshuffled ? kPreshuffledRows - 1 : 0;
    return ((row & ~shuffled) * static_cast<int>(weights_.row_stride) +
            (row & shuffled) * kChunkBytes) +
           (byte + (byte & -kChunkBytes) * shuffled);
  }

  CK_TILE_DEVICE void add_product(Totals& totals, const Fetched& fetched, int step) const {
    const arch::GlobalWindow window(activations_.data);
    const auto rows = generate<kSlices>([&](int slice) {
      return generate<Warp::kBChunks>([&](int i) {
        const Coord at = Warp::b_chunk(arch::lane_id(), i);
        const int k = step * kDepth + (at.col * kSlices + slice) * 8;
        return window.load<kChunkBytes>(
            (at.row * static_cast<int>(activations_.row_stride) + k) * int{sizeof(T)},
            at.row < static_cast<int>(activations_.rows) &&
                k < static_cast<int>(activations_.depth));
      });
    });
    CK_TILE_UNROLL
    for (int square = 0; square < kSquares; ++square) {
      typename Warp::Sums sums{};
      CK_TILE_UNROLL
      for (int slice = 0; slice < kSlices; ++slice) {
        const auto widen = [&](const Load& load) {
          return widen_weights<T, scalar_t<Spec.gemm.types.b>, Spec.format>(load[slice]);
        };
        Warp::multiply(sums, zip(widen, fetched.weights[square]), rows[slice]);
      }
      scale_rows(sums, fetched.scales[square]);
      totals[square] = totals[square] + sums;
    }
  }

  const Args& args_;
  const OperandView activations_;
  const OperandView weights_;
  const int first_col_;
};

}  // namespace ck_tile
