// The way from a warp's wgmma sums to global memory. Warps go it alone, with no barrier between.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/arch/nvidia/wgmma.hpp"
#include "ck_tile/ops/gemm/hopper_boxes.hpp"
#include "ck_tile/ops/gemm/hopper_layout.hpp"
#include "ck_tile/ops/gemm/partial_sums.hpp"

namespace ck_tile {

/// `Spec` is `as_computed`.
template <GemmSpec Spec, class Sum = scalar_t<accumulator_of(Spec.types.compute)>,
          class Boxes = MatrixBoxes>
class HopperStore {
  using Problem = typename Boxes::Problem;
  static constexpr HopperLayout kLayout{Spec};
  static constexpr int kRows = HopperLayout::kPieceRows;
  static constexpr int kCols = kLayout.piece_cols;
  static constexpr int kStagedCols = kLayout.staged_cols;
  static constexpr int kStagedAcross = ceil_div(kLayout.block.n, kStagedCols);
  using Output = scalar_t<Spec.types.c>;
  using Piece = Bytes<HopperLayout::kPieceBytes>;

 public:
  /// A lane's sums: its warp holds 16 rows of each band of 64.
  using Band = Array<Sum, kLayout.block.n / 2>;
  using Sums = Array<Band, kLayout.bands>;
  using Buffers = Array<Piece, kLayout.piece_buffers>;

  CK_TILE_DEVICE explicit HopperStore(Buffers& buffers) : buffers_(buffers) {}

  /// `at` is the place of the warp's first row in the output.
  CK_TILE_DEVICE void store(const Sums& sums, const Problem& problem, int batch, Coord at) {
    if constexpr (Spec.config.swap) {
      store_directly(sums, problem.output.template from<Output>(batch, at.row, at.col));
    } else if (problem.store_with_tma) {
      store_pieces<true>(sums, problem, batch, at);
    } else {
      if constexpr (Spec.grouped) finish();
      store_pieces<false>(sums, problem, batch, at);
    }
  }

