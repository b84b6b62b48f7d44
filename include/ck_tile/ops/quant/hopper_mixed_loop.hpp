// Narrow weights on Hopper. They are the instruction's A, and tokens its columns: TMA brings them
// as they are stored, with their scales, and each warp dequantizes its rows in registers.
#pragma once

#include "ck_tile/ops/gemm/hopper/main_loops.hpp"
#include "ck_tile/ops/quant/weights.hpp"

namespace ck_tile {

/// A stage's weights are `Parts` boxes, each from a row of its own. `Spec.gemm` is not swapped yet.
template <ScaledSpec Spec, int Parts>
class NarrowTile {
  static constexpr GemmSpec kComputed = as_computed(Spec.gemm);
  static constexpr HopperLayout kLayout{kComputed};
  static constexpr DataType kWide = Spec.gemm.types.a;
  static constexpr int kPartRows = kLayout.block.m / Parts;
  static constexpr int kRowBytes = kLayout.a.depth_bytes;
  static constexpr int kSlices = kLayout.block.k / HopperWeights::kSlice;
  static constexpr int kPartScales = kPartRows * kSlices;
  static constexpr int kZerosAt = Parts * kPartScales * HopperWeights::kScaleBytes;
  /// Of the lane: two in each band.
  static constexpr int kRows = 2 * kLayout.bands;
  using T = scalar_t<kWide>;
  using Weights = NarrowWeights<Spec>;
  using Ring = StageRing<kComputed>;
  using Stage = typename Ring::Stage;

 public:
  /// The matrix of the batch, and each part's first row in it.
  struct Origin {
    int batch;
    Array<int, Parts> rows;
  };
  using Accumulators = HopperAccumulators<kComputed>;

  CK_TILE_DEVICE static int bytes(const HopperWeights& weights) {
    return kLayout.a.bytes() + Parts * weights.group_bytes;
  }

  /// Where a part's box of weights starts. Preshuffled ones are described as words of 8 bytes.
  CK_TILE_DEVICE static arch::BoxOrigin box_of(const HopperWeights& weights, const Origin& origin,
                                               int part, int step) {
    if (!weights.view.preshuffled) return {step * kRowBytes, origin.rows[part], origin.batch};
    return {step * kRowBytes * kPreshuffledRows / 8, origin.rows[part] / kPreshuffledRows,
            origin.batch};
  }

  CK_TILE_DEVICE static void load(Stage& stage, arch::Mbarrier& full, const HopperWeights& weights,
                                  const Origin& origin, int step, uint64_t policy) {
    const QuantizedView& view = weights.view;
    const int group = view.group.divide(step * kLayout.block.k);
    CK_TILE_UNROLL
    for (int part = 0; part < Parts; ++part) {
      stage.a.load(part * kPartRows * kRowBytes, weights.data, box_of(weights, origin, part, step),
                   full, 1, policy);
      const auto load = [&](int offset, const TensorMap& map, bool is_batched) {
        arch::load_box(
            &stage.scales[offset], map,
            {first_in_box(view, origin.rows[part]), group, is_batched ? origin.batch : 0}, full,
            policy);
      };
      if (view.scales.data != nullptr)
        load(part * kPartScales * HopperWeights::kScaleBytes, weights.scales,
             weights.scales_are_batched);
      if (Weights::kHasZeros && view.zeros.data != nullptr)
        load(kZerosAt + part * kPartScales, weights.zeros, weights.zeros_are_batched);
    }
  }

  /// `rows` are the lane's in the tile. Any may take the place of the instruction's own.
  CK_TILE_DEVICE NarrowTile(const HopperWeights& weights, const Origin& origin,
                            Array<int, kRows> rows)
      : view_(weights.view),
        slice_shift_(weights.slice_shift),
        chunk_stride_(view_.preshuffled ? kPreshuffledRows * kChunkBytes : kChunkBytes) {
    CK_TILE_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const int in_block = rows[i] % kPreshuffledRows;
      const int swizzle = rows[i] * kRowBytes / 128 % (kRowBytes / kChunkBytes);
      offsets_[i] = view_.preshuffled ? (rows[i] - in_block) * kRowBytes + in_block * kChunkBytes
                                      : rows[i] * kRowBytes + swizzle * kChunkBytes;
      parts_[i] = Parts == 1 ? 0 : rows[i] / kPartRows;
      const int first = parts_[i] == 0 ? origin.rows[0] : origin.rows[Parts - 1];
      const int row = first + rows[i] % kPartRows;
      places_[i] = view_.rows_in_block.divide(row) - first_in_box(view_, first);
      factors_[i] =
          RowFactor::of<kWide, 4>(view_, origin.batch, min(row, static_cast<int>(view_.rows) - 1));
    }
  }

  CK_TILE_DEVICE void multiply(Accumulators& acc, Ring& ring, int steps) const {
    // Left undefined, they would keep their registers beside the results.
    acc = {};
    pin_all(acc);
    // The usual group has a loop of its own, which reads and passes around fewer scales.
    constexpr int kUsualRun = Spec.gemm.types.b == DataType::e2m1 ? 2 : kSlices;
    if (1 << slice_shift_ >= kUsualRun) {
      multiply_runs<kUsualRun>(acc, ring, steps);
    } else {
      multiply_runs<1>(acc, ring, steps);
    }
    for_each_accumulator<kBands, kLayout.block.n / 2>(
        [&](int band, int i) { acc[band][i] *= factors_[2 * band + i / 2 % 2].factor; });
  }

