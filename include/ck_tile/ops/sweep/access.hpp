// The ways in which a piece lies in memory, and the place of one piece in all views.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/core/with_type.hpp"
#include "ck_tile/ops/sweep/args.hpp"

namespace ck_tile {

/// A piece is 16 aligned bytes of `T`. The streamed inputs hold `T`; other tensors may hold f32
/// instead, and other inputs may have one value for the whole piece.
template <class T>
struct Packed {
  /// Whether a piece is one aligned access, and whether its type is known and its strides short.
  static constexpr bool kPacked = true;
  static constexpr bool kTyped = true;
  static constexpr int kSize = kChunkBytes / sizeof(T);
  using Element = T;
  using Acc = float;
  using Index = int;
  using Values = Array<Acc, kSize>;
  /// As it was loaded, so that many fit the registers and nothing waits for the load.
  using Raw = Chunk;

  CK_TILE_DEVICE static Raw fetch(const View& /*view*/, const char* at, int /*count*/) {
    return *reinterpret_cast<const Raw*>(at);
  }
  CK_TILE_DEVICE static Values unpack(const Raw& raw) {
    if constexpr (is_same_v<T, bf16_t>) {
      // One instruction for each, where a compiler would first take the halves apart.
      return generate<kSize>([&](int i) {
        return bit_cast<Acc>(i % 2 == 0 ? raw[i / 2] << 16 : raw[i / 2] & ~0xffffU);
      });
    } else {
      return convert<Acc>(bit_cast<Array<T, kSize>>(raw));
    }
  }
  /// Rounds to the view's type.
  CK_TILE_DEVICE static Raw pack(const View& /*view*/, const Values& values) {
    return bit_cast<Raw>(convert<T>(values));
  }

  template <class Stored, int N>
  CK_TILE_DEVICE static Array<Stored, N> load_as(const View& view, const char* at, int /*count*/) {
    if (N == 1 || view.step == 0) return repeat<N>(*reinterpret_cast<const Stored*>(at));
    return bit_cast<Array<Stored, N>>(*reinterpret_cast<const Bytes<N * sizeof(Stored)>*>(at));
  }
  template <class Stored, int N>
  CK_TILE_DEVICE static void store_as(const View& /*view*/, char* at, int /*count*/,
                                      const Array<Stored, N>& values) {
    using Whole = Bytes<N * sizeof(Stored)>;
    *reinterpret_cast<Whole*>(at) = bit_cast<Whole>(values);
  }

  template <int N>
  CK_TILE_DEVICE static Array<Acc, N> load(const View& view, const char* at, int count) {
    if constexpr (N == kSize) {
      if (view.form == View::Form::like_streamed) return unpack(fetch(view, at, count));
    }
    if (is_same_v<T, Acc> || view.type == DataType::f32) return load_as<Acc, N>(view, at, count);
    return repeat<N>(convert_saturating<Acc>(load_as<T, 1>(view, at, count))[0]);
  }
  /// `load` of an operand that is like the streamed ones, in two halves.
  CK_TILE_DEVICE static Raw start_load(const char* at) { return *reinterpret_cast<const Raw*>(at); }
  CK_TILE_DEVICE static Values finish_load(const char* /*at*/, const Raw& raw) {
    return unpack(raw);
  }

  template <int N>
  CK_TILE_DEVICE static void store(const View& view, char* at, int count,
                                   const Array<Acc, N>& values) {
    const bool holds_f32 = N == 1 ? view.type == DataType::f32 : view.form == View::Form::other;
    if (is_same_v<T, Acc> || holds_f32) return store_as(view, at, count, values);
    store_as(view, at, count, convert_saturating<T>(values));
  }
};

/// Reaches each of a piece's first `count` elements on its own.
struct ByElement {
  static constexpr bool kPacked = false;

  template <class Stored, int N>
  CK_TILE_DEVICE static Array<Stored, N> load_as(const View& view, const char* at, int count) {
    return gather<Stored, N>(at, view.step, count);
  }
  template <class Stored, int N>
  CK_TILE_DEVICE static void store_as(const View& view, char* at, int count,
                                      const Array<Stored, N>& values) {
    scatter(at, view.step, count, values);
  }

