// Convolutions whose groups are narrower than a matrix instruction. Neighbouring groups form a
// bundle of 16 channels, whose filter is block-diagonal.
#pragma once

#include "ck_tile/ops/conv/channel_epilogue.hpp"
#include "ck_tile/ops/conv/patch.hpp"
#include "ck_tile/ops/gemm/block_gemm.hpp"
#include "ck_tile/ops/gemm/tiles.hpp"

namespace ck_tile {
namespace detail {

/// Each wave takes one of the block's bundles, and a share of the other work.
template <GemmTypes Types>
struct Bundles {
  using Args = SmallGroupsArgs;
  using T = scalar_t<Types.a>;
  using Warp = WarpGemm<Types>;
  using Convert = Conversion<T, scalar_t<Types.compute>, typename Warp::Operand>;
  static constexpr int kThreads = Patch::kThreads;
  static constexpr int kBundle = Args::kBundle;
  static constexpr int kVector = kChunkBytes / sizeof(T);
  static constexpr int kBlockChannels = Args::kBlockBytes / sizeof(T);
  static constexpr int kBundles = kBlockChannels / kBundle;
  static constexpr int kShares = kThreads / arch::kWaveSize / kBundles;
  static constexpr int kDepth = Warp::kDepthChunks * kVector;

  /// As the instruction sees it.
  CK_TILE_DEVICE static float rounded(T value) {
    return convert<float>(convert<scalar_t<Types.compute>>(repeat<2>(value)))[0];
  }
};

/// An operand of a `BlockGemm`, whose chunks are `chunk_at(row, chunk)`.
template <class ChunkAt>
struct ComputedTile {
  ChunkAt chunk_at;
  CK_TILE_DEVICE Chunk read(int first_row, int row, int chunk) const {
    return chunk_at(first_row + row, chunk);
  }
};
template <class ChunkAt>
CK_TILE_DEVICE ComputedTile<ChunkAt> tile_of(ChunkAt chunk_at) {
  return {chunk_at};
}

/// The same for an `AcrossTile` of 16-bit values, whose chunks are `chunk_at(k, chunk)`.
template <class ChunkAt>
struct ComputedAcrossTile {
  static constexpr int kChunkElements = kChunkBytes / 2;
  ChunkAt chunk_at;
  CK_TILE_DEVICE const Chunk& read(int first_k, int k, int chunk) const {
    return chunk_at(first_k + k, chunk);
  }
};

}  // namespace detail

template <class ChunkAt>
inline constexpr bool kIsAcross<detail::ComputedAcrossTile<ChunkAt>> = true;

/// Writes `dense_filter`. A block takes one output channel.
template <class T>
struct DenseFilter {
  using Args = SmallGroupsArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 256;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    const int output = arch::block_id();
    const int depth = args.padded_taps() * Args::kBundle;
    arch::await_earlier_kernels();
    for (int k = arch::thread_id(); k < depth; k += kThreads) {
      int tap = k / Args::kBundle;
      const int input = k % Args::kBundle - (output % Args::kBundle & -args.width);
      T value{};
      if (output < args.channels && tap < args.taps && input >= 0 && input < args.width) {
        int64_t offset = output / args.width * args.filter_strides[0] +
                         output % args.width * args.filter_strides[1] +
                         input * args.filter_strides[2];
        CK_TILE_ROLLED
        for (int d = 0; d < 3; ++d)
          offset += args.axes[d].taps.peel(tap) * args.axes[d].filter_stride;
        value = static_cast<const T*>(args.filter)[offset];
      }
      static_cast<T*>(args.dense_filter)[int64_t{output} * depth + k] = value;
    }
  }
};

/// The forward pass, and the input's gradient. A block takes one tile.
template <GemmTypes Types>
class SmallGroups : detail::Bundles<Types> {
  using Base = detail::Bundles<Types>;
  using Base::kBlockChannels, Base::kBundle, Base::kBundles, Base::kVector;
  using typename Base::Convert, typename Base::T;
  static constexpr int kWavePositions = SmallGroupsArgs::kPositions / Base::kShares;
  /// The pixels are B, whose chunks `mma.sync` takes as they were loaded.
  using Wave = BlockGemm<typename Base::Warp, TileShape{kBundle, kWavePositions, Base::kDepth},
                         arch::kWaveSize>;
  using Values = Array<float, kVector>;

