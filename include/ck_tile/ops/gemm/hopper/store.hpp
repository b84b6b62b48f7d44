// The way from a warp's accumulators to global memory. Warps go it alone, with no barrier between.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/ops/gemm/hopper/fragment.hpp"
#include "ck_tile/ops/gemm/partial_sums.hpp"

namespace ck_tile {

/// `Spec` is `as_computed`.
template <GemmSpec Spec, class Boxes>
class HopperStore {
  static constexpr HopperLayout kLayout{Spec};
  static constexpr int kRows = HopperLayout::kPieceRows;
  static constexpr int kCols = kLayout.piece_cols;
  static constexpr int kCount = kLayout.block.n / 2;
  using Output = scalar_t<Spec.types.c>;
  struct Unchanged {
    CK_TILE_DEVICE void operator()(int /*band*/, int /*i*/) const {}
  };
  struct Place {
    int band;
    int col;
  };

 public:
  using Piece = Bytes<HopperLayout::kPieceBytes>;
  using Buffers = Array<Piece, kLayout.piece_buffers>;

  CK_TILE_DEVICE explicit HopperStore(Buffers& buffers) : buffers_(buffers) {}

  /// Converts and stores them; of a gated kernel's, only the first half. `prepare(band, i)` may
  /// change each pair, shortly before it is stored.
  template <class Accumulators, class Problem, class Prepare = Unchanged>
  CK_TILE_DEVICE void store(const Accumulators& acc, const Problem& problem, const WarpTile& tile,
                            Prepare prepare = {}) {
    if constexpr (Spec.config.swap) {
      for_each_accumulator<kLayout.bands, kCount, 2>(prepare);
      if constexpr (kLayout.stores_transposed()) {
        store_transposed(acc, problem, tile);
      } else {
        store_directly(acc,
                       problem.output.template from<Output>(tile.batch, tile.at.row, tile.at.col));
      }
    } else {
      constexpr int kRest = kLayout.remainder_cols();
      constexpr int kWhole = kLayout.block.n - kRest;
      CK_TILE_UNROLL
      for (int band = 0; band < kLayout.bands; ++band) {
        CK_TILE_UNROLL
        for (int col = 0; col < kWhole; col += kCols)
          store_piece<kCols>(&acc[band][col / 2], problem, tile, {band, col}, prepare);
        if constexpr (kRest > 0)
          store_piece<kRest>(&acc[band][kWhole / 2], problem, tile, {band, kWhole}, prepare);
      }
    }
  }

  /// For split-K. `at` is the place of the warp's first row in the slot.
  template <class Sum, int Count>
  CK_TILE_DEVICE static void store_partial(const Array<Array<Sum, Count>, kLayout.bands>& acc,
                                           void* memory, int slot, Coord at, const WarpTile& tile) {
    const PartialSums<Sum> parts(memory, {Spec.config.tile.m, Spec.config.tile.n, 0});
    const Coord first = arch::wgmma_sum_at(arch::lane_id(), 0);
    auto* pairs = &parts.template run<2>(slot, {at.row + first.row, at.col + first.col});
    for_each_accumulator<kLayout.bands, kCount, 2>([&](int band, int i) {
      const Coord next = from_first(band, i);
      if (first.row + next.row >= tile.end.row - tile.at.row) return;
      pairs[(next.row * Spec.config.tile.n + next.col) / 2] = {acc[band][i], acc[band][i + 1]};
    });
  }

  /// Once the copies that read it have ended. Each must be followed by a `send`.
  CK_TILE_DEVICE Piece& next_buffer() {
    Piece& piece = buffers_[next_];
    next_ = next_ + 1 == Buffers::kSize ? 0 : next_ + 1;
    arch::await_box_stores<Buffers::kSize - 1>();
    arch::wave_barrier();
    return piece;
  }

  /// Has TMA store what the warp wrote into the buffer. Without a map, it only passes the turn.
  template <class Problem>
  CK_TILE_DEVICE static void send(const Piece& piece, const Problem& problem, const TensorMap* map,
                                  arch::BoxOrigin at) {
    arch::order_before_copy_engine();
    arch::wave_barrier();
    if (!arch::elect_one()) return;
    if (map != nullptr) {
      Boxes::store(problem, *map, at, &piece);
    } else {
      arch::skip_box_store();
    }
  }

  /// The buffers must outlive the copies that read them.
  CK_TILE_DEVICE static void finish() { arch::await_box_stores<0>(); }

 private:
  /// The place of an accumulator, from the lane's first.
  CK_TILE_DEVICE static Coord from_first(int band, int i) {
    return {band * arch::kWgmmaRows + arch::wgmma_sum_at(0, i).row, arch::wgmma_sum_at(0, i).col};
  }

  /// A whole piece is swizzled; a narrower one is packed.
  template <int Cols>
  CK_TILE_DEVICE static Output* element(Piece& piece, int row, int col) {
    const int byte = col * int{sizeof(Output)};
    const int swizzle = Cols == kCols ? row % 8 * kChunkBytes : 0;
    return reinterpret_cast<Output*>(reinterpret_cast<char*>(&piece) +
                                     row * Cols * int{sizeof(Output)} + (byte ^ swizzle));
  }

