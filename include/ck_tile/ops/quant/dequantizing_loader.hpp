// The portable kernels' loader for quantised operands. A thread brings one run of one row in each
// step, and dequantizes it in its registers on the way to shared memory.
#pragma once

#include "ck_tile/core/with_type.hpp"
#include "ck_tile/ops/gemm/pipeline.hpp"
#include "ck_tile/ops/quant/weights.hpp"

namespace ck_tile {

/// One thread's row, from `first` on for `depth` values.
struct QuantizedRow {
  const QuantizedView* view;
  const char* data;
  const char* scales;
  const char* zeros;
  float inverse;
  int first;
  int depth;

  CK_TILE_DEVICE static QuantizedRow of(const QuantizedView& view, int batch, int row,
                                        float inverse = 1) {
    const int64_t offset = batch * view.batch_stride + view.offset<char>(row, 0);
    return {&view,
            static_cast<const char*>(view.data) + offset * size_of(view.type),
            view.row_of(view.scales, batch, row),
            view.row_of(view.zeros, batch, row),
            inverse,
            0,
            view.length};
  }

  /// This row, whose number is `row`, for `eight` on scales that may be shuffled.
  CK_TILE_DEVICE QuantizedRow with_any_scales(int row) const {
    QuantizedRow moved = *this;
    moved.scales += view->scales.shift_of(view->rows_in_block.divide(row));
    return moved;
  }

  CK_TILE_DEVICE float scale(int k) const {
    return scale_at(view->scales, scales, view->group.divide(k)) * inverse;
  }
  CK_TILE_DEVICE int zero(int k) const {
    if (view->zeros.data == nullptr) return 0;
    return *reinterpret_cast<const int8_t*>(zeros +
                                            view->group.divide(k) * view->zeros.group_stride);
  }

  /// Eight values of any type, from a multiple of 8 on. Those beyond the row are 0.
  CK_TILE_DEVICE Array<float, 8> eight(int k) const {
    const int count = first + depth - k;
    if (count <= 0) return {};
    const Array<float, 8> stored =
        bits_of(view->type) == 4 ? nibbles(k, count) : elements(k, count);
    const auto offset = static_cast<float>(zero(k));
    const float factor =
        scale_at(view->scales, scales, view->scales.place_of(view->group.divide(k))) * inverse;
    return generate<8>([&](int i) { return i < count ? (stored[i] - offset) * factor : 0; });
  }

 private:
  /// Those past `count` repeat the last.
  template <class T, int N>
  CK_TILE_DEVICE Array<T, N> gather(int element, int count) const {
    const T* next = reinterpret_cast<const T*>(data) + view->offset<char>(0, element);
    return generate<N>([&](int i) {
      if (i > 0 && i < arch::opaque(count)) next += view->k_stride;
      return *next;
    });
  }

  CK_TILE_DEVICE Array<float, 8> elements(int k, int count) const {
    if (size_of(view->type) == 2) {
      const auto bits = gather<bf16_t, 8>(k, count);
      return view->type == DataType::bf16 ? convert<float>(bits)
                                          : convert<float>(bit_cast<Array<half_t, 8>>(bits));
    }
    const auto bytes = gather<int8_t, 8>(k, count);
    if (view->type == DataType::i8) return convert<float>(bytes);
    return view->type == DataType::f8_ocp ? convert<float>(bit_cast<Array<f8_ocp_t, 8>>(bytes))
                                          : convert<float>(bit_cast<Array<f8_fnuz_t, 8>>(bytes));
  }

  CK_TILE_DEVICE Array<float, 8> nibbles(int k, int count) const {
    using enum DataType;
    const auto word = bit_cast<Bytes<4>>(gather<uint8_t, 4>(k / 2, (count + 1) / 2));
    const auto widen = [&]<class Weights>(Weights /*any*/) {
      const uint32_t offsets = Weights::offsets({});
      return generate<4>([&](int i) { return Weights::pair(word, i, offsets); });
    };
    Chunk pairs = widen(Widening<bf16, e2m1, WeightFormat::plain>{});
    if (view->format == WeightFormat::int4) pairs = widen(Widening<bf16, i4, WeightFormat::int4>{});
    if (view->format == WeightFormat::int4_interleaved)
      pairs = widen(Widening<bf16, i4, WeightFormat::int4_interleaved>{});
    return convert<float>(bit_cast<Array<bf16_t, 8>>(pairs));
  }
};

/// The general kernel's values, as floats.
struct AnyRun {
  static constexpr int kLength = 8;
  Array<float, kLength> values;

