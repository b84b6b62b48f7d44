// What Hopper's attention kernels share: rings of buffers, and tiles of tokens as TMA leaves them.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/arch/nvidia/wgmma.hpp"
#include "ck_tile/ops/attention/narrowed_queries.hpp"
#include "ck_tile/ops/attention/work.hpp"

namespace ck_tile {

/// One lane tells `barrier` how many bytes the warp's loads will bring.
CK_TILE_DEVICE arch::Mbarrier& announce_at(arch::Mbarrier& barrier, int bytes) {
  arch::wave_barrier();  // The arrival also publishes what any lane has written.
  if (arch::elect_one()) barrier.arrive_expecting(bytes);
  arch::wave_barrier();
  return barrier;
}

/// Hands what the warp has written to those who multiply it.
CK_TILE_DEVICE void pass_on(arch::Mbarrier& full) {
  arch::order_before_copy_engine();
  arch::wave_barrier();
  if (arch::elect_one()) full.arrive();
}

/// The barriers of buffers that the n-th of a series of loads fills in turn.
template <int Stages>
struct RingBarriers {
  Array<arch::Mbarrier, Stages> full;
  Array<arch::Mbarrier, Stages> empty;

  /// The counts are of arrivals.
  CK_TILE_DEVICE void init(int readers, int loaders = 1) {
    for (int stage = 0; stage < Stages; ++stage) {
      full[stage].init(loaders);
      empty[stage].init(readers);
    }
  }

  CK_TILE_DEVICE void await_room(uint32_t n) { empty[n % Stages].wait((n / Stages + 1) % 2); }
  CK_TILE_DEVICE arch::Mbarrier& announce(uint32_t n, int bytes) {
    return announce_at(full[n % Stages], bytes);
  }

  CK_TILE_DEVICE void await(uint32_t n) { full[n % Stages].wait(n / Stages % 2); }
  /// All lanes must call it.
  CK_TILE_DEVICE void release(uint32_t n) {
    arch::wave_barrier();  // The arrival also stands for what any lane has read.
    if (arch::lane_id() == 0) empty[n % Stages].arrive();
  }
};

template <int Stages, int Size>
struct RingBuffers {
  Array<Array<char, Size>, Stages> buffers;

  CK_TILE_DEVICE char* buffer(uint32_t n) { return buffers[n % Stages].values; }
};

template <int Stages, int Size>
struct BufferRing : RingBuffers<Stages, Size>, RingBarriers<Stages> {};

/// A tile of `Rows` tokens is cut across into boxes, which lie one after another.
template <DataType Type, int Rows>
struct TokenBoxes {
  static constexpr int kRows = Rows;
  static constexpr int kRowBytes = 128;
  static constexpr int kFeatures = kRowBytes / size_of(Type);
  static constexpr int kBytes = Rows * kRowBytes;

  /// Loads a span's tokens from `token` on, and zeros past its end.
  template <int Boxes>
  CK_TILE_DEVICE static void load(char* to, const TokenMap& from, Span span, int head, int token,
                                  arch::Mbarrier& full, int feature = 0) {
    CK_TILE_UNROLL
    for (int box = 0; box < Boxes; ++box) {
      arch::load_box(to + box * kBytes, from.map,
                     origin(from, span, head, token, feature + box * kFeatures), full);
    }
  }
  /// Brings the same into L2.
  template <int Boxes>
  CK_TILE_DEVICE static void prefetch(const TokenMap& from, Span span, int head, int token) {
    CK_TILE_UNROLL
    for (int box = 0; box < Boxes; ++box)
      arch::prefetch_box(from.map, origin(from, span, head, token, box * kFeatures));
  }
  CK_TILE_DEVICE static Array<int, 5> origin(const TokenMap& from, Span span, int head, int token,
                                             int feature) {
    return {feature, TokenMap::kWindow - span.count + token, TokenMap::kWindow,
            span.start + span.count, head * from.head_units + span.batch * from.batch_units};
  }

  CK_TILE_DEVICE static Chunk& chunk_at(void* tile, uint32_t row, uint32_t chunk) {
    constexpr uint32_t kRowChunks = kRowBytes / kChunkBytes;
    return static_cast<Chunk*>(
        tile)[(chunk / kRowChunks * Rows + row) * kRowChunks + (chunk ^ row) % kRowChunks];
  }

  /// Runs `narrow_queries` on the 16 rows from `first` on, for `wgmma` to read after a barrier.
  template <int Boxes>
  CK_TILE_DEVICE static PerSlot<float> narrow(void* tile, int first) {
    const PerSlot<float> factors = narrow_queries<Boxes * kRowBytes / kChunkBytes>(
        [&](int row, int chunk) -> Chunk& { return chunk_at(tile, first + row, chunk); });
    arch::order_before_copy_engine();
    return factors;
  }

  /// As an operand of `wgmma`, from this row on.
  CK_TILE_DEVICE static uint64_t describe(const void* tile, int row = 0) {
    return arch::tile_descriptor<kRowBytes>(arch::shared_address(tile) + row * kRowBytes, kBytes);
  }
  /// What moves that on to the i-th instruction, if the product sums over the features.
  CK_TILE_DEVICE static constexpr int along_features(int i) {
    return (i / 4 * kBytes + i % 4 * arch::kWgmmaDepthBytes) / kChunkBytes;
  }
  /// The same if it sums over the tokens.
  CK_TILE_DEVICE static constexpr int along_tokens(int i) {
    return i * (arch::kWgmmaDepthBytes / size_of(Type)) * kRowBytes / kChunkBytes;
  }
};

}  // namespace ck_tile