 private:
  static constexpr int kBands = kLayout.bands;

  /// For the lane's two rows of a band.
  struct Group {
    uint32_t scales;
    uint32_t offsets;
  };

  /// Dequantizes one half of a stage while the other is multiplied. `Run` slices share a group. The
  /// four lanes that share two rows each read another run's, and pass it to the others.
  template <int Run>
  CK_TILE_DEVICE void multiply_runs(Accumulators& acc, Ring& ring, int steps) const {
    constexpr int kHalf = kSlices / 2;
    constexpr int kRuns = kSlices / Run;
    const auto firsts = generate<ceil_div(kRuns, 4)>([&](int quad) {
      return ((4 * quad + arch::lane_id() % 4) % kRuns * Run >> slice_shift_) * kPartRows;
    });
    int previous = 0;
    ring.consume(steps, [&](const Stage& stage, int index, int step) {
      const auto read = groups_of(stage, firsts);
      CK_TILE_UNROLL
      for (int first = 0; first < kSlices; first += kHalf) {
        const auto groups = generate<ceil_div(kHalf, Run) * kBands>([&](int i) {
          const int run = first / Run + i / kBands;
          const Group& own = read[run / 4 * kBands + i % kBands];
          if (kRuns == 1) return own;
          return Group{arch::shuffle_in_quad(own.scales, run % 4),
                       Weights::kHasZeros ? arch::shuffle_in_quad(own.offsets, run % 4) : 0};
        });
        auto a = generate<kHalf * kBands>([&](int i) {
          const int band = i % kBands;
          return fragment(stage, groups[i / kBands / Run * kBands + band], band,
                          first + i / kBands);
        });
        arch::pin(reinterpret_cast<Bytes<sizeof(a)>&>(a));
        arch::wgmma_begin();
        CK_TILE_UNROLL
        for (int i = 0; i < a.kSize; ++i) {
          const int slice = first + i / kBands;
          const uint64_t b = stage.b[0].descriptor(0) +
                             slice / 4 * (kLayout.b.bytes() / kChunkBytes) +
                             slice % 4 * Ring::BTile::kSliceAdvance;
          arch::wgmma<kWide, false>(acc[i % kBands], a[i], b, 1);
        }
        arch::wgmma_commit();
        arch::wgmma_wait<1>();
        if (first == 0 && step > 0) ring.release(previous);
      }
      previous = index;
    });
    arch::wgmma_wait<0>();
    pin_all(acc);
    ring.release(previous);
  }

  CK_TILE_DEVICE static int first_in_box(const QuantizedView& view, int row) {
    return view.rows_in_block.divide(row) & -kChunkBytes;
  }

  /// For each of `firsts`, the places of groups in a box of scales, and each band.
  template <int Count>
  CK_TILE_DEVICE Array<Group, Count * kBands> groups_of(const Stage& stage,
                                                        const Array<int, Count>& firsts) const {
    const auto of_rows = [&](int i, auto read) {
      return generate<2>([&](int half) {
        const int row = 2 * (i % kBands) + half;
        return read(row, firsts[i / kBands] + places_[row]);
      });
    };
    auto groups = with_scales(view_.scales, [&](auto read) {
      const auto scale = [&](int row, int place) {
        const int part = parts_[row] * kPartScales * HopperWeights::kScaleBytes;
        return read(&stage.scales[part + place * read.kBytes]) * factors_[row].inverse;
      };
      return generate<Count * kBands>(
          [&](int i) { return Group{bit_cast<uint32_t>(convert<T>(of_rows(i, scale))), 0}; });
    });
    if constexpr (Weights::kHasZeros) {
      const auto zero = [&](int row, int place) {
        const char stored = stage.scales[kZerosAt + parts_[row] * kPartScales + place];
        return view_.zeros.data == nullptr ? 0 : int{static_cast<int8_t>(stored)};
      };
      CK_TILE_UNROLL
      for (int i = 0; i < groups.kSize; ++i) groups[i].offsets = Weights::offsets(of_rows(i, zero));
    }
    return groups;
  }

  /// The four lanes of a row read the same weights, and each widens another pair of every eight.
  CK_TILE_DEVICE Chunk fragment(const Stage& stage, Group group, int band, int slice) const {
    using Eight = typename Weights::Eight;
    constexpr int kInChunk = kChunkBytes / sizeof(Eight);
    return generate<4>([&](int i) {
      const int row = i % 2;
      const int eight = 2 * slice + i / 2;
      const int offset = offsets_[2 * band + row] ^ (eight / kInChunk * chunk_stride_);
      const auto packed = bit_cast<Array<Eight, kInChunk>>(
          *reinterpret_cast<const Chunk*>(reinterpret_cast<const char*>(&stage.a) + offset));
      const auto twice = [&](uint32_t two) {
        return arch::pick_bytes(two, 0, row == 0 ? 0x1010 : 0x3232);
      };
      return arch::multiply_pairs<T>(
          Weights::pair(packed[eight % kInChunk], arch::lane_id() % 4, twice(group.offsets)),
          twice(group.scales));
    });
  }

  const QuantizedView& view_;
  int slice_shift_;
  int chunk_stride_;
  /// Of the rows in a box of scales.
  Array<int, kRows> places_;
  Array<int, kRows> parts_;
  /// Of each row's first chunk. An exclusive or leads to the others, swizzled or preshuffled.
  Array<int, kRows> offsets_;
  Array<RowFactor, kRows> factors_;
};

}  // namespace ck_tile