 protected:
  template <class Stored, int N>
  CK_TILE_DEVICE static Array<Stored, N> gather(const char* at, int64_t step, int count) {
    return generate<N>([&](int i) {
      return i < count ? *reinterpret_cast<const Stored*>(at + i * step) : Stored{};
    });
  }
  template <class Stored, int N>
  CK_TILE_DEVICE static void scatter(char* at, int64_t step, int count,
                                     const Array<Stored, N>& values) {
    CK_TILE_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < count) *reinterpret_cast<Stored*>(at + i * step) = values[i];
    }
  }
};

/// The types of `Packed<T>`, but a piece is up to `kSize` elements at any distance.
template <class T>
struct Unaligned : ByElement {
  static constexpr bool kTyped = true;
  static constexpr int kSize = Packed<T>::kSize;
  using Acc = float;
  using Index = int;
  using Values = Array<Acc, kSize>;
  using Raw = Array<T, kSize>;

  CK_TILE_DEVICE static Raw fetch(const View& view, const char* at, int count) {
    return load_as<T, kSize>(view, at, count);
  }
  /// One by one, since they were not loaded in pairs.
  template <int N>
  CK_TILE_DEVICE static Array<Acc, N> unpack(const Array<T, N>& raw) {
    return zip([](T value) { return convert_saturating<Acc>(Array<T, 1>{value})[0]; }, raw);
  }
  CK_TILE_DEVICE static Raw pack(const View& /*view*/, const Values& values) {
    return convert<T>(values);
  }

  template <int N>
  CK_TILE_DEVICE static Array<Acc, N> load(const View& view, const char* at, int count) {
    if constexpr (N > 1) {
      if (view.step == 0) return repeat<N>(load<1>(view, at, min(count, 1))[0]);
    }
    if (is_same_v<T, Acc> || view.type == DataType::f32) return load_as<Acc, N>(view, at, count);
    return unpack(load_as<T, N>(view, at, count));
  }
  template <int N>
  CK_TILE_DEVICE static void store(const View& view, char* at, int count,
                                   const Array<Acc, N>& values) {
    if (is_same_v<T, Acc> || view.type == DataType::f32) return store_as(view, at, count, values);
    store_as(view, at, count, convert_saturating<T>(values));
  }
};

/// A piece is up to `kSize` elements of any type, at any distance.
template <class Arithmetic>
struct Strided : ByElement {
  static constexpr bool kTyped = false;
  static constexpr int kSize = kStridedPieceSize<Arithmetic>;
  using Acc = Arithmetic;
  using Index = int64_t;
  using Values = Array<Acc, kSize>;
  using Raw = Values;

  CK_TILE_DEVICE static Raw fetch(const View& view, const char* at, int count) {
    return gather_any(at, view.step, count, view.type);
  }
  CK_TILE_DEVICE static Values unpack(const Raw& raw) { return raw; }
  CK_TILE_DEVICE static Raw pack(const View& view, const Values& values) {
    return round_to(view.type, values);
  }

  template <int N>
  CK_TILE_DEVICE static Array<Acc, N> load(const View& view, const char* at, int count) {
    const Values values = fetch(view, at, min(count, N));
    return generate<N>([&](int i) { return values[i]; });
  }
  template <int N>
  CK_TILE_DEVICE static void store(const View& view, char* at, int count,
                                   const Array<Acc, N>& values) {
    scatter_any(at, view.step, min(count, N), view.type, view.to_integer,
                generate<kSize>([&](int i) { return values[i % N]; }));
  }

  /// It holds code for every type, so a kernel has one copy, as of the two below.
  CK_TILE_OUTLINED static Values gather_any(const char* at, int64_t step, int count,
                                            DataType type) {
    return with_type(type, [&]<class Stored>(Stored) {
      return convert_saturating<Acc>(gather<Stored, kSize>(at, step, count));
    });
  }

 private:
  CK_TILE_OUTLINED static void scatter_any(char* at, int64_t step, int count, DataType type,
                                           ToInteger to_integer, Values values) {
    with_type(type, [&]<class Stored>(Stored) {
      scatter(at, step, count, convert_as<Stored>(to_integer, values));
    });
  }
  CK_TILE_OUTLINED static Values round_to(DataType type, Values values) {
    return with_type(type, [&]<class Stored>(Stored) {
      return convert_saturating<Acc>(convert_saturating<Stored>(values));
    });
  }
};

