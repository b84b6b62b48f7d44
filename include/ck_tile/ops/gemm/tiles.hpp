// The places from which a block GEMM reads an operand. Each gives
// `read(first_row, row, chunk)`, where `first_row` is a multiple of 16 and `row` counts from it:
// kept apart, the former folds into an instruction's constant offset.
#pragma once

#include "ck_tile/arch/arch.hpp"
#include "ck_tile/ops/gemm/views.hpp"

namespace ck_tile {

/// `Rows` by `Depth` elements in shared memory, contiguous along K and swizzled against bank
/// conflicts.
template <class T, int Rows, int Depth>
struct SharedTile {
  using Element = T;
  static constexpr int kRows = Rows;
  static constexpr int kDepth = Depth;
  static constexpr int kChunkElements = kChunkBytes / sizeof(T);
  static constexpr int kRowChunks = Depth / kChunkElements;
  static_assert(kRowChunks >= 4 && (kRowChunks & (kRowChunks - 1)) == 0);

  Array<Chunk, Rows * kRowChunks> chunks;

  /// Where in its row a chunk lies; and, as it is its own inverse, which chunk lies there.
  CK_TILE_HOST_DEVICE static constexpr int place(int row, int chunk) {
    return chunk ^ arch::swizzle<kRowChunks>(row);
  }
  CK_TILE_DEVICE const Chunk& read(int first_row, int row, int chunk) const {
    return (&chunks[row * kRowChunks + place(row, chunk)])[first_row * kRowChunks];
  }
  CK_TILE_DEVICE void write(int row, int chunk, Chunk value) {
    chunks[row * kRowChunks + place(row, chunk)] = value;
  }
};

/// An operand that is contiguous across its rows, kept so. Each K is a row of the shared memory,
/// and NVIDIA's loads transpose it.
template <class T, int Rows, int Depth>
struct AcrossTile : SharedTile<T, Depth, Rows> {
  static constexpr int kRows = Rows;
  static constexpr int kDepth = Depth;
};

template <class Tile>
inline constexpr bool kIsAcross = false;
template <class T, int Rows, int Depth>
inline constexpr bool kIsAcross<AcrossTile<T, Rows, Depth>> = true;

/// A tile of 64-byte rows in which half of the pairs of rows are swapped. Lanes that transpose an
/// operand write every second row together, and would otherwise use only half of the banks.
template <class T, int Rows, int Depth>
struct PairSwappedTile : SharedTile<T, Rows, Depth> {
  CK_TILE_DEVICE Chunk read(int first_row, int row, int chunk) const {
    return SharedTile<T, Rows, Depth>::read(first_row, swapped(row), chunk);
  }
  CK_TILE_DEVICE void write(int row, int chunk, Chunk value) {
    SharedTile<T, Rows, Depth>::write(swapped(row), chunk, value);
  }

 private:
  /// gfx942's swizzle ignores bit 3 of the row, and gfx950's bit 1.
  CK_TILE_DEVICE static int swapped(int row) { return row ^ ((row >> 1 ^ row >> 3) & 1); }
};

/// Turns elements of `SourceType` into chunks of `Operand`, rounding them to `Compute` on the way.
template <class SourceType, class Compute = SourceType, class Operand = Compute>
struct Conversion {
  using Source = SourceType;
  static constexpr int kElements = kChunkBytes / sizeof(Operand);
  static constexpr bool kCopies = is_same_v<Source, Compute> && is_same_v<Source, Operand>;
  using Elements = Array<Source, kElements>;

  /// Takes `Elements`, or their bytes.
  template <class From>
  CK_TILE_DEVICE static Chunk apply(const From& elements) {
    if constexpr (kCopies) {
      return bit_cast<Chunk>(elements);
    } else {
      return bit_cast<Chunk>(convert<Operand>(convert<Compute>(bit_cast<Elements>(elements))));
    }
  }
};

/// The start of preshuffled weights in global memory. Beyond their edges it reads as zero.
template <class Convert>
class PreshuffledTile {
 public:
  CK_TILE_DEVICE explicit PreshuffledTile(const OperandView& view)
      : window_(view.data),
        rows_(static_cast<int>(min(view.rows, kLargerThanATile))),
        depth_(static_cast<int>(min(view.depth, kLargerThanATile))),
        row_bytes_(static_cast<int>(view.row_stride * sizeof(typename Convert::Source))) {}

  CK_TILE_DEVICE Chunk read(int first_row, int row, int chunk) const {
    constexpr int kBytes = sizeof(typename Convert::Elements);
    const int row_in_block = row % kPreshuffledRows;
    const int block = first_row + row - row_in_block;
    const int byte = chunk * kBytes;
    const int in_block = (byte / kChunkBytes * kPreshuffledRows + row_in_block) * kChunkBytes;
    return Convert::apply(
        window_.load<kBytes>(block * row_bytes_ + in_block + byte % kChunkBytes,
                             block < rows_ && chunk * Convert::kElements < depth_));
  }

 private:
  static constexpr int64_t kLargerThanATile = 1 << 16;
  arch::GlobalWindow window_;
  int rows_;
  int depth_;
  int row_bytes_;
};

}  // namespace ck_tile
