// Loaders for operands whose places are listed in shared memory, by row and by depth.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/core/with_type.hpp"
#include "ck_tile/ops/conv/args.hpp"
#include "ck_tile/ops/gemm/pipeline.hpp"

namespace ck_tile {

/// The places along the depth lie in a ring of two such pages.
inline constexpr int kPlacesPerPage = 128;

template <bool Windowed>
struct ListedView {
  const MappedOperand* operand;
  const Place* rows;
  const Place* ring;
  int64_t depth;
  /// It only decides which thread reads which chunk.
  int k_stride = operand->along_depth ? 1 : 0;
  const char* data = operand->data;
  ImageBounds bounds = operand->bounds;

  CK_TILE_DEVICE Place place(int row, int k) const {
    return rows[row] + ring[k & (2 * kPlacesPerPage - 1)];
  }
  template <int Size>
  CK_TILE_DEVICE Bytes<Size> load(int row, int k) const {
    const Place at = place(row, k);
    Bytes<Size> value{};
    if (bounds.hold<Windowed>(at)) value = *reinterpret_cast<const Bytes<Size>*>(data + at.offset);
    return value;
  }
  CK_TILE_DEVICE void copy(void* wave_destination, int row, int k, int byte) const {
    const Place at = place(row, k);
    const bool is_held = bounds.hold<Windowed>(at);
    arch::copy_async(wave_destination, data + (is_held ? at.offset + byte : 0), is_held);
  }
};

namespace detail {

template <class View, int Depth>
class ListedWalk {
 public:
  CK_TILE_DEVICE explicit ListedWalk(const View& view) : view_(view) {}

  template <int Size>
  CK_TILE_DEVICE Bytes<Size> load(int row, int k) const {
    return view_.template load<Size>(row, k_ + k);
  }
  CK_TILE_DEVICE void copy(void* wave_destination, int row, int k, int byte) const {
    view_.copy(wave_destination, row, k_ + k, byte);
  }
  CK_TILE_DEVICE void advance() { k_ += Depth; }

 private:
  View view_;
  int k_ = 0;
};

/// Its elements each lie anywhere.
template <class Convert>
class ScatteredChunk {
 public:
  ScatteredChunk() = default;
  template <class View>
  CK_TILE_DEVICE ScatteredChunk(const View& view, int64_t row, int64_t k)
      : elements_(generate<Convert::kElements>([&](int i) {
          return view.template load<kSize>(static_cast<int>(row), static_cast<int>(k) + i);
        })) {}

  CK_TILE_DEVICE Chunk value() const { return Convert::apply(elements_); }

 private:
  static constexpr int kSize = sizeof(typename Convert::Source);
  Array<Bytes<kSize>, Convert::kElements> elements_;
};

/// The same for types that are known only at run time, with an addend.
template <class Real>
class ConvertedChunk {
 public:
  ConvertedChunk() = default;
  template <bool Windowed>
  CK_TILE_DEVICE ConvertedChunk(const ListedView<Windowed>& view, int64_t row, int64_t k)
      : elements_(generate<kElements>([&](int i) {
          const Place at = view.place(static_cast<int>(row), static_cast<int>(k) + i);
          if (!view.bounds.template hold<Windowed>(at)) return Real{0};
          const MappedOperand& operand = *view.operand;
          Real x = read(view.data + at.offset, operand.type);
          if (operand.addend != nullptr) {
            x = merge(operand, x, read(operand.addend + at.offset, operand.type));
          } else if (operand.compute == operand.type) {
            return x;
          }
          return round_to(operand.compute, operand.to_integer, x);
        })) {}

  CK_TILE_DEVICE Chunk value() const { return bit_cast<Chunk>(elements_); }

 private:
  static constexpr int kElements = kChunkBytes / sizeof(Real);

  CK_TILE_OUTLINED static Real read(const char* at, DataType type) {
    return with_type(type, [&]<class T>(T /*any*/) {
      return convert_saturating<Real>(Array<T, 1>{*reinterpret_cast<const T*>(at)})[0];
    });
  }
  CK_TILE_OUTLINED static Real round_to(DataType type, ToInteger to_integer, Real x) {
    return with_type(type, [&]<class T>(T /*any*/) {
      return convert_saturating<Real>(convert_as<T>(to_integer, Array<Real, 1>{x}))[0];
    });
  }
  /// In the same arithmetic in every kernel, so that all multiply the same values.
  CK_TILE_DEVICE static Real merge(const MappedOperand& operand, Real x, Real addend) {
    if constexpr (is_same_v<Real, double>) {
      if (operand.type == DataType::f64 || operand.type == DataType::i32)
        return __builtin_fma(operand.scale, x, addend);
    }
    return __builtin_fmaf(static_cast<float>(operand.scale), static_cast<float>(x),
                          static_cast<float>(addend));
  }

  Array<Real, kElements> elements_;
};

}  // namespace detail

template <GemmSpec Spec, bool Windowed>
struct ListedOperands : PlainOperands<Spec> {
  using AView = ListedView<Windowed>;
  using BView = AView;

  template <Access How, class Convert, class Tile, int Threads,
            class Walk = detail::ListedWalk<AView, Tile::kDepth>>
  using LoaderFor = conditional_t<
      How != Access::any, VectorLoader<Convert, Tile, Threads, How, Spec.config.async, Walk>,
      ChunkwiseLoader<conditional_t<Spec.combines, detail::ConvertedChunk<typename Tile::Element>,
                                    detail::ScatteredChunk<Convert>>,
                      AView, Tile, Threads>>;
  template <int Side, class Tile, int Threads>
  using Loader = LoaderFor<Side == 0 ? Spec.a : Spec.b,
                           typename PlainOperands<Spec>::template Convert<Side>, Tile, Threads>;
};

}  // namespace ck_tile
