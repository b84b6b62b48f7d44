// Tokens in shared memory, and their way there in the portable pipelines.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/attention/config.hpp"

namespace ck_tile {

/// `ReadAcross` tiles are read a few features of many tokens at a time, as values are.
template <class T, int Tokens, int Features, bool ReadAcross = false>
struct TokenTile {
  using Element = T;
  static constexpr int kTokens = Tokens;
  static constexpr int kChunkElements = kChunkBytes / sizeof(T);
  static constexpr int kRowChunks = Features / kChunkElements;
  /// A row whose length is no power of two meets the banks as one of 8 chunks does.
  static constexpr int kBankedChunks = (kRowChunks & (kRowChunks - 1)) == 0 ? kRowChunks : 8;

  /// It is its own inverse.
  CK_TILE_DEVICE static int place(int token, int chunk) {
    return chunk ^
           (ReadAcross ? token & 6 & (kBankedChunks - 1) : arch::swizzle<kBankedChunks>(token));
  }
  CK_TILE_DEVICE Chunk& at(int token, int chunk) { return rows[token][place(token, chunk)]; }
  CK_TILE_DEVICE const Chunk& at(int token, int chunk) const {
    return rows[token][place(token, chunk)];
  }
  /// At `first` plus a lane's `offset`, which lies within the same aligned run of chunks. The rows
  /// of `first` are a multiple of 16. Kept apart, most of it folds into an instruction's constant.
  CK_TILE_DEVICE const Chunk& read(Coord first, Coord offset) const {
    constexpr int kSwizzled = arch::swizzle<kBankedChunks>(8) < 8 ? 8 : 16;
    const Chunk* lanes = &at(offset.row, offset.col + first.col % kSwizzled);
    return lanes[first.row * kRowChunks + first.col / kSwizzled * kSwizzled];
  }

  Array<Array<Chunk, kRowChunks>, Tokens> rows;
};

/// The features that a load takes from each row. Others become 0.
struct Features {
  int count;
  /// Only the strided pipeline looks at these.
  int64_t stride;
  bool in_int4;

  template <class T>
  CK_TILE_DEVICE T of(const char* row, int feature) const {
    if (row == nullptr || feature >= count) return {};
    if constexpr (is_same_v<T, int8_t>) {
      if (in_int4)
        return static_cast<T>(static_cast<T>(row[feature / 2 * stride] << feature % 2 * 4) >> 4);
    }
    return *reinterpret_cast<const T*>(row + feature * stride);
  }
};

/// Fills a tile from rows of `Source`. `rows(token)` gives the address of each, or null for zeros.
/// The tile may change from `start` on, and is complete after `finish` and a barrier. With
/// `Once`, no other block needs the rows.
template <class Source, class Tile, int Threads, AttentionPipeline Pipeline, bool Once = false>
class TokenLoader {
  using Element = typename Tile::Element;
  using Piece = Array<Source, Tile::kChunkElements>;
  static constexpr int kPieces = Tile::kTokens * Tile::kRowChunks / Threads;
  static constexpr bool kCopies = Pipeline == AttentionPipeline::async &&
                                  is_same_v<Source, Element> && arch::kAsyncCopyBytes > 0;

 public:
  /// The strided pipeline fills only the first `used` features.
  template <class Rows>
  CK_TILE_DEVICE void start(Tile& tile, Rows rows, Features features, int used) {
    if constexpr (Pipeline == AttentionPipeline::strided) {
      gather(tile, rows, features, used / Tile::kChunkElements);
    } else if constexpr (kCopies) {
      copy(tile, rows, features);
    } else {
      const int thread = loading_thread();
      fetched_ = generate<kPieces>([&](int i) {
        const Coord at = place_of(thread, i);
        const char* row = rows(at.row);
        Bytes<sizeof(Piece)> piece{};
        if (row != nullptr && at.col * Tile::kChunkElements < features.count)
          piece = reinterpret_cast<const Bytes<sizeof(Piece)>*>(row)[at.col];
        return piece;
      });
    }
  }

