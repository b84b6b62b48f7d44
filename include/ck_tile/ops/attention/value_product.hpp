// Weights times values, with the weights straight from registers.
//
// The instruction wants each lane to hold one feature of many keys, and the tile has them the other
// way round. So a lane reads four neighbouring features of each key, and transposes them into
// operands of four instructions: column c of the t-th of those is feature 4 c + t. Keys come in the
// order in which the lanes happen to hold their weights.
#pragma once

#include "ck_tile/ops/attention/fragment.hpp"

namespace ck_tile {

template <class Instruction>
class ValueProduct {
  using T = typename Instruction::Operand;
  using Operand = typename Instruction::AFragment;
  static constexpr int kChunkElements = kChunkBytes / sizeof(T);
  /// On RDNA 3 a lane must have all of a row's weights, and holds only every other one.
  static constexpr bool kSharesWeights = Instruction::kAChunks > Fragment::kSlots;

 public:
  /// The neighbouring features of a row that a lane ends with.
  static constexpr int kRun = 4;
  static constexpr int kSquares = kRun;
  /// The keys and features of one step.
  static constexpr int kKeys = Instruction::kDepthChunks * kChunkElements;
  static constexpr int kFeatures = kSquares * Fragment::kSize;

  template <int N>
  CK_TILE_DEVICE static Operand weights_of(const Array<float, N>& weights, int step) {
    const auto held = generate<Fragment::kSlots>([&](int slot) {
      return pack_bounded<T>(generate<kChunkElements>(
          [&](int e) { return weights[Fragment::index(slot, step * kChunkElements + e)]; }));
    });
    if constexpr (kSharesWeights) {
      const bool is_odd = Fragment::lane_column() != 0;
      const Chunk others = zip([](uint32_t word) { return arch::exchange(word, 16); }, held[0]);
      const auto choose = [&](bool mine) {
        return zip([&](uint32_t own, uint32_t other) { return mine ? own : other; }, held[0],
                   others);
      };
      return {choose(!is_odd), choose(is_odd)};
    } else {
      return held;
    }
  }

  template <class Tile>
  CK_TILE_DEVICE static Array<Operand, kRun> values_of(const Tile& tile, int step, int group,
                                                       int lane = arch::lane_id()) {
    using Run = Bytes<kRun * sizeof(T)>;
    using Stored = Array<typename Tile::Element, kRun>;
    constexpr int kChunkRuns = Tile::kChunkElements / kRun;
    Array<Operand, kRun> operands;
    CK_TILE_UNROLL
    for (int chunk = 0; chunk < Operand::kSize; ++chunk) {
      const int run = group * Fragment::kSize + Instruction::b_chunk(lane, chunk).row;
      const auto keys = generate<kChunkElements>([&](int e) {
        const int key = Fragment::column(Fragment::index(0, step * kChunkElements + e)) +
                        (kSharesWeights ? chunk : Fragment::lane_column());
        const auto* runs =
            reinterpret_cast<const Bytes<sizeof(Stored)>*>(&tile.at(key, run / kChunkRuns));
        return bit_cast<Run>(convert<T>(bit_cast<Stored>(runs[run % kChunkRuns])));
      });
      CK_TILE_UNROLL
      for (int t = 0; t < kRun; ++t)
        operands[t][chunk] = generate<4>([&](int word) { return transposed(keys, t, word); });
    }
    return operands;
  }

  /// Of a lane's `n`-th run.
  CK_TILE_DEVICE static int first_feature(int n) {
    return (Fragment::lane_column() + Fragment::column(Fragment::index(0, n))) * kRun;
  }
  template <class Results>
  CK_TILE_DEVICE static Array<float, kRun> run_of(const Results& results, int slot, int n) {
    constexpr int kHeld = Fragment::kSums / Fragment::kSlots;
    return generate<kRun>(
        [&](int t) { return results[n / kHeld * kSquares + t][Fragment::index(slot, n % kHeld)]; });
  }

  /// Values whose product with the weights is their sum.
  CK_TILE_DEVICE static Operand ones() {
    return repeat<Operand::kSize>(bit_cast<Chunk>(repeat<kChunkElements>(type_convert<T>(1.0F))));
  }

 private:
  /// A word of feature `t`.
  template <class Keys>
  CK_TILE_DEVICE static uint32_t transposed(const Keys& keys, int t, int word) {
    if constexpr (sizeof(T) == 4) return keys[word][t];
    const auto pair = [&](int i) {
      if constexpr (sizeof(T) == 2) {
        return keys[i][t / 2];
      } else {
        return arch::pick_bytes(keys[2 * i][0], keys[2 * i + 1][0], t < 2 ? 0x5140 : 0x7362);
      }
    };
    return arch::pick_bytes(pair(2 * word), pair(2 * word + 1), t % 2 == 0 ? 0x5410 : 0x7632);
  }
};

/// For 16-bit values on NVIDIA, whose loads transpose. Features keep their order.
template <class Instruction>
struct MatrixValueProduct : ValueProduct<Instruction> {
  using Base = ValueProduct<Instruction>;
  static constexpr int kRun = 2;

  template <class Tile>
  CK_TILE_DEVICE static auto values_of(const Tile& tile, int step, int group,
                                       int lane = arch::lane_id()) {
    return generate<Base::kSquares>([&](int square) {
      return Instruction::template load<false, true>(lane, [&](Coord at) -> const Chunk& {
        return tile.read({step * Base::kKeys, 2 * (group * Base::kSquares + square)}, at);
      });
    });
  }

  CK_TILE_DEVICE static int first_feature(int n) {
    return Fragment::lane_column() + Fragment::column(Fragment::index(0, n * kRun));
  }
  template <class Results>
  CK_TILE_DEVICE static Array<float, kRun> run_of(const Results& results, int slot, int n) {
    return generate<kRun>([&](int t) {
      const int i = Fragment::index(slot, n * kRun + t);
      return results[i / Fragment::kSums][i % Fragment::kSums];
    });
  }
};

}  // namespace ck_tile