  /// `at` is the place of the warp's first row in the slot; `rows` from there lie in the output.
  CK_TILE_DEVICE static void store_partial(const Sums& sums, const Problem& problem, int slot,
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

  /// Stores what a `CShuffle` makes of the sums. They go through a buffer unconverted, and the loop
  /// is rolled: the steps are compiled once. Their results take the sums' place in the buffer, from
  /// where TMA stores them.
  template <class Epilogue>
  CK_TILE_DEVICE void store_through(const Epilogue& epilogue, const Sums& sums,
                                    const Problem& problem, const OutputTile& tile) {
    using Half = Array<Sum, kChunkBytes / sizeof(Sum)>;
    using Run = Array<Sum, 2 * Half::kSize>;
    using Results = Array<Output, Run::kSize>;
    static_assert(sizeof(Results) <= sizeof(Run));
    // A lane takes a run from each half of a piece.
    constexpr int kHalfRows = kRows / 2;
    // Otherwise the addresses would keep their registers throughout.
    const auto fresh_lane = [] { return arch::opaque(arch::thread_id()) & (arch::kWaveSize - 1); };
    const auto in_piece = [](int lane, int half) {
      return Coord{half * kHalfRows + lane / 4, lane % 4 * Run::kSize};
    };
    const Coord end{static_cast<int>(tile.view.rows),
                    min(kLayout.block.n, static_cast<int>(tile.view.cols))};
    const auto is_inside = [&](Coord at) { return at.row < end.row && at.col < end.col; };
    const auto corner_of = [](uint32_t piece) {
      return Coord{static_cast<int>(piece / kStagedAcross) * arch::kWgmmaRows,
                   static_cast<int>(piece % kStagedAcross) * kStagedCols};
    };
    const auto in_tile = [&](int lane, int run) {
      const Coord corner = corner_of(run >> 1);
      const Coord at = in_piece(lane, run & 1);
      return Coord{corner.row + at.row, corner.col + at.col};
    };

    // One warp on each scheduler hides no latency, so a few Ds are fetched a run ahead.
    using Fetched = decltype(epilogue.template fetch<Run::kSize>(tile, {}));
    constexpr int kAhead = sizeof(Fetched) <= 2 * kChunkBytes ? 1 : 0;
    constexpr int kPieces = Sums::kSize * kStagedAcross;
    Fetched fetched{};
    const auto fetch = [&](int lane, int run) {
      if (run < 2 * kPieces && is_inside(in_tile(lane, run)))
        fetched = epilogue.template fetch<Run::kSize>(tile, in_tile(lane, run));
    };
    if constexpr (kAhead > 0) fetch(fresh_lane(), 0);

    CK_TILE_ROLLED
    for (int piece = 0; piece < kPieces; ++piece) {
      const Coord corner = corner_of(piece);
      const bool with_tma = problem.store_with_tma && is_inside(corner) &&
                            corner.col + kStagedCols <= kLayout.block.n;
      Piece& buffer = next_buffer<true>();
      stage<0, kPieces>(sums, piece, fresh_lane(), buffer);
      CK_TILE_ROLLED
      for (int half = 0; half < 2; ++half) {
        const int lane = fresh_lane();
        const Coord from = in_piece(lane, half);
        const auto run = bit_cast<Run>(Array<Half, 2>{
            staged<Half>(buffer, from), staged<Half>(buffer, {from.row, from.col + Half::kSize})});
        const Fetched earlier = fetched;
        fetch(lane, 2 * piece + half + kAhead);
        arch::wave_barrier();
        const Coord at = in_tile(lane, 2 * piece + half);
        if (!is_inside(at)) continue;
        const Results results =
            epilogue.template compute<Output>(tile, at, run, kAhead > 0 ? earlier : fetched);
        if (with_tma) {
          reinterpret_cast<Results*>(&buffer)[half * arch::kWaveSize + lane] = results;
        } else {
          store_values(tile.view, at, results);
        }
      }
      arch::order_before_copy_engine();
      arch::wave_barrier();
      if (!arch::elect_one()) continue;
      if (with_tma) {
        Boxes::store(problem, problem.c,
                     {static_cast<int>(tile.col) + corner.col,
                      static_cast<int>(tile.row) + corner.row, static_cast<int>(tile.batch)},
                     &buffer);
      } else {
        arch::skip_box_store();
      }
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
  template <bool WithTma>
  CK_TILE_DEVICE Piece& next_buffer() {
    Piece& piece = buffers_[next_];
    next_ = next_ + 1 == Buffers::kSize ? 0 : next_ + 1;
    if constexpr (WithTma) arch::await_box_stores<Buffers::kSize - 1>();
    arch::wave_barrier();
    return piece;
  }

  template <class Run>
  CK_TILE_DEVICE static Run& staged(Piece& buffer, Coord at) {
    const int byte = at.col * int{sizeof(Sum)} ^ at.row % 8 * kChunkBytes;
    return *reinterpret_cast<Run*>(reinterpret_cast<char*>(&buffer) +
                                   at.row * HopperLayout::kPieceRowBytes + byte);
  }

  /// Searches for the piece's own code, since registers can be indexed only by constants.
  template <int Begin, int End>
  CK_TILE_DEVICE static void stage(const Sums& sums, int piece, int lane, Piece& buffer) {
    if constexpr (End - Begin > 1) {
      constexpr int kMiddle = (Begin + End) / 2;
      if (piece < kMiddle) {
        stage<Begin, kMiddle>(sums, piece, lane, buffer);
      } else {
        stage<kMiddle, End>(sums, piece, lane, buffer);
      }
    } else {
      const Band& band = sums[Begin / kStagedAcross];
      const int first = Begin % kStagedAcross * kStagedCols / 2;
      CK_TILE_UNROLL
      for (int i = 0; i < kStagedCols / 2; i += 2) {
        if (first + i >= Band::kSize) break;
        staged<Array<Sum, 2>>(buffer, arch::wgmma_sum_at(lane, i)) = {band[first + i],
                                                                      band[first + i + 1]};
      }
      arch::wave_barrier();
    }
  }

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
  CK_TILE_DEVICE void store_pieces(const Sums& sums, const Problem& problem, int batch, Coord at) {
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
  CK_TILE_DEVICE void store_piece(const Sum* sums, const Problem& problem, arch::BoxOrigin at) {
    if (at.outer >= static_cast<int>(problem.output.rows) ||
        at.inner >= static_cast<int>(problem.output.cols))
      return;
    Piece& piece = next_buffer<WithTma>();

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
      copy_out<Cols>(piece, problem.output.template from<Output>(at.batch, at.outer, at.inner));
    } else if (arch::elect_one()) {
      Boxes::store(problem, Cols == kCols ? problem.c : problem.c_remainder, at, &piece);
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
