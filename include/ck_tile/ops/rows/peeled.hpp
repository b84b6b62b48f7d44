// Rows of any length at any address. Their ends are peeled off, and the rest is aligned vectors.
#pragma once

#include "ck_tile/ops/sweep/access.hpp"

namespace ck_tile {

/// A piece with fewer than `kSize` elements is an end. In the others, the streamed inputs and the
/// outputs are aligned, and the remaining inputs lie anywhere.
template <class T>
struct Peeled : Packed<T> {
  using Whole = Packed<T>;
  using End = Unaligned<T>;
  using Whole::kSize;

  /// The elements before the first aligned one.
  CK_TILE_DEVICE static int head_of(const char* row) {
    return static_cast<int>(-reinterpret_cast<uint64_t>(row) % kChunkBytes / sizeof(T));
  }

  CK_TILE_DEVICE static Chunk fetch(const View& view, const char* at, int count) {
    if (count == kSize) return Whole::fetch(view, at, count);
    return bit_cast<Chunk>(End::fetch(view, at, count));
  }

  template <int N>
  CK_TILE_DEVICE static Array<float, N> load(const View& view, const char* at, int count) {
    if constexpr (N == kSize) {
      if (count == kSize && view.form == View::Form::like_streamed)
        return finish_load(at, start_load(at));
    }
    return End::template load<N>(view, at, count);
  }

  /// The aligned words among the sixteen bytes. If two halves remain, the last word holds them: the
  /// last, and then the first.
  CK_TILE_DEVICE static Chunk start_load(const char* at) {
    const int skipped = is_aligned(at, 4) ? 0 : 2;
    const auto half = [&](int byte) { return *reinterpret_cast<const uint16_t*>(at + byte); };
    return generate<4>([&](int i) {
      if (i < 3 || sizeof(T) == 4) return *reinterpret_cast<const uint32_t*>(at + skipped + 4 * i);
      return arch::pick_bytes(half(12 + skipped), half(14 - 7 * skipped), 0x5410);
    });
  }
  CK_TILE_DEVICE static Array<float, kSize> finish_load(const char* at, const Chunk& words) {
    const uint32_t bytes = is_aligned(at, 4) ? 0x7654 : 0x5432;
    return Whole::unpack(
        generate<4>([&](int i) { return arch::pick_bytes(words[(i + 3) % 4], words[i], bytes); }));
  }

  template <class Stored, int N>
  CK_TILE_DEVICE static void store_as(const View& view, char* at, int count,
                                      const Array<Stored, N>& values) {
    if (count == kSize) return Whole::store_as(view, at, count, values);
    End::store_as(view, at, count, values);
  }
  template <int N>
  CK_TILE_DEVICE static void store(const View& view, char* at, int count,
                                   const Array<float, N>& values) {
    if (count == kSize) return Whole::store(view, at, count, values);
    End::store(view, at, count, values);
  }
};

}  // namespace ck_tile
