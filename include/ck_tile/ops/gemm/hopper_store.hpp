// The way from a warp's wgmma sums to global memory. Warps go it alone, with no barrier between.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/arch/nvidia/wgmma.hpp"
#include "ck_tile/ops/gemm/hopper_layout.hpp"
#include "ck_tile/ops/gemm/partial_sums.hpp"

namespace ck_tile {

/// `Spec` is `as_computed`.
template <GemmSpec Spec>
class HopperStore {
  static constexpr HopperLayout kLayout{Spec};
  static constexpr int kRows = HopperLayout::kPieceRows;
  static constexpr int kCols = kLayout.piece_cols;
  using Output = scalar_t<Spec.types.c>;
  using Sum = scalar_t<accumulator_of(Spec.types.compute)>;
  using Piece = Bytes<HopperLayout::kPieceBytes>;

 public:
  /// A lane's sums in 16 rows of the block's tile.
  using Sums = Array<Sum, kLayout.block.n / 2>;
  using Buffers = Array<Piece, kLayout.piece_buffers>;

  CK_TILE_DEVICE explicit HopperStore(Buffers& buffers) : buffers_(buffers) {}

  /// `at` is the place of the warp's rows in the output.
  CK_TILE_DEVICE void store(const Sums& sums, const HopperProblem& problem, int batch, Coord at) {
    constexpr int kWholePieces = kLayout.block.n / kCols;
    CK_TILE_UNROLL
    for (int piece = 0; piece < kWholePieces; ++piece) {
      store_piece<kCols>(&sums[piece * kCols / 2], problem, {at.col + piece * kCols, at.row, batch});
    }
    if constexpr (constexpr int kRest = kLayout.block.n % kCols; kRest > 0) {
      store_piece<kRest>(&sums[kWholePieces * kCols / 2], problem,
                         {at.col + kWholePieces * kCols, at.row, batch});
    }
  }

  /// `at` is the place of the warp's rows in the slot, of which `rows` lie inside the output.
  CK_TILE_DEVICE static void store_partial(const Sums& sums, const HopperProblem& problem, int slot,
                                           Coord at, int64_t rows) {
    const PartialSums<Sum> parts(problem.partial_sums, {Spec.config.tile.m, Spec.config.tile.n, 0});
    CK_TILE_UNROLL
    for (int i = 0; i < Sums::kSize; i += 2) {
      const Coord in_warp = arch::wgmma_sum_at(arch::lane_id(), i);
      if (in_warp.row >= rows) continue;
      parts.template run<2>(slot, {at.row + in_warp.row, at.col + in_warp.col}) = {sums[i], sums[i + 1]};
    }
  }

  /// The buffers must outlive the copies that read them.
  CK_TILE_DEVICE static void finish() { arch::await_box_stores<0>(); }

 private:
  /// A whole piece is swizzled; a narrower one is packed.
  template <int Cols>
  CK_TILE_DEVICE static Output* element(Piece& piece, int row, int col) {
    const int byte = col * int{sizeof(Output)};
    const int swizzle = Cols == kCols ? row % 8 * kChunkBytes : 0;
    return reinterpret_cast<Output*>(reinterpret_cast<char*>(&piece) +
                                     row * Cols * int{sizeof(Output)} + (byte ^ swizzle));
  }

  template <int Cols>
  CK_TILE_DEVICE void store_piece(const Sum* sums, const HopperProblem& problem,
                                  arch::BoxOrigin at) {
    Piece& piece = buffers_[next_];
    next_ = next_ + 1 == Buffers::kSize ? 0 : next_ + 1;
    const bool with_tma = !Spec.config.swap && problem.store_with_tma;
    if (with_tma) {
      arch::await_box_stores<Buffers::kSize - 1>();
    } else if constexpr (Spec.grouped) {
      finish();
    }
    arch::wave_barrier();

    using Pair = Bytes<2 * sizeof(Output)>;
    CK_TILE_UNROLL
    for (int i = 0; i < Cols / 2; i += 2) {
      const Coord to = arch::wgmma_sum_at(arch::lane_id(), i);
      *reinterpret_cast<Pair*>(element<Cols>(piece, to.row, to.col)) =
          bit_cast<Pair>(convert<Output>(Array<Sum, 2>{sums[i], sums[i + 1]}));
    }
    if (with_tma) arch::publish_to_copy_engine();
    arch::wave_barrier();

    if (!with_tma) {
      copy_out<Cols>(piece, problem.output.from<Output>(at.batch, at.outer, at.inner));
    } else if (arch::lane_id() == 0) {
      arch::store_box(Cols == kCols ? problem.c : problem.c_remainder, at, &piece);
    }
  }

  /// Neighbouring lanes write neighbours in memory, which with `swap` lie down a column.
  template <int Cols>
  CK_TILE_DEVICE static void copy_out(Piece& piece, const OutputView& to) {
    _Pragma("unroll 2") for (int i = arch::lane_id(); i < kRows * Cols; i += arch::kWaveSize) {
      const Coord at = Spec.config.swap ? Coord{i % kRows, i / kRows} : Coord{i / Cols, i % Cols};
      if (at.row >= to.rows || at.col >= to.cols) continue;
      static_cast<Output*>(to.data)[at.row * to.row_stride + at.col * to.col_stride] =
          *element<Cols>(piece, at.row, at.col);
    }
  }

  Buffers& buffers_;
  int next_ = 0;
};

}  // namespace ck_tile
