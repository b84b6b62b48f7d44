// Quantises weights and packs them. A wave takes a group of one column at a time.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/core/with_type.hpp"
#include "ck_tile/ops/quant/args.hpp"

namespace ck_tile {

template <DataType F8>
class PackWeights {
 public:
  using Args = PackWeightsArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = Args::kThreads;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    constexpr int kWaves = kThreads / arch::kWaveSize;
    const auto depth = static_cast<int>(args.from.depth);
    const int groups = ceil_div(depth, args.group_size);
    arch::await_earlier_kernels();
    for (int64_t item = arch::block_id() * kWaves + arch::wave_id(); item < args.from.rows * groups;
         item += int64_t{arch::block_count()} * kWaves) {
      const int64_t row = item / groups;
      const auto group = static_cast<int>(item % groups);
      const int begin = group * args.group_size;
      const int end = begin + min(args.group_size, depth - begin);
      float scale = 1;
      if (args.scales.data != nullptr) {
        scale = scale_of(args, row, begin, end);
        if (arch::lane_id() == 0)
          *static_cast<float*>(args.scales.from<float>(0, group, row).data) = scale;
      }
      const int per = per_byte(args.format);
      for (int byte = begin / per + arch::lane_id(); byte * per < end; byte += arch::kWaveSize) {
        const void* to = args.to.from<uint8_t>(0, row, byte, args.to.depth).data;
        *static_cast<uint8_t*>(const_cast<void*>(to)) = packed(args, row, byte, scale);
      }
    }
  }

 private:
  CK_TILE_DEVICE static float weight(const Args& args, int64_t row, int k) {
    if (k >= args.from.depth) return 0;
    return with_type(args.type, [&]<class T>(T /*any*/) {
      const Array<T, 1> stored{static_cast<const T*>(args.from.data)[args.from.offset<T>(row, k)]};
      return convert_saturating<float>(stored)[0];
    });
  }

  CK_TILE_DEVICE static float scale_of(const Args& args, int64_t row, int begin, int end) {
    // Magnitudes order as their bits do, and NaN comes last.
    uint32_t most = 0;
    for (int k = begin + arch::lane_id(); k < end; k += arch::kWaveSize)
      most = max(most, bit_cast<uint32_t>(weight(args, row, k)) & 0x7fffffff);
    for (int bit = 1; bit < arch::kWaveSize; bit *= 2) most = max(most, arch::exchange(most, bit));
    using Format = detail::FloatFormat<F8>;
    const float of_integers = args.format == WeightFormat::plain ? 127 : 7;
    const float largest = args.in_integers ? of_integers : Format::decode(Format::kLargest);
    return arch::max_or_nan(bit_cast<float>(most) / largest, 0x1p-126F);
  }

  CK_TILE_DEVICE static uint8_t packed(const Args& args, int64_t row, int byte, float scale) {
    const auto integer = [&](int k, int half_range) {
      const int whole = arch::round_to_i8(weight(args, row, k) / scale);
      return max(-half_range, min(whole, half_range - 1));
    };
    if (!args.in_integers) return SmallFloat<F8>(weight(args, row, byte) / scale).bits;
    if (args.format == WeightFormat::plain) return integer(byte, 128);
    const bool interleaved = args.format == WeightFormat::int4_interleaved;
    const int low = interleaved ? byte / 4 * 8 + byte % 2 * 4 + byte / 2 % 2 : 2 * byte + 1;
    return (integer(interleaved ? low + 2 : low - 1, 8) + 8) << 4 | (integer(low, 8) + 8);
  }
};

}  // namespace ck_tile