/// One piece's place. Its functions take the slot of a view, and some a shift in bytes.
template <class AccessType, int Rank>
struct Site {
  using Access = AccessType;
  using Acc = typename Access::Acc;
  using Index = typename Access::Index;
  using Values = typename Access::Values;
  static constexpr int kSize = Access::kSize;

  const SweepArgs& args;
  Array<Index, Rank> at;
  /// The elements that exist.
  int count = kSize;

  /// The piece of this number, counted with the first dimension fastest.
  CK_TILE_DEVICE static Site of(const SweepArgs& args, Index piece) {
    const Space& space = args.space;
    Site site{args, {}};
    Index along_ragged = 0;
    CK_TILE_UNROLL
    for (int d = 0; d < Rank; ++d) {
      if (d >= space.rank) break;
      site.at[d] = space.lengths[d].peel(piece);
      if (d == space.ragged_dim) along_ragged = site.at[d];
    }
    site.count = count_at(space, along_ragged);
    return site;
  }

  CK_TILE_DEVICE static int count_at(const Space& space, Index along_ragged) {
    if constexpr (Access::kPacked) return kSize;
    return along_ragged < static_cast<Index>(space.full_pieces) ? space.full_count
                                                                : space.short_count;
  }

  CK_TILE_DEVICE bool has(int slot) const { return args.views[slot].form != View::Form::absent; }

  /// The first element's value in a coordinate's view.
  CK_TILE_DEVICE Index coordinate(int slot) const {
    const View& view = args.views[slot];
    Index sum = 0;
    CK_TILE_UNROLL
    for (int d = 0; d < Rank; ++d) {
      if constexpr (Access::kTyped) {
        sum += at[d] * view.short_strides[d];
      } else {
        if (d >= args.space.rank) break;
        sum += at[d] * view.strides[d];
      }
    }
    return sum;
  }
  CK_TILE_DEVICE Array<Index, kSize> coordinates(int slot) const {
    const Index first = coordinate(slot);
    return generate<kSize>(
        [&](int i) { return first + i * static_cast<Index>(args.views[slot].step); });
  }

  CK_TILE_DEVICE char* address(int slot) const {
    const View& view = args.views[slot];
    if constexpr (Access::kTyped) {
      char* address = view.data;
      CK_TILE_UNROLL
      for (int d = Rank - 1; d >= 0; --d)
        address = arch::advance(address, at[d], view.short_strides[d]);
      return address;
    } else {
      return view.data + coordinate(slot);
    }
  }

  CK_TILE_DEVICE typename Access::Raw fetch(int slot, int64_t shift = 0) const {
    return Access::fetch(args.views[slot], address(slot) + shift, count);
  }
  template <int N = kSize>
  CK_TILE_DEVICE Array<Acc, N> load(int slot) const {
    return Access::template load<N>(args.views[slot], address(slot), count);
  }
  template <class Stored>
  CK_TILE_DEVICE Array<Stored, kSize> load_as(int slot, int64_t shift = 0) const {
    return Access::template load_as<Stored, kSize>(args.views[slot], address(slot) + shift, count);
  }
  template <int N>
  CK_TILE_DEVICE void store(int slot, const Array<Acc, N>& values, int64_t shift = 0) const {
    Access::store(args.views[slot], address(slot) + shift, count, values);
  }
  CK_TILE_DEVICE void store_like_streamed(int slot, const Values& values) const {
    store_as(slot, convert<typename Access::Element>(values));
  }
  template <class Stored, int N>
  CK_TILE_DEVICE void store_as(int slot, const Array<Stored, N>& values) const {
    Access::store_as(args.views[slot], address(slot), count, values);
  }
};

/// A site, with the values of an operation's streamed inputs, which are its first slots.
template <class Place, int Inputs>
struct Piece : Place {
  typename Place::Values inputs[max(Inputs, 1)];
};

/// A packed piece, for which the loads of `Count` slots from `First` on have started.
template <class Piece, int First, int Count>
struct PieceWithOperands : Piece {
  Array<Chunk, Count> started;

  CK_TILE_DEVICE typename Piece::Values load(int slot) const {
    return Piece::Access::finish_load(this->address(slot), started[slot - First]);
  }
};

}  // namespace ck_tile
