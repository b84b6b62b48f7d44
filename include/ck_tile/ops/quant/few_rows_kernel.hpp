// Narrow weights times a few rows, which is bound by reading the weights. They go straight from
// memory to the registers of a matrix instruction. A block's waves deal out K among themselves.
// K and the groups are multiples of the tile's K, so scales weigh sums, and no weight is rounded.
#pragma once

#include "ck_tile/ops/attention/fragment.hpp"
#include "ck_tile/ops/quant/mixed_kernel.hpp"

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
  using Weights = NarrowWeights<Spec>;
  using Load = Array<typename Weights::Eight, kSlices>;
  static constexpr int kStepBytes = kDepth / values_in(Spec.gemm.types.b);
  static_assert(kConfig.tile.m == kSize && sizeof(Load) <= kChunkBytes);

  struct Fetched {
    Array<Array<Load, Warp::kAChunks>, kSquares> weights;
    Array<Array<int, Warp::kAChunks>, kSquares> zeros;
    Array<PerSlot<float>, kSquares> scales;
  };
  using Totals = Array<typename Warp::Sums, kSquares>;

 public:
  using Args = Fused<MixedGemmArgs, CommonEpilogue>;
  static constexpr int kThreads = kConfig.threads;
  static constexpr int kMinBlocks = (kSquares <= 2 ? 512 : 256) / kThreads;
  using Shared = Array<Array<Array<float, kConfig.tile.n + 4>, kSize>, kWaves>;

  CK_TILE_DEVICE static void run(const Args& given, Shared& shared) {
    const MixedGemmArgs& args = given.gemm;
    const Coord corner = args.partition.corner(arch::block_id(), kConfig.tile);
    const FewRowsGemm wave(args, corner);
    // This keeps memory busy while the kernel before it ends.
    CK_TILE_ROLLED
    for (int i = 0; i < kConfig.prefetch; ++i) wave.prefetch(arch::wave_id() + i * kWaves);
    arch::await_earlier_kernels();
    const Totals totals = wave.multiply(arch::wave_id());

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
      finish_mixed(given, {corner.row + at.row, corner.col + at.col}, total);
    }
  }

 private:
  /// Rows beyond either operand repeat its last one, and reach only sums that are never stored.
  CK_TILE_DEVICE FewRowsGemm(const MixedGemmArgs& args, Coord corner)
      : args_(args), steps_(static_cast<int>(args.a.depth) / kDepth) {
    const int lane = arch::lane_id();
    const auto col = [&](int i) { return min(corner.col + i, static_cast<int>(args.c.cols) - 1); };
    activations_ = generate<Warp::kBChunks>([&](int i) {
      const Coord at = Warp::b_chunk(lane, i);
      const int row = min(corner.row + at.row, static_cast<int>(args.c.rows) - 1);
      return static_cast<const Chunk*>(args.a.from<T>(0, row, at.col * kSlices * 8, 0).data);
    });
    CK_TILE_UNROLL
    for (int square = 0; square < kSquares; ++square) {
      weights_[square] = generate<Warp::kAChunks>([&](int i) {
        const Coord at = Warp::a_chunk(lane, i);
        return static_cast<const char*>(
            args.b.from<char>(0, col(square * kSize + at.row), at.col * sizeof(Load), 0).data);
      });
      zeros_[square] = generate<Warp::kAChunks>([&](int i) {
        return args.b.row_of(args.b.zeros, 0, col(square * kSize + Warp::a_chunk(lane, i).row));
      });
      scales_[square] = generate<Fragment::kSlots>([&](int slot) {
        return args.b.row_of(args.b.scales, 0, col(square * kSize + Fragment::row(slot)));
      });
    }
  }

  CK_TILE_DEVICE uint32_t offset_of(int step) const {
    const int byte = step * kStepBytes;
    return args_.b.preshuffled ? byte + (byte & -kChunkBytes) * (kPreshuffledRows - 1) : byte;
  }

  CK_TILE_DEVICE void prefetch(int step) const {
    if (step >= steps_) return;
    CK_TILE_UNROLL
    for (int i = 0; i < kSquares * Warp::kAChunks; ++i)
      arch::prefetch_line(weights_[i / Warp::kAChunks][i % Warp::kAChunks] + offset_of(step));
  }

  CK_TILE_DEVICE Totals multiply(int first) const {
    Totals totals{};
    if (first >= steps_) return totals;
    Fetched fetched = fetch(first);
    auto rows = generate<kSlices>([&](int slice) { return rows_of(first, slice); });
    CK_TILE_ROLLED
    for (int step = first; step < steps_; step += kWaves) {
      const int next = step + kWaves < steps_ ? step + kWaves : step;
      add_product(totals, fetched, rows, next);
      if (next != step) fetched = fetch(next);
    }
    return totals;
  }

  CK_TILE_DEVICE Fetched fetch(int step) const {
    const QuantizedView& view = args_.b;
    const int64_t group = view.group.divide(step * kDepth);
    const auto of_each = [](const auto& squares, auto load) {
      return zip([&](const auto& rows) { return zip(load, rows); }, squares);
    };
    Fetched fetched{};
    fetched.weights = of_each(weights_, [&](const char* row) {
      return bit_cast<Load>(arch::load_once<sizeof(Load)>(row + offset_of(step)));
    });
    if (view.zeros.data != nullptr) {
      fetched.zeros = of_each(zeros_, [&](const char* row) {
        return int{*reinterpret_cast<const int8_t*>(row + group * view.zeros.group_stride)};
      });
    }
    fetched.scales = with_scales(view.scales, [&](auto read) {
      return of_each(scales_,
                     [&](const char* row) { return read(row + group * view.scales.group_stride); });
    });
    return fetched;
  }

  CK_TILE_DEVICE typename Warp::BFragment rows_of(int step, int slice) const {
    return zip([&](const Chunk* row) { return row[step * (kDepth / 8) + slice]; }, activations_);
  }

  /// Each slice of `rows` is replaced by that of the next step as soon as it has been used.
  CK_TILE_DEVICE void add_product(Totals& totals, const Fetched& fetched,
                                  Array<typename Warp::BFragment, kSlices>& rows, int next) const {
    Totals sums{};
    CK_TILE_UNROLL
    for (int slice = 0; slice < kSlices; ++slice) {
      const auto widen = [&](const Load& load, int zero) {
        const uint32_t offsets = Weights::offsets({zero, zero});
        return generate<4>([&](int i) { return Weights::pair(load[slice], i, offsets); });
      };
      CK_TILE_UNROLL
      for (int square = 0; square < kSquares; ++square)
        Warp::multiply(sums[square], zip(widen, fetched.weights[square], fetched.zeros[square]),
                       rows[slice]);
      rows[slice] = rows_of(next, slice);
    }
    CK_TILE_UNROLL
    for (int square = 0; square < kSquares; ++square) {
      scale_rows(sums[square], fetched.scales[square]);
      totals[square] = totals[square] + sums[square];
    }
  }

  const MixedGemmArgs& args_;
  const int steps_;
  /// The lane's places in the first step.
  Array<const Chunk*, Warp::kBChunks> activations_;
  Array<Array<const char*, Warp::kAChunks>, kSquares> weights_;
  Array<Array<const char*, Warp::kAChunks>, kSquares> zeros_;
  Array<PerSlot<const char*>, kSquares> scales_;
};

}  // namespace ck_tile
