// The ways in which `Threads` threads bring an operand's K tiles into a `SharedTile`.
//
// A loader is made from a view that starts at the block's first row and K, and its thread's number.
// `fetch()` starts to read the next K tile, and `commit(fetched, tile)` converts and writes it.
// Whatever lies beyond the view is zero, so a pipeline may read ahead without looking.
#pragma once

#include "ck_tile/ops/gemm/tiles.hpp"

namespace ck_tile {

/// The elements of one chunk, each read by itself. One beyond the view reads the view's first
/// instead, so that no load needs a branch, and is zeroed on use.
template <class Convert>
class GatheredChunk {
 public:
  GatheredChunk() = default;

  /// `k` is a multiple of the chunk's length. The view holds at least one element.
  CK_TILE_DEVICE GatheredChunk(const OperandView& view, int64_t row, int64_t k)
      : valid_(row < view.rows
                   ? static_cast<int>(max<int64_t>(0, min<int64_t>(view.depth - k, kElements)))
                   : 0) {
    using Source = typename Convert::Source;
    const Source* next = static_cast<const Source*>(view.data);
    if (valid_ > 0) next += view.offset<Source>(row, k);
    CK_TILE_UNROLL
    for (int i = 0; i < kElements; ++i) {
      elements_[i] = *next;
      if (i + 1 < valid_) next += view.k_stride;
    }
  }

  CK_TILE_DEVICE Chunk value() const {
    const int valid = arch::opaque(valid_);
    typename Convert::Elements elements;
    CK_TILE_UNROLL
    for (int i = 0; i < kElements; ++i) {
      elements[i] = i < valid ? elements_[i] : typename Convert::Source{};
    }
    return Convert::apply(elements);
  }

 private:
  static constexpr int kElements = Convert::kElements;
  typename Convert::Elements elements_;
  int valid_;
};

/// A chunk of a `CombinedView`. The result is rounded to `Operand`, which is the compute type.
template <class Convert, class Operand>
class CombinedChunk {
 public:
  CombinedChunk() = default;

  CK_TILE_DEVICE CombinedChunk(const CombinedView& view, int64_t row, int64_t k)
      : first_(view, row, k), second_{}, has_second_(view.has_second), op_(view.op) {
    if (has_second_) second_ = {view.second, row, k};
  }

  CK_TILE_DEVICE Chunk value() const {
    if (!has_second_) return first_.value();
    using Elements = Array<Operand, Convert::kElements>;
    auto x = convert<float>(bit_cast<Elements>(first_.value()));
    const auto y = convert<float>(bit_cast<Elements>(second_.value()));
    CK_TILE_UNROLL
    for (int i = 0; i < Elements::kSize; ++i)
      x[i] = op_ == OperandOp::add ? x[i] + y[i] : x[i] * y[i];
    return bit_cast<Chunk>(convert<Operand>(x));
  }

 private:
  GatheredChunk<Convert> first_;
  GatheredChunk<Conversion<Operand>> second_;
  bool has_second_;
  OperandOp op_;
};

namespace detail {

/// The chunks of a tile that each thread brings.
template <class Tile, int Threads>
inline constexpr int kChunksPerThread = ceil_div(Tile::kRows * Tile::kRowChunks, Threads);

/// One or two of CDNA's waves, which have many chunks each to load and to convert.
template <int Threads>
inline constexpr bool kIsSmallBlock = arch::kWaveSize == 64 && Threads <= 128;

/// Whether to redo the bounds checks for each K tile. Kept, each would hold a pair of scalar
/// registers through the loop, and a small block has too many of them.
template <class Tile, int Threads>
inline constexpr bool kRedoesChecks =
    kIsSmallBlock<Threads> && kChunksPerThread<Tile, Threads> >= 8;

/// Where a tile has fewer chunks than threads, the spare ones repeat the others' work. A branch
/// around them would cut the K loop into pieces that the compiler schedules apart.
template <class Tile, int Threads>
CK_TILE_DEVICE int wrapped(int thread) {
  constexpr uint32_t kChunks = Tile::kRows * Tile::kRowChunks;
  static_assert(kChunks % Threads == 0 || Threads % kChunks == 0);
  return kChunks < Threads ? static_cast<int>(thread % kChunks) : thread;
}

/// Walks along K through an operand that has a vector shape, with 32-bit offsets inside each tile.
template <class Source, class Tile, Access Major>
class VectorWalk {
 public:
  CK_TILE_DEVICE explicit VectorWalk(const OperandView& view)
      : tile_(static_cast<const char*>(view.data)),
        depth_(view.depth),
        rows_(static_cast<int>(min<int64_t>(view.rows, Tile::kRows))),
        leading_(static_cast<int>(kKMajor ? view.row_stride : view.k_stride) * kSize) {}