  /// The same for equal runs of evenly spaced rows, which all exist and fill the tile's width. It
  /// checks nothing.
  template <int Runs>
  CK_TILE_DEVICE void start_whole(Tile& tile, Array<const char*, Runs> runs, int64_t stride) {
    static_assert(Pipeline != AttentionPipeline::strided);
    // Kept from step to step, each load's address would take two registers.
    const int thread = arch::opaque(arch::thread_id()) & (Threads - 1);
    constexpr int kBytes = kCopies ? max(1, arch::kAsyncCopyBytes) : sizeof(Piece);
    constexpr int kRowLoads = Tile::kRowChunks * (kCopies ? kChunkBytes / kBytes : 1);
    constexpr int kRunLoads = Tile::kTokens * kRowLoads / Threads / Runs;
    const int64_t offset = thread / kRowLoads * stride;
    const char* row = runs[0] + offset;
    const int byte = thread % kRowLoads * kBytes;
    CK_TILE_UNROLL
    for (int i = 0; i < Runs * kRunLoads; ++i) {
      if (i > 0 && i % kRunLoads == 0) row = runs[i / kRunLoads] + offset;
      if constexpr (kCopies) {
        const int chunk = Tile::place((i * Threads + thread) / kRowLoads, byte / kChunkBytes);
        arch::copy_async<Once>(wave_start(tile) + i * Threads * kBytes,
                               row + chunk * kChunkBytes + byte % kChunkBytes, true);
      } else {
        fetched_[i] = *reinterpret_cast<const Bytes<kBytes>*>(row + byte);
      }
      row += Threads / kRowLoads * stride;
    }
    if constexpr (kCopies) arch::close_async_group();
  }

  CK_TILE_DEVICE void finish(Tile& tile) const {
    if constexpr (kCopies) {
      arch::await_async_copies<0>();
    } else if constexpr (Pipeline != AttentionPipeline::strided) {
      const int thread = loading_thread();
      CK_TILE_UNROLL
      for (int i = 0; i < kPieces; ++i) {
        const Coord at = place_of(thread, i);
        tile.at(at.row, at.col) = widen(bit_cast<Piece>(fetched_[i]));
      }
    }
  }

 private:
  /// Where registers are scarce, the offsets that follow from it are not kept from step to step.
  CK_TILE_DEVICE static int loading_thread() {
    return arch::kVectorsAreScarce ? arch::opaque(arch::thread_id()) & (Threads - 1)
                                   : arch::thread_id();
  }
  /// Of a thread's i-th piece. Where it can, it keeps to one column.
  CK_TILE_DEVICE static Coord place_of(int thread, int i) {
    constexpr int kRow = Tile::kRowChunks;
    if constexpr (Threads % kRow == 0) return {thread / kRow + i * (Threads / kRow), thread % kRow};
    return {(i * Threads + thread) / kRow, (i * Threads + thread) % kRow};
  }

  CK_TILE_DEVICE static char* wave_start(Tile& tile) {
    return reinterpret_cast<char*>(&tile) +
           arch::wave_id() * arch::kWaveSize * arch::kAsyncCopyBytes;
  }

  CK_TILE_DEVICE static Chunk widen(const Piece& piece) {
    return bit_cast<Chunk>(convert<Element>(piece));
  }

  template <class Rows>
  CK_TILE_DEVICE static void gather(Tile& tile, Rows rows, Features features, int chunks) {
    CK_TILE_ROLLED
    for (int i = arch::thread_id(); i < Tile::kTokens * chunks; i += Threads) {
      const char* row = rows(i / chunks);
      tile.at(i / chunks, i % chunks) = widen(generate<Tile::kChunkElements>(
          [&](int e) { return features.of<Source>(row, i % chunks * Tile::kChunkElements + e); }));
    }
  }

  /// Lanes write consecutive bytes, so the swizzle is applied to what they read.
  template <class Rows>
  CK_TILE_DEVICE static void copy(Tile& tile, Rows rows, Features features) {
    constexpr int kBytes = max(1, arch::kAsyncCopyBytes);
    constexpr int kRowCopies = Tile::kRowChunks * kChunkBytes / kBytes;
    constexpr int kCopyCount = sizeof(Tile) / kBytes / Threads;
    // Looking up several rows before their copies overlaps the reads of a page table.
    constexpr int kBatch = kCopyCount % 9 == 0 ? 9 : min(kCopyCount, 8);
    const int thread = arch::opaque(arch::thread_id()) & (Threads - 1);
    const auto token_of = [&](int i) { return (i * Threads + thread) / kRowCopies; };
    char* to = wave_start(tile);
    CK_TILE_UNROLL
    for (int first = 0; first < kCopyCount; first += kBatch) {
      const auto starts = generate<kBatch>([&](int i) { return rows(token_of(first + i)); });
      CK_TILE_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        const int byte = ((first + i) * Threads + thread) % kRowCopies * kBytes;
        const int chunk = Tile::place(token_of(first + i), byte / kChunkBytes);
        const bool valid = starts[i] != nullptr && chunk * Tile::kChunkElements < features.count;
        arch::copy_async<Once>(to + (first + i) * Threads * kBytes,
                               starts[i] + (valid ? chunk * kChunkBytes + byte % kChunkBytes : 0),
                               valid);
      }
    }
    arch::close_async_group();
  }

  Array<Bytes<sizeof(Piece)>, kPieces> fetched_;
};

}  // namespace ck_tile