  template <int Cols, class Sum, class Problem, class Prepare>
  CK_TILE_DEVICE void store_piece(const Sum* sums, const Problem& problem, const WarpTile& tile,
                                  Place place, Prepare& prepare) {
    const auto [band, col] = place;
    const arch::BoxOrigin at{tile.at.col + col, tile.at.row + band * arch::kWgmmaRows, tile.batch};
    if (at.outer >= tile.end.row || at.inner >= tile.end.col) return;
    CK_TILE_UNROLL
    for (int i = 0; i < Cols / 2; i += 2) prepare(band, col / 2 + i);
    Piece& piece = next_buffer();

    using Pair = Bytes<2 * sizeof(Output)>;
    constexpr int kInMatrices = sizeof(Output) == 2 ? Cols / 16 * 8 : 0;
    if constexpr (kInMatrices > 0) {
      CK_TILE_UNROLL
      for (int i = 0; i < kInMatrices; i += 8) {
        arch::store_matrices(
            element<Cols>(piece, arch::lane_id() % 16, 2 * i + arch::lane_id() / 16 * 8),
            bit_cast<Chunk>(convert<Output>(generate<8>([&](int j) { return sums[i + j]; }))));
      }
    }
    CK_TILE_UNROLL
    for (int i = kInMatrices; i < Cols / 2; i += 2) {
      const Coord to = arch::wgmma_sum_at(arch::lane_id(), i);
      *reinterpret_cast<Pair*>(element<Cols>(piece, to.row, to.col)) =
          bit_cast<Pair>(convert<Output>(Array<Sum, 2>{sums[i], sums[i + 1]}));
    }

    if (problem.store_with_tma) {
      send(piece, problem, Cols == kCols ? &problem.c : &problem.c_remainder, at);
    } else {
      arch::wave_barrier();
      copy_out<Cols>(piece, problem.output.template from<Output>(at.batch, at.outer, at.inner));
      arch::skip_box_store();
    }
  }

  /// For a wide swapped tile. A piece is the warp's 16 rows by 64 columns, in swizzled rows of 32
  /// bytes.
  template <class Accumulators, class Problem>
  CK_TILE_DEVICE void store_transposed(const Accumulators& acc, const Problem& problem,
                                       const WarpTile& tile) {
    const int lane = arch::lane_id();
    const int chunk = (lane / 16 * 8 + lane % 8) * 2 + ((lane / 8 ^ lane / 4) & 1);
    for_each_accumulator<kLayout.bands, kCount, kCols / 2>([&](int band, int first) {
      const arch::BoxOrigin at{tile.at.row + band * arch::kWgmmaRows, tile.at.col + 2 * first, 0};
      if (at.inner >= tile.end.row || at.outer >= tile.end.col) return;
      Piece& piece = next_buffer();
      CK_TILE_UNROLL
      for (int i = 0; i < kCols / 2; i += 8) {
        const auto eight = generate<8>([&](int j) { return acc[band][first + i + j]; });
        arch::store_matrices<true>(reinterpret_cast<Chunk*>(&piece) + 4 * i + chunk,
                                   bit_cast<Chunk>(convert<Output>(eight)));
      }
      if (problem.store_with_tma) return send(piece, problem, &problem.c, at);
      arch::wave_barrier();
      copy_out_transposed(piece, problem.output.template from<Output>(0, at.inner, at.outer));
      arch::skip_box_store();
    });
  }

  CK_TILE_DEVICE static void copy_out_transposed(const Piece& piece, const OutputView& to) {
    const int lane = arch::opaque(arch::lane_id());
    const int row = lane % kRows;
    CK_TILE_ROLLED
    for (int col = lane / kRows; col < min(kCols, static_cast<int>(to.cols)); col += 2) {
      const Output value =
          reinterpret_cast<const Output*>(&piece)[col * kRows + (row ^ col / 4 % 2 * 8)];
      if (row < to.rows)
        static_cast<Output*>(to.data)[row * to.row_stride + col * to.col_stride] = value;
    }
    arch::wave_barrier();
  }

  /// For the few accumulators of a swapped tile, whose columns are contiguous in memory.
  template <class Sum, int Count>
  CK_TILE_DEVICE static void store_directly(const Array<Array<Sum, Count>, kLayout.bands>& acc,
                                            const OutputView& to) {
    const Coord first = arch::wgmma_sum_at(arch::lane_id(), 0);
    const OutputView mine = to.from<Output>(0, first.row, first.col);
    for_each_accumulator<kLayout.bands, kCount>([&](int band, int i) {
      const Coord at = from_first(band, i);
      if (at.row >= mine.rows || at.col >= mine.cols) return;
      static_cast<Output*>(mine.data)[at.row * mine.row_stride + at.col * mine.col_stride] =
          convert<Output>(Array<Sum, 2>{acc[band][i], {}})[0];
    });
  }

  /// A lane takes a column, and has several of its rows in flight.
  template <int Cols>
  CK_TILE_DEVICE static void copy_out(Piece& piece, const OutputView& to) {
    constexpr int kInFlight = 4;
    const int rows = min(kRows, static_cast<int>(to.rows));
    const int cols = min(Cols, static_cast<int>(to.cols));
    CK_TILE_ROLLED
    for (int col = arch::opaque(arch::lane_id()); col < cols; col += arch::kWaveSize) {
      Output* next = static_cast<Output*>(to.data) + col * to.col_stride;
      CK_TILE_ROLLED
      for (int row = 0; row < rows; row += kInFlight) {
        const auto values =
            generate<kInFlight>([&](int i) { return *element<Cols>(piece, row + i, col); });
        CK_TILE_UNROLL
        for (int i = 0; i < kInFlight; ++i, next += to.row_stride) {
          if (row + i < rows) *next = values[i];
        }
      }
    }
    arch::wave_barrier();
  }

  Buffers& buffers_;
  int next_ = 0;
};

}  // namespace ck_tile