  CK_TILE_DEVICE static AnyRun at(const QuantizedRow& row, int k) { return {row.eight(k)}; }
  CK_TILE_DEVICE Array<Chunk, 2> chunks() const { return bit_cast<Array<Chunk, 2>>(values); }
};

/// Weights of a known type from one aligned load. Beyond the row they are finite.
template <ScaledSpec Spec>
struct VectorRun {
  static constexpr int kLength = 16;
  using T = scalar_t<Spec.gemm.types.a>;
  using Weights = NarrowWeights<Spec>;
  using Packed = Array<typename Weights::Eight, 2>;
  Packed packed;
  int zero;
  float scale;

  CK_TILE_DEVICE static VectorRun at(const QuantizedRow& row, int k) {
    if (k >= row.first + row.depth) return {};
    const int byte = k / values_in(Spec.gemm.types.b);
    const int offset =
        row.view->preshuffled ? byte + (byte & -kChunkBytes) * (kPreshuffledRows - 1) : byte;
    return {*reinterpret_cast<const Packed*>(row.data + offset),
            Weights::kHasZeros ? row.zero(k) : 0, row.scale(k)};
  }

  CK_TILE_DEVICE Array<Chunk, 2> chunks() const {
    const uint32_t offsets = Weights::offsets({zero, zero});
    const auto scales = bit_cast<uint32_t>(convert<T>(repeat<2>(scale)));
    return zip(
        [&](const auto& eight) {
          return generate<4>([&](int i) {
            return arch::multiply_pairs<T>(Weights::pair(eight, i, offsets), scales);
          });
        },
        packed);
  }
};

template <class Run, class Tile, int Threads>
class RunLoader {
  static constexpr int kRuns = Tile::kDepth / Run::kLength;
  static_assert(Tile::kRows * kRuns == Threads);

 public:
  using Fetched = Run;
  static constexpr int kTransfers = 2;

  CK_TILE_DEVICE RunLoader(const QuantizedRow& row, int thread)
      : row_(row), thread_(thread), k_(row.first + thread % kRuns * Run::kLength) {}

  CK_TILE_DEVICE Fetched fetch() {
    const Run run = Run::at(row_, k_);
    k_ += Tile::kDepth;
    return run;
  }

  CK_TILE_DEVICE void commit(const Fetched& run, Tile& tile) const {
    const Array<Chunk, 2> chunks = run.chunks();
    CK_TILE_UNROLL
    for (int i = 0; i < 2; ++i) tile.write(thread_ / kRuns, thread_ % kRuns * 2 + i, chunks[i]);
  }

 private:
  QuantizedRow row_;
  int thread_;
  int k_;
};

/// How the threads of a mixed kernel share out a tile of its weights.
template <ScaledSpec Spec>
struct WeightRows {
  static constexpr bool kIsGeneral = Spec.gemm.b == Access::any;
  using Run = conditional_t<kIsGeneral, AnyRun, VectorRun<Spec>>;
  static constexpr int kThreadsOfARow = Spec.gemm.config.tile.k / Run::kLength;

  CK_TILE_DEVICE static int own() { return arch::thread_id() / kThreadsOfARow; }

  /// The whole block calls this. It sets the factor by which that row's sums must be multiplied.
  CK_TILE_DEVICE static QuantizedRow row(const QuantizedView& view, int batch, int row,
                                         float& factor) {
    const auto found = RowFactor::of<Spec.gemm.types.a, kThreadsOfARow>(view, batch, row);
    if (arch::thread_id() % kThreadsOfARow == 0) factor = found.factor;
    return QuantizedRow::of(view, batch, row, found.inverse);
  }
};

/// For a `GemmPipeline`. A comes as in `Base`, except in the general kernel.
template <ScaledSpec Spec, class Base = PlainOperands<Spec.gemm>>
struct MixedOperands : Base {
  using Rows = WeightRows<Spec>;
  using AView = conditional_t<Rows::kIsGeneral, QuantizedRow, typename Base::AView>;
  using BView = QuantizedRow;
  template <int Side, class Tile, int Threads>
  using Loader = conditional_t<Side == 0 && !Rows::kIsGeneral,
                               typename Base::template Loader<0, Tile, Threads>,
                               RunLoader<typename Rows::Run, Tile, Threads>>;
};

}  // namespace ck_tile