  CK_TILE_DEVICE int offset(int row, int k) const {
    return kKMajor ? row * leading_ + k * kSize : k * leading_ + row * kSize;
  }
  CK_TILE_DEVICE bool holds(int row, int k) const {
    return row < rows_ && k < static_cast<int>(min<int64_t>(depth_, Tile::kDepth));
  }
  template <int Size>
  CK_TILE_DEVICE Bytes<Size> load(int row, int k) const {
    return arch::GlobalWindow(tile_).load<Size>(offset(row, k), holds(row, k));
  }
  CK_TILE_DEVICE void copy(void* wave_destination, int row, int k, int byte) const {
    const uint32_t from = offset(row, k) + byte;
    arch::copy_async(wave_destination, tile_ + from, holds(row, k));
  }
  CK_TILE_DEVICE void advance() {
    tile_ += offset(0, Tile::kDepth);
    depth_ -= Tile::kDepth;
  }

 private:
  static constexpr bool kKMajor = Major == Access::k_major;
  static constexpr int kSize = sizeof(Source);
  const char* tile_;
  int64_t depth_;
  int rows_;
  int leading_;
};

}  // namespace detail

/// Makes each chunk as `Gathered(view, row, k)`, and later takes its `value()`.
template <class Gathered, class View, class Tile, int Threads>
class ChunkwiseLoader {
 public:
  using Fetched = Array<Gathered, detail::kChunksPerThread<Tile, Threads>>;
  static constexpr int kTransfers = Fetched::kSize;

  CK_TILE_DEVICE ChunkwiseLoader(const View& view, int thread)
      : view_(view), thread_(detail::wrapped<Tile, Threads>(thread)) {}

  CK_TILE_DEVICE Fetched fetch() {
    Fetched fetched;
    CK_TILE_UNROLL
    for (int i = 0; i < Fetched::kSize; ++i) {
      fetched[i] = {view_, chunk(i).row, k_ + chunk(i).col * Tile::kChunkElements};
    }
    k_ += Tile::kDepth;
    return fetched;
  }

  CK_TILE_DEVICE void commit(const Fetched& fetched, Tile& tile) const {
    CK_TILE_UNROLL
    for (int i = 0; i < Fetched::kSize; ++i) {
      tile.write(chunk(i).row, chunk(i).col, fetched[i].value());
    }
  }

 private:
  /// Neighbouring threads take neighbours in memory.
  CK_TILE_DEVICE Coord chunk(int i) const {
    const int index = i * Threads + thread_;
    constexpr bool kIsVector = requires { requires Gathered::kIsVector; };
    if (kIsVector || view_.k_stride == 1)
      return {index / Tile::kRowChunks, index % Tile::kRowChunks};
    return {index % Tile::kRows, index / Tile::kRows};
  }

  View view_;
  int64_t k_ = 0;
  int thread_;
};

/// For any strides, alignment and packing.
template <class Convert, class Tile, int Threads, class View = OperandView>
using GatherLoader =
    ChunkwiseLoader<conditional_t<is_same_v<View, OperandView>, GatheredChunk<Convert>,
                                  CombinedChunk<Convert, typename Tile::Element>>,
                    View, Tile, Threads>;

/// For an operand that is contiguous along K: one load for each chunk.
template <class Convert, class Tile, int Threads,
          class Walk = detail::VectorWalk<typename Convert::Source, Tile, Access::k_major>>
class ChunkLoader {
 public:
  static constexpr int kBytes = sizeof(typename Convert::Elements);
  using Fetched = Array<Bytes<kBytes>, detail::kChunksPerThread<Tile, Threads>>;
  static constexpr int kTransfers = Fetched::kSize;

  template <class View>
  CK_TILE_DEVICE ChunkLoader(const View& view, int thread)
      : walk_(view),
        row_(detail::wrapped<Tile, Threads>(thread) / Tile::kRowChunks),
        chunk_(thread % Tile::kRowChunks) {}

  CK_TILE_DEVICE Fetched fetch() {
    if constexpr (detail::kRedoesChecks<Tile, Threads>) row_ = arch::opaque(row_);
    const int k = chunk_ * Tile::kChunkElements;
    Fetched fetched;
    CK_TILE_UNROLL
    for (int i = 0; i < Fetched::kSize; ++i) {
      fetched[i] = walk_.template load<kBytes>(row(i), k);
    }
    walk_.advance();
    return fetched;
  }

  CK_TILE_DEVICE void commit(const Fetched& fetched, Tile& tile) const {
    CK_TILE_UNROLL
    for (int i = 0; i < Fetched::kSize; ++i) {
      tile.write(row(i), chunk_, Convert::apply(fetched[i]));
    }
  }

 private:
  static constexpr int kRowsAtOnce = Threads / Tile::kRowChunks;
  CK_TILE_DEVICE int row(int i) const { return row_ + i * kRowsAtOnce; }

  Walk walk_;
  int row_;
  int chunk_;
};

/// For an operand that is contiguous across rows. A thread loads a few adjacent rows at each K of
/// a chunk, and transposes that patch in its registers.
template <class Convert, class Tile, int Threads,
          class Walk = detail::VectorWalk<typename Convert::Source, Tile, Access::mn_major>>
class TransposingLoader {
  using Source = typename Convert::Source;
  static constexpr int kChunks = detail::kChunksPerThread<Tile, Threads>;
  /// A patch of 16 rows of bytes would spill while it is converted.
  static constexpr int kMostRows = min<int>(8, kChunkBytes / sizeof(Source));
  static constexpr int kRows = min(kChunks, kMostRows);
  static constexpr int kDepth = Tile::kChunkElements;
  static constexpr int kBytes = kRows * sizeof(Source);