 public:
  using Args = SmallGroupsArgs;
  using Base::kThreads;
  static constexpr int kMinBlocks = Base::Warp::kInstructions == 0 ? 2 : 3;
  struct Shared {
    Patch patch;
    union {
      Patch::Pixels pixels;
      Array<Array<float, kBlockChannels + 4>, Args::kPositions> sums;
    };
  };

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    int tile = arch::block_id();
    const int block_channel = args.channel_tiles.peel(tile) * kBlockChannels;
    shared.patch.describe(args, tile);
    Patch::clear_last(shared.pixels);
    arch::block_barrier();
    arch::await_earlier_kernels();
    Patch::load<Convert>(args, shared.patch.pixels, args.image, block_channel, &shared.pixels[0]);
    arch::block_barrier();
    multiply(args, block_channel, shared);
    arch::block_barrier();
    store(arch::reread(args), block_channel, shared);
  }

 private:
  CK_TILE_DEVICE static const T* dense_filter(const Args& args, int channel) {
    return static_cast<const T*>(args.dense_filter) +
           int64_t{channel} * args.padded_taps() * kBundle;
  }

  CK_TILE_DEVICE static void multiply(const Args& args, int block_channel, Shared& shared) {
    const Coord origin{arch::wave_id() / kBundles * kWavePositions,
                       arch::wave_id() % kBundles * kBundle};
    const char* pixels = reinterpret_cast<const char*>(&shared.pixels) + origin.col * sizeof(T);
    const Wave wave;
    const int depth = args.padded_taps() * kBundle;
    typename Wave::Sums sums{};
    CK_TILE_ROLLED
    for (int k = 0; k < depth; k += Base::kDepth) {
      const auto a = detail::tile_of([&](int row, int chunk) {
        const T* filter = dense_filter(args, block_channel + origin.col + row);
        return Convert::apply(reinterpret_cast<const Chunk*>(filter + k)[chunk]);
      });
      const auto b = detail::tile_of([&](int row, int chunk) {
        const uint32_t first = k + chunk * kVector;
        return *reinterpret_cast<const Chunk*>(
            pixels + shared.patch.under(origin.row + row, first / kBundle) +
            first % kBundle * sizeof(T));
      });
      wave.multiply(sums, a, b);
    }
    arch::block_barrier();
    wave.for_each_sum(sums, [&](Coord at, float sum) {
      shared.sums[origin.row + at.col][origin.col + at.row] = sum;
    });
  }

  /// From the channel's own group alone.
  CK_TILE_DEVICE static float exact_sum(const Args& args, const Patch& patch, int position,
                                        int channel) {
    const int group = channel & -args.width;
    const T* filter = dense_filter(args, channel) + group % kBundle;
    float sum = 0;
    CK_TILE_ROLLED
    for (int tap = 0; tap < args.taps; ++tap, filter += kBundle) {
      const int64_t offset = patch.pixels[patch.under(position, tap) / sizeof(Patch::Pixel)];
      if (offset == Patch::kAbsent) continue;
      const T* x = static_cast<const T*>(args.image) + offset + group;
      CK_TILE_ROLLED
      for (int i = 0; i < args.width; ++i) sum += Base::rounded(x[i]) * Base::rounded(filter[i]);
    }
    return sum;
  }

  CK_TILE_DEVICE static void store(const Args& args, int block_channel, Shared& shared) {
    const int col = arch::thread_id() % Patch::kChunks * kVector;
    const int channel = block_channel + col;
    if (channel >= args.channels) return;
    const ChannelEpilogue<T, kVector> epilogue(
        args.epilogue, generate<kVector>([&](int i) { return channel + i; }));
    CK_TILE_ROLLED
    for (int row = arch::thread_id() / Patch::kChunks; row < Args::kPositions;
         row += kThreads / Patch::kChunks) {
      const int64_t offset = shared.patch.positions[row];
      if (offset == Patch::kAbsent) continue;
      float* const sums = &shared.sums[row][col];
      float largest = 0;
      const Values first = *reinterpret_cast<const Values*>(sums);
      CK_TILE_UNROLL
      for (int i = 0; i < kVector; ++i) largest = arch::max_or_nan(largest, first[i]);
      // The filter's zeros turn another group's infinity into NaN.
      CK_TILE_ROLLED
      for (int i = 0; i < (largest == largest ? 0 : kVector); ++i) {
        const float sum = sums[i];
        if (sum != sum) sums[i] = exact_sum(args, shared.patch, row, channel + i);
      }
      *reinterpret_cast<Chunk*>(static_cast<T*>(args.result) + offset + channel) = bit_cast<Chunk>(
          epilogue.apply(args.epilogue, Values{*reinterpret_cast<const Values*>(sums)}));
    }
  }
};

