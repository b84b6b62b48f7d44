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
  /// A lane's sums: its warp holds 16 rows of each band of 64.
  using Band = Array<Sum, kLayout.block.n / 2>;
  using Sums = Array<Band, kLayout.bands>;
  using Buffers = Array<Piece, kLayout.piece_buffers>;

  CK_TILE_DEVICE explicit HopperStore(Buffers& buffers) : buffers_(buffers) {}

  /// `at` is the place of the warp's first row in the output.
  CK_TILE_DEVICE void store(const Sums& sums, const HopperProblem& problem, int batch, Coord at) {
    if constexpr (Spec.config.swap) {
      store_directly(sums, problem.output.from<Output>(batch, at.row, at.col));
    } else if (problem.store_with_tma) {
      store_pieces<true>(sums, problem, batch, at);
    } else {
      if constexpr (Spec.grouped) finish();
      store_pieces<false>(sums, problem, batch, at);
    }
  }

  /// `at` is the place of the warp's first row in the slot; `rows` from there lie in the output.
  CK_TILE_DEVICE static void store_partial(const Sums& sums, const HopperProblem& problem, int slot,
                                           Coord at, int64_t rows) {
    const PartialSums<Sum> parts(problem.partial_sums, {Spec.config.tile.m, Spec.config.tile.n, 0});
    const Coord first = arch::wgmma_sum_at(arch::lane_id(), 0);
    auto* pairs = &parts.template run<2>(slot, {at.row + first.row, at.col + first.col});
    for_each_sum<2>([&](int band, int i, Coord from_first) {
      if (first.row + from_first.row >= rows) return;
      pairs[(from_first.row * Spec.config.tile.n + from_first.col) / 2] = {sums[band][i],
                                                                           sums[band][i + 1]};
    });
  }

  /// Calls `sink(place from the warp's first row, run along a row)`. The sums pass through a buffer
  /// unconverted, and the loop is rolled: what `sink` does is compiled once.
  template <class Sink>
  CK_TILE_DEVICE void drain(const Sums& sums, Sink sink) {
    using Half = Array<Sum, kChunkBytes / sizeof(Sum)>;
    using Run = Array<Sum, 2 * Half::kSize>;
    constexpr int kWidth = HopperLayout::kPieceRowBytes / sizeof(Sum);
    constexpr int kAcross = ceil_div(kLayout.block.n, kWidth);
    // Otherwise the addresses would keep their registers during the K loop.
    const int lane = arch::opaque(arch::lane_id());
    const auto place = [&](Coord at) {
      const int byte = at.col * int{sizeof(Sum)} ^ at.row % 8 * kChunkBytes;
      return reinterpret_cast<char*>(&buffers_[0]) + at.row * HopperLayout::kPieceRowBytes + byte;
    };
    CK_TILE_ROLLED
    for (int piece = 0; piece < Sums::kSize * kAcross; ++piece) {
      // Registers can be indexed only by constants.
      CK_TILE_UNROLL
      for (int each = 0; each < Sums::kSize * kAcross; ++each) {
        if (each != piece) continue;
        const Band& band = sums[each / kAcross];
        const int first = each % kAcross * kWidth / 2;
        CK_TILE_UNROLL
        for (int i = 0; i < kWidth / 2; i += 2) {
          if (first + i >= Band::kSize) break;
          *reinterpret_cast<Array<Sum, 2>*>(place(arch::wgmma_sum_at(lane, i))) = {
              band[first + i], band[first + i + 1]};
        }
        arch::wave_barrier();
      }
      CK_TILE_ROLLED
      for (int i = lane * Run::kSize; i < kRows * kWidth; i += arch::kWaveSize * Run::kSize) {
        const Coord at{i / kWidth, i % kWidth};
        const int col = piece % kAcross * kWidth + at.col;
        if (col >= kLayout.block.n) continue;
        sink(Coord{piece / kAcross * arch::kWgmmaRows + at.row, col},
             bit_cast<Run>(Array<Half, 2>{
                 *reinterpret_cast<const Half*>(place(at)),
                 *reinterpret_cast<const Half*>(place({at.row, at.col + Half::kSize}))}));
      }
      arch::wave_barrier();
    }
  }

  /// For an epilogue that stores straight from registers.
  struct WarpSums {
    const Sums& sums;

    template <class Sink>
    CK_TILE_DEVICE void each_in_registers(Sink sink) const {
      const Coord first = arch::wgmma_sum_at(arch::lane_id(), 0);
      for_each_sum<2>([&](int band, int i, Coord at) {
        sink(Coord{first.row + at.row, first.col + at.col},
             Array<Sum, 2>{sums[band][i], sums[band][i + 1]});
      });
    }
  };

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

  /// Calls `visit(band, i, its place from the lane's first sum)` for every `Stride`th sum.
  template <int Stride, class Visit>
  CK_TILE_DEVICE static void for_each_sum(Visit visit) {
    CK_TILE_UNROLL
    for (int band = 0; band < Sums::kSize; ++band) {
      CK_TILE_UNROLL
      for (int i = 0; i < Band::kSize; i += Stride) {
        const Coord at = arch::wgmma_sum_at(0, i);
        visit(band, i, Coord{band * arch::kWgmmaRows + at.row, at.col});
      }
    }
  }

  template <bool WithTma>
  CK_TILE_DEVICE void store_pieces(const Sums& sums, const HopperProblem& problem, int batch,
                                   Coord at) {
    constexpr int kRest = kLayout.remainder_cols();
    constexpr int kWhole = kLayout.block.n - kRest;
    CK_TILE_UNROLL
    for (int band = 0; band < Sums::kSize; ++band) {
      const int row = at.row + band * arch::kWgmmaRows;
      CK_TILE_UNROLL
      for (int col = 0; col < kWhole; col += kCols) {
        store_piece<WithTma, kCols>(&sums[band][col / 2], problem, {at.col + col, row, batch});
      }
      if constexpr (kRest > 0) {
        store_piece<WithTma, kRest>(&sums[band][kWhole / 2], problem,
                                    {at.col + kWhole, row, batch});
      }
    }
  }

  template <bool WithTma, int Cols>
  CK_TILE_DEVICE void store_piece(const Sum* sums, const HopperProblem& problem,
                                  arch::BoxOrigin at) {
    if (at.outer >= static_cast<int>(problem.output.rows) ||
        at.inner >= static_cast<int>(problem.output.cols))
      return;
    Piece& piece = buffers_[next_];
    next_ = next_ + 1 == Buffers::kSize ? 0 : next_ + 1;
    if constexpr (WithTma) arch::await_box_stores<Buffers::kSize - 1>();
    arch::wave_barrier();

    using Pair = Bytes<2 * sizeof(Output)>;
    constexpr int kInMatrices = sizeof(Output) == 2 ? Cols / 16 * 8 : 0;
    if constexpr (kInMatrices > 0) {
      CK_TILE_UNROLL
      for (int i = 0; i < kInMatrices; i += 8) {
        const Array<Sum, 8> square{sums[i],     sums[i + 1], sums[i + 2], sums[i + 3],
                                   sums[i + 4], sums[i + 5], sums[i + 6], sums[i + 7]};
        arch::store_matrices(
            element<Cols>(piece, arch::lane_id() % 16, 2 * i + arch::lane_id() / 16 * 8),
            bit_cast<Chunk>(convert<Output>(square)));
      }
    }
    CK_TILE_UNROLL
    for (int i = kInMatrices; i < Cols / 2; i += 2) {
      const Coord to = arch::wgmma_sum_at(arch::lane_id(), i);
      *reinterpret_cast<Pair*>(element<Cols>(piece, to.row, to.col)) =
          bit_cast<Pair>(convert<Output>(Array<Sum, 2>{sums[i], sums[i + 1]}));
    }
    if constexpr (WithTma) arch::order_before_copy_engine();
    arch::wave_barrier();

    if constexpr (!WithTma) {
      copy_out<Cols>(piece, problem.output.from<Output>(at.batch, at.outer, at.inner));
    } else if (arch::elect_one()) {
      arch::store_box(Cols == kCols ? problem.c : problem.c_remainder, at, &piece);
    }
  }

  /// For the few sums of a swapped tile, whose columns are contiguous in memory.
  CK_TILE_DEVICE static void store_directly(const Sums& sums, const OutputView& to) {
    const Coord first = arch::wgmma_sum_at(arch::lane_id(), 0);
    const OutputView mine = to.from<Output>(0, first.row, first.col);
    for_each_sum<1>([&](int band, int i, Coord at) {
      if (at.row >= mine.rows || at.col >= mine.cols) return;
      static_cast<Output*>(mine.data)[at.row * mine.row_stride + at.col * mine.col_stride] =
          convert<Output>(Array<Sum, 2>{sums[band][i], {}})[0];
    });
  }

  template <int Cols>
  CK_TILE_DEVICE static void copy_out(Piece& piece, const OutputView& to) {
    CK_TILE_ROLLED
    for (int i = arch::lane_id(); i < kRows * Cols; i += arch::kWaveSize) {
      const Coord at{i / Cols, i % Cols};
      if (at.row >= to.rows || at.col >= to.cols) continue;
      static_cast<Output*>(to.data)[at.row * to.row_stride + at.col * to.col_stride] =
          *element<Cols>(piece, at.row, at.col);
    }
  }

  Buffers& buffers_;
  int next_ = 0;
};

}  // namespace ck_tile
