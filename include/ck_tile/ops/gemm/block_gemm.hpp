// The product of two tiles, shared out among the waves of a block.
#pragma once

#include "ck_tile/ops/gemm/tiles.hpp"
#include "ck_tile/ops/gemm/warp_gemm.hpp"

namespace ck_tile {
namespace detail {

/// Halves the longer side until there is a part for each wave: square parts read the least.
CK_TILE_HOST_DEVICE constexpr Grid squarest_grid(int m, int n, int waves) {
  Grid grid;
  while (grid.size() < waves) (m / grid.m > n / grid.n ? grid.m : grid.n) *= 2;
  return grid;
}

}  // namespace detail

/// Each operand is a tile of tiles.hpp, or the registers that `load_a` or `load_b` read from one.
/// The first `Threads` threads of the block take part. `BothShared` promises that A and B are each
/// in shared memory, which NVIDIA reads faster.
template <class WarpGemmType, TileShape Tile, int Threads, bool BothShared = false>
class BlockGemm {
 public:
  using Warp = WarpGemmType;
  static constexpr int kWaves = Threads / arch::kWaveSize;
  static constexpr int kWavesN = detail::squarest_grid(Tile.m, Tile.n, kWaves).n;
  /// The squares of one wave, down and across.
  static constexpr int kRepeatM = Tile.m / (kWaves / kWavesN) / Warp::kSize;
  static constexpr int kRepeatN = Tile.n / kWavesN / Warp::kSize;
  /// K is consumed in slices, each as deep as one warp GEMM.
  static constexpr int kSlices =
      Tile.k * sizeof(typename Warp::Operand) / kChunkBytes / Warp::kDepthChunks;
  static_assert(kRepeatM * kRepeatN * kWaves * Warp::kSize * Warp::kSize == Tile.m * Tile.n &&
                    kSlices > 0,
                "the tile must hold a whole number of warp GEMMs for each wave");

  using Sums = Array<Array<typename Warp::Sums, kRepeatN>, kRepeatM>;
  using ASlice = Array<typename Warp::AFragment, kRepeatM>;
  using BSlice = Array<typename Warp::BFragment, kRepeatN>;
  using ARegisters = Array<ASlice, kSlices>;
  using BRegisters = Array<BSlice, kSlices>;

  /// Where this wave's part of the tile begins.
  CK_TILE_DEVICE Coord origin() const {
    return {wave_ / kWavesN * kRepeatM * Warp::kSize, wave_ % kWavesN * kRepeatN * Warp::kSize};
  }

  template <class A>
  CK_TILE_DEVICE ASlice a_slice(const A& a, int slice) const {
    return read<true>(a, origin().row, slice);
  }
  template <class B>
  CK_TILE_DEVICE BSlice b_slice(const B& b, int slice) const {
    return read<false>(b, origin().col, slice);
  }

  /// The `i`-th fragment of the first slice.
  template <class A>
  CK_TILE_DEVICE typename Warp::AFragment a_fragment(const A& a, int i) const {
    return fragment<true>(a, origin().row, 0, i);
  }
  template <class B>
  CK_TILE_DEVICE typename Warp::BFragment b_fragment(const B& b, int i) const {
    return fragment<false>(b, origin().col, 0, i);
  }

  template <class A>
  CK_TILE_DEVICE ARegisters load_a(const A& a) const {
    ARegisters registers;
    CK_TILE_UNROLL
    for (int slice = 0; slice < kSlices; ++slice) registers[slice] = a_slice(a, slice);
    return registers;
  }
  template <class B>
  CK_TILE_DEVICE BRegisters load_b(const B& b) const {
    BRegisters registers;
    CK_TILE_UNROLL
    for (int slice = 0; slice < kSlices; ++slice) registers[slice] = b_slice(b, slice);
    return registers;
  }

  CK_TILE_DEVICE static void multiply_slice(Sums& sums, const ASlice& a, const BSlice& b) {
    CK_TILE_UNROLL
    for (int i = 0; i < kRepeatM; ++i) {
      CK_TILE_UNROLL
      for (int j = 0; j < kRepeatN; ++j) Warp::multiply(sums[i][j], a[i], b[j]);
    }
  }

  /// sums += A B, with one fragment of A in registers at a time.
  template <class A, class B>
  CK_TILE_DEVICE void multiply(Sums& sums, const A& a, const B& b) const {
    const auto multiply_one = [&](int slice) {
      const BSlice columns = b_slice(b, slice);
      CK_TILE_UNROLL
      for (int i = 0; i < kRepeatM; ++i) {
        const auto rows = fragment<true>(a, origin().row, slice, i);
        CK_TILE_UNROLL
        for (int j = 0; j < kRepeatN; ++j) Warp::multiply(sums[i][j], rows, columns[j]);
      }
      arch::end_slice();
    };
    // A slice of FMAs is long enough alone, and unrolled, each would keep its own addresses.
    if constexpr (Warp::kInstructions == 0 && !is_same_v<A, ARegisters> &&
                  !is_same_v<B, BRegisters>) {
      CK_TILE_ROLLED
      for (int slice = 0; slice < kSlices; ++slice) multiply_one(slice);
    } else {
      CK_TILE_UNROLL
      for (int slice = 0; slice < kSlices; ++slice) multiply_one(slice);
    }
  }

  /// Calls `visit(place in the tile, value)` for each sum that this lane holds.
  template <class Visit>
  CK_TILE_DEVICE void for_each_sum(const Sums& sums, Visit visit) const {
    CK_TILE_UNROLL
    for (int square = 0; square < kRepeatM * kRepeatN; ++square) {
      const int i = square / kRepeatN;
      const int j = square % kRepeatN;
      CK_TILE_UNROLL
      for (int e = 0; e < Warp::kSums; ++e) {
        const Coord at = Warp::sum_at(lane_, e);
        visit(
            Coord{origin().row + i * Warp::kSize + at.row, origin().col + j * Warp::kSize + at.col},
            sums[i][j][e]);
      }
    }
  }

 private:
  template <bool IsA, class Source, class Slice = conditional_t<IsA, ASlice, BSlice>>
  CK_TILE_DEVICE auto fragment(const Source& source, int first_row, int slice, int i) const {
    if constexpr (is_same_v<Source, Array<Slice, kSlices>>) {
      return source[slice][i];
    } else if constexpr (kIsAcross<Source>) {
      constexpr int kChunk = Source::kChunkElements;
      return Warp::template load<IsA, true>(lane_, [&](Coord at) -> const Chunk& {
        return source.read(slice * Warp::kDepthChunks * kChunk, at.row,
                           (first_row + i * Warp::kSize) / kChunk + at.col);
      });
    } else {
      return load_fragment<Warp, IsA, BothShared>(lane_, [&](Coord at) -> decltype(auto) {
        return source.read(first_row + i * Warp::kSize, at.row,
                           slice * Warp::kDepthChunks + at.col);
      });
    }
  }

  template <bool IsA, class Source, class Slice = conditional_t<IsA, ASlice, BSlice>>
  CK_TILE_DEVICE Slice read(const Source& source, int first_row, int slice) const {
    Slice fragments;
    CK_TILE_UNROLL
    for (int i = 0; i < Slice::kSize; ++i) {
      fragments[i] = fragment<IsA>(source, first_row, slice, i);
    }
    return fragments;
  }

  int wave_ = kWaves == 1 ? 0 : arch::wave_id();
  int lane_ = arch::opaque(arch::thread_id()) & (arch::kWaveSize - 1);
};

}  // namespace ck_tile
