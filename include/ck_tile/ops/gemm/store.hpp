// The way from a block's sums to global memory.
#pragma once

#include "ck_tile/arch/arch.hpp"
#include "ck_tile/ops/gemm/views.hpp"

namespace ck_tile {

/// Writes adjacent values of a row of `view`, up to its end: at once, if the address allows it.
template <class T, int N>
CK_TILE_DEVICE void store_values(const OutputView& view, Coord at, const Array<T, N>& values) {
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

/// Converts adjacent sums of one row and writes those that lie inside `view`.
template <class T, class Sum, int N>
CK_TILE_DEVICE void store_run(const OutputView& view, Coord at, const Array<Sum, N>& sums) {
  if (at.row >= view.rows) return;
  store_values(view, at, convert<T>(sums));
}

/// Stores complete sums, through the epilogue of a kernel's arguments if they have one.
template <class T, class Args, class Run>
CK_TILE_DEVICE void finish_run(const Args& args, const OutputTile& tile, Coord at,
                               const Run& sums) {
  if constexpr (requires { args.epilogue; }) {
    args.epilogue.template finish<T>(tile, at, sums);
  } else {
    store_run<T>(tile.view, at, sums);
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

/// A block's sums, for an epilogue that takes the whole tile. Places count from the tile's corner.
template <class Block, int RunLength>
struct BlockSums {
  using Staging = StagedSums<Block, RunLength>;
  const typename Block::Sums& sums;
  typename Staging::Shared& staging;
  /// One for each row of the block.
  int* scratch;
  int rows;
  Coord corner;

  /// Calls `sink(place, run)`, in a rolled loop.
  template <class Sink>
  CK_TILE_DEVICE void each_run(Sink sink) const {
    Staging::drain(sums, staging, [&](Coord at, const typename Staging::Run& run) {
      sink(Coord{corner.row + at.row, corner.col + at.col}, run);
    });
  }

  /// Calls `sink(place, run of one)`, unrolled.
  template <class Sink>
  CK_TILE_DEVICE void each_in_registers(Sink sink) const {
    using Warp = typename Block::Warp;
    const Coord origin = Block{}.origin();
    CK_TILE_UNROLL
    for (int i = 0; i < Block::kRepeatM * Block::kRepeatN * Warp::kSums; ++i) {
      const int down = i / Warp::kSums / Block::kRepeatN;
      const int across = i / Warp::kSums % Block::kRepeatN;
      const Coord at = Warp::sum_at(arch::lane_id(), i % Warp::kSums);
      sink(Coord{corner.row + origin.row + down * Warp::kSize + at.row,
                 corner.col + origin.col + across * Warp::kSize + at.col},
           Array<typename Warp::Sum, 1>{sums[down][across][i % Warp::kSums]});
    }
  }

  /// Zeros in shared memory, one for each row. The whole block must call it.
  CK_TILE_DEVICE int* row_scratch() const {
    for (int i = arch::thread_id(); i < rows; i += Block::kWaves * arch::kWaveSize) scratch[i] = 0;
    arch::block_barrier();
    return scratch - corner.row;
  }
};

}  // namespace ck_tile
