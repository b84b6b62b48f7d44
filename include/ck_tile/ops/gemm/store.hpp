// The way from a block's sums to global memory.
#pragma once

#include "ck_tile/arch/arch.hpp"
#include "ck_tile/ops/gemm/views.hpp"

namespace ck_tile {

/// Converts adjacent sums of one row and writes those that lie inside `view`: at once, if the
/// address allows it.
template <class T, class Sum, int N>
CK_TILE_DEVICE void store_run(const OutputView& view, Coord at, const Array<Sum, N>& sums) {
  if (at.row >= view.rows) return;
  const auto values = convert<T>(sums);
  T* first = static_cast<T*>(view.data) + at.row * view.row_stride + at.col * view.col_stride;
  if (view.col_stride == 1 && at.col + N <= view.cols && is_aligned(first, alignof(Array<T, N>))) {
    *reinterpret_cast<Bytes<sizeof(values)>*>(first) = bit_cast<Bytes<sizeof(values)>>(values);
    return;
  }
  CK_TILE_UNROLL
  for (int i = 0; i < N; ++i, first += view.col_stride) {
    if (at.col + i >= view.cols) return;
    *first = values[i];
  }
}

/// Passes a wave's sums through shared memory, a piece at a time, so that whatever the
/// instruction's layout they come out as runs of `RunLength` along a row. The loop is rolled: what
/// `sink` does is compiled once.
template <class Block, int RunLength>
class StagedSums {
  using Warp = typename Block::Warp;
  using Sum = typename Warp::Sum;
  static constexpr int kSquares =
      Warp::kSize == 16 && Block::kRepeatN % 2 == 0 && sizeof(Sum) * Block::kWaves <= 64 ? 2 : 1;
  static constexpr int kCols = kSquares * Warp::kSize;
  static constexpr int kPiecesAcross = Block::kRepeatN / kSquares;
  static constexpr int kPieces = Block::kRepeatM * kPiecesAcross;
  /// A chunk of padding moves each row to other banks.
  using Piece = Array<Array<Sum, kCols + kChunkBytes / sizeof(Sum)>, Warp::kSize>;

 public:
  using Run = Array<Sum, RunLength>;
  using Shared = Array<Piece, Block::kWaves>;

  /// Calls `sink(place in the block's tile, run)`.
  template <class Sink>
  CK_TILE_DEVICE static void drain(const typename Block::Sums& sums, Shared& shared, Sink sink) {
    Piece& staged = shared[arch::wave_id()];
    const Coord origin = Block{}.origin();
    const int lane = arch::opaque(arch::thread_id()) & (arch::kWaveSize - 1);
    CK_TILE_ROLLED
    for (int piece = 0; piece < kPieces; ++piece) {
      // Registers can be indexed only by constants.
      CK_TILE_UNROLL
      for (int i = 0; i < kPieces; ++i) {
        if (i == piece) stage(&sums[i / kPiecesAcross][i % kPiecesAcross * kSquares], lane, staged);
      }
      arch::wave_barrier();
      CK_TILE_ROLLED
      for (int i = lane * RunLength; i < Warp::kSize * kCols; i += arch::kWaveSize * RunLength) {
        sink(Coord{origin.row + piece / kPiecesAcross * Warp::kSize + i / kCols,
                   origin.col + piece % kPiecesAcross * kCols + i % kCols},
             *reinterpret_cast<const Run*>(&staged[i / kCols][i % kCols]));
      }
      arch::wave_barrier();
    }
  }

 private:
  CK_TILE_DEVICE static void stage(const typename Warp::Sums* squares, int lane, Piece& staged) {
    CK_TILE_UNROLL
    for (int i = 0; i < kSquares * Warp::kSums; ++i) {
      const Coord at = Warp::sum_at(lane, i % Warp::kSums);
      staged[at.row][i / Warp::kSums * Warp::kSize + at.col] =
          squares[i / Warp::kSums][i % Warp::kSums];
    }
    // Keeps the compiler from merging the branches above into one that indexes the registers.
    arch::wave_barrier();
  }
};

}  // namespace ck_tile