/// The filter's gradient. For each tap it computes a bundle's whole square, and keeps the groups'.
template <GemmTypes Types>
class SmallGroupsGradient : detail::Bundles<Types> {
  using Base = detail::Bundles<Types>;
  using Base::kBlockChannels, Base::kBundle, Base::kBundles, Base::kShares, Base::kVector;
  using typename Base::Convert, typename Base::T, typename Base::Warp;
  using Wave = BlockGemm<Warp, TileShape{kBundle, kBundle, Base::kDepth}, arch::kWaveSize>;
  static constexpr int kWaveTaps = SmallGroupsArgs::kBlockTaps / kShares;
  using Sums = Array<typename Wave::Sums, kWaveTaps>;

 public:
  using Args = SmallGroupsArgs;
  using Base::kThreads;
  static constexpr int kMinBlocks = 2;
  struct Shared {
    Patch patch;
    Patch::Pixels pixels;
    Array<Patch::Pixel, Args::kPositions> dy;
  };

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    int split = arch::block_id();
    const int block_channel = args.channel_tiles.peel(split) * kBlockChannels;
    const int first_tap =
        args.tap_tiles.peel(split) * Args::kBlockTaps + arch::wave_id() / kBundles;
    const int col = arch::wave_id() % kBundles * kBundle;
    Sums sums{};
    Patch::clear_last(shared.pixels);
    arch::await_earlier_kernels();
    CK_TILE_ROLLED
    for (int tile = split; tile < args.tiles; tile += args.splits) {
      shared.patch.describe(arch::reread(args), tile);
      arch::block_barrier();
      Patch::load<Convert>(args, shared.patch.pixels, args.image, block_channel, &shared.pixels[0]);
      Patch::load<Convert>(args, shared.patch.positions, args.result, block_channel, &shared.dy[0]);
      arch::block_barrier();
      multiply(args, shared, col, first_tap, sums);
      arch::block_barrier();
    }
    store(arch::reread(args), split, block_channel + col, first_tap, sums);
  }

 private:
  /// An operand whose rows are the channels from `col` on, and whose K counts positions.
  template <class OffsetOf>
  CK_TILE_DEVICE static auto by_channel(const void* pixels, int col, OffsetOf offset_of) {
    const char* first = static_cast<const char*>(pixels) + col * sizeof(T);
    if constexpr (kLoadsMatrices<Warp> && sizeof(T) == 2) {
      const auto chunk_at = [=](int position, int chunk) -> const Chunk& {
        return reinterpret_cast<const Chunk*>(first + offset_of(position))[chunk];
      };
      return detail::ComputedAcrossTile<decltype(chunk_at)>{chunk_at};
    } else {
      // Neighbouring lanes take neighbouring positions, which lie in other banks.
      return detail::tile_of([=](int channel, int chunk) {
        return bit_cast<Chunk>(generate<kVector>([&](int i) {
          return reinterpret_cast<const T*>(first +
                                            offset_of(i * Warp::kDepthChunks + chunk))[channel];
        }));
      });
    }
  }

  CK_TILE_DEVICE static void multiply(const Args& args, const Shared& shared, int col,
                                      int first_tap, Sums& sums) {
    const Wave wave;
    CK_TILE_ROLLED
    for (int k = 0; k < Args::kPositions; k += Base::kDepth) {
      const auto dy = wave.load_a(by_channel(
          &shared.dy, col, [&](int position) { return (k + position) * sizeof(Patch::Pixel); }));
      CK_TILE_UNROLL
      for (int i = 0; i < kWaveTaps; ++i) {
        const int tap = first_tap + i * kShares;
        if (tap >= args.taps) break;
        wave.multiply(sums[i], dy, by_channel(&shared.pixels, col, [&](int position) {
                        return shared.patch.under(k + position, tap);
                      }));
      }
    }
  }

  CK_TILE_DEVICE static void store(const Args& args, int split, int channel, int first_tap,
                                   const Sums& sums) {
    float* const to = static_cast<float*>(args.filter) +
                      (int64_t{split} * args.channels + channel) * args.taps * args.width;
    const Wave wave;
    CK_TILE_UNROLL
    for (int i = 0; i < kWaveTaps; ++i) {
      const int tap = first_tap + i * kShares;
      if (tap >= args.taps) break;
      wave.for_each_sum(sums[i], [&](Coord at, float sum) {
        if ((at.row ^ at.col) < args.width && channel + at.row < args.channels)
          to[(at.row * args.taps + tap) * args.width + (at.col & (args.width - 1))] = sum;
      });
    }
  }
};

}  // namespace ck_tile