 public:
  using Fetched = Array<Array<Bytes<kBytes>, kDepth>, kChunks / kRows>;
  static constexpr int kTransfers = Fetched::kSize * kDepth;

  template <class View>
  CK_TILE_DEVICE TransposingLoader(const View& view, int thread)
      : walk_(view), thread_(detail::wrapped<Tile, Threads>(thread)) {}

  CK_TILE_DEVICE Fetched fetch() {
    if constexpr (detail::kRedoesChecks<Tile, Threads>)
      thread_ = arch::opaque(thread_) & (Threads - 1);
    Fetched fetched;
    CK_TILE_UNROLL
    for (int i = 0; i < Fetched::kSize; ++i) {
      CK_TILE_UNROLL
      for (int j = 0; j < kDepth; ++j) {
        const int row = patch(i).row;
        const int k = patch(i).col * kDepth + j;
        fetched[i][j] = walk_.template load<kBytes>(row, k);
      }
    }
    walk_.advance();
    return fetched;
  }

  CK_TILE_DEVICE void commit(const Fetched& fetched, Tile& tile) const {
    CK_TILE_UNROLL
    for (int i = 0; i < kChunks; ++i) {
      typename Convert::Elements elements;
      CK_TILE_UNROLL
      for (int j = 0; j < kDepth; ++j) {
        elements[j] = bit_cast<Array<Source, kRows>>(fetched[i / kRows][j])[i % kRows];
      }
      tile.write(patch(i / kRows).row + i % kRows, patch(i / kRows).col, Convert::apply(elements));
    }
  }

 private:
  /// Its first row, and its chunk.
  CK_TILE_DEVICE Coord patch(int i) const {
    constexpr int kAcross = Tile::kRows / kRows;
    const int index = i * Threads + thread_;
    return {index % kAcross * kRows, index / kAcross};
  }

  Walk walk_;
  int thread_;
};

/// For an operand that needs no conversion, and is contiguous the way that its tile is. It passes
/// no register: `commit` starts the copy, and `arch::await_async_copies` ends it.
template <class Tile, int Threads, class Walk>
class AsyncLoader {
  static constexpr int kBytes = max(1, arch::kAsyncCopyBytes);
  /// The other waves repeat these threads' work.
  static constexpr int kThreads = min<int>(Threads, sizeof(Tile) / kBytes);

 public:
  struct Fetched {};
  static constexpr int kTransfers = sizeof(Tile) / kBytes / kThreads;
  static_assert(sizeof(Tile) % (kBytes * kThreads) == 0 && kThreads % arch::kWaveSize == 0 &&
                Threads % kThreads == 0);

  template <class View>
  CK_TILE_DEVICE AsyncLoader(const View& view, int thread)
      : walk_(view), thread_(thread & (kThreads - 1)) {}

  CK_TILE_DEVICE Fetched fetch() const { return {}; }

  // Lanes write consecutive bytes, so the swizzle is applied to what they read.
  CK_TILE_DEVICE void commit(Fetched /*fetched*/, Tile& tile) {
    constexpr int kLineBytes = Tile::kRowChunks * kChunkBytes;
    char* wave_start = reinterpret_cast<char*>(&tile) +
                       arch::wave_id() % (kThreads / arch::kWaveSize) * arch::kWaveSize * kBytes;
    CK_TILE_UNROLL
    for (int i = 0; i < kTransfers; ++i) {
      const int byte = (i * kThreads + thread_) * kBytes;
      const int line = byte / kLineBytes;
      const int along = Tile::place(line, byte % kLineBytes / kChunkBytes) * Tile::kChunkElements;
      walk_.copy(wave_start + i * kThreads * kBytes, kIsAcross<Tile> ? along : line,
                 kIsAcross<Tile> ? line : along, byte % kChunkBytes);
    }
    walk_.advance();
  }

 private:
  Walk walk_;
  int thread_;
};

/// The fastest loader for an operand that has a vector shape.
template <class Convert, class Tile, int Threads, Access How, bool Async, class Walk>
using VectorLoader =
    conditional_t<kIsAcross<Tile> || (How == Access::k_major && Async && Convert::kCopies &&
                                      arch::kAsyncCopyBytes > 0),
                  AsyncLoader<Tile, Threads, Walk>,
                  conditional_t<How == Access::k_major, ChunkLoader<Convert, Tile, Threads, Walk>,
                                TransposingLoader<Convert, Tile, Threads, Walk>>>;

/// The fastest loader that the operand's access allows.
template <class Convert, class Tile, int Threads, Access How, bool Async = false>
using TileLoader =
    conditional_t<How == Access::k_major || How == Access::mn_major,
                  VectorLoader<Convert, Tile, Threads, How, Async,
                               detail::VectorWalk<typename Convert::Source, Tile, How>>,
                  GatherLoader<Convert, Tile, Threads>>;

}  // namespace ck_tile
