// Depthwise convolution. A thread keeps the filters of a few channels in registers, and walks down
// a strip of the image. Each row that it loads feeds a ring with every row of the result that it
// reaches.
#pragma once

#include "ck_tile/ops/conv/channel_epilogue.hpp"
#include "ck_tile/ops/conv/stencil_args.hpp"

namespace ck_tile {

/// For the filter's `Gradient`, the ring holds rows of dy and the filters are the accumulators.
/// Taps that the filter lacks are skipped, since a zero would spread an infinity.
template <class T, StencilConfig Config, bool Gradient>
class Stencil {
  static constexpr int kSize = Config.size;
  static constexpr int kStride = Config.stride;
  static constexpr int kChannels = Config.channels();
  static constexpr int kColumns = Config.columns();
  static constexpr int kSpan = (kColumns - 1) * kStride + kSize;
  static constexpr int kSlots = ceil_div(kSize, kStride);
  static constexpr int kBlockChannels = StencilConfig::kMostLanes * kChannels;

  using Values = Array<float, kChannels>;
  using Elements = Array<T, kChannels>;
  /// A pixel's channels as they were loaded, so that nothing waits for the load.
  using Raw =
      conditional_t<Config.channels_last, Bytes<sizeof(Elements)>, Array<uint32_t, kChannels>>;
  using Filters = Array<Array<Values, kSize>, kSize>;
  using ResultRow = Array<Values, kColumns>;

 public:
  using Args = StencilArgs;
  static constexpr int kThreads = StencilConfig::kThreads;
  static constexpr int kMinBlocks = Config.blocks_per_sm();
  using Shared = conditional_t<Gradient, Array<Array<Values, kThreads>, kSize>,
                               Array<Array<float, kBlockChannels>, kSize * kSize>>;

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    const Place place(args, arch::thread_id());
    Filters filters{};
    arch::await_earlier_kernels();
    if constexpr (!Gradient) filters = load_filters(args, place, shared);
    const ChannelEpilogue<T, kChannels> epilogue(
        Gradient ? CommonEpilogueArgs{} : args.epilogue,
        generate<kChannels>([&](int i) { return min(place.channel + i, args.channels - 1); }));
    if (place.worker < args.workers && place.channel < args.channels) {
      CK_TILE_ROLLED
      for (int item = place.split * args.workers + place.worker; item < args.items;
           item += args.splits * args.workers) {
        Strip strip(arch::reread(args), place, item);
        if constexpr (kSize == 3 && !Gradient && Config.channels_last) {
          if (args.across.taps == kSize && args.down.taps == kSize) {
            strip.template walk<true>(filters, epilogue);
            continue;
          }
        }
        strip.template walk<false>(filters, epilogue);
      }
    }
    if constexpr (Gradient) store_gradient(arch::reread(args), filters, shared);
  }

 private:
  struct Place {
    int split;
    int worker;
    int block_channel;
    /// The first of this thread's.
    int channel;

    CK_TILE_DEVICE Place(const Args& args, int thread) : split(arch::block_id()), worker(thread) {
      block_channel =
          args.channel_tiles.peel(split) * static_cast<int>(args.lanes.value) * kChannels;
      channel = block_channel + args.lanes.peel(worker) * kChannels;
    }
  };

  /// The ring's last slot gives the result, so a short filter takes the last rows. dy enters at
  /// the first.
  CK_TILE_DEVICE static int first_filter_row(const Args& args) {
    return Gradient ? 0 : kSize - args.down.taps;
  }

  template <int N>
  CK_TILE_DEVICE static Array<float, N> upcast(const Args& args, const Array<T, N>& elements) {
    if constexpr (is_same_v<T, float>) {
      if (args.rounds_to_tf32) return bit_cast<Array<float, N>>(convert<tf32_t>(elements));
    }
    return convert<float>(elements);
  }

  /// Through shared memory, since a thread's taps lie far from its neighbour's.
  CK_TILE_DEVICE static Filters load_filters(const Args& args, const Place& place, Shared& shared) {
    constexpr int kTaps = kSize * kSize;
    const int count = static_cast<int>(args.lanes.value) * kChannels * kTaps;
    const auto& filter = args.filter;
    // All loads start before any is used.
    const auto index = [&](int n) { return min(n * kThreads + arch::thread_id(), count - 1); };
    const auto values = generate<ceil_div(kBlockChannels * kTaps, kThreads)>([&](int n) {
      const int i = index(n);
      const int channel = min(place.block_channel + i / kTaps, args.channels - 1);
      const int row = max(i % kTaps / kSize - first_filter_row(args), 0);
      const int column = min(i % kSize, args.across.taps - 1);
      const char* tap = arch::advance(filter.data + row * filter.row, column, filter.column);
      return *reinterpret_cast<const T*>(tap + int64_t{channel} * filter.channel);
    });
    CK_TILE_UNROLL
    for (int n = 0; n < values.kSize; ++n) {
      const int i = n * kThreads + arch::thread_id();
      if (i < count) shared[i % kTaps][i / kTaps] = upcast(args, repeat<2>(values[n]))[0];
    }
    arch::block_barrier();
    return bit_cast<Filters>(generate<kTaps>([&](int tap) {
      return *reinterpret_cast<const Values*>(&shared[tap][place.channel - place.block_channel]);
    }));
  }

  /// Adds up the block's workers, in order.
  CK_TILE_DEVICE static void store_gradient(const Args& args, const Filters& sums, Shared& shared) {
    const int lanes = static_cast<int>(args.lanes.value);
    const auto& to = args.filter;
    CK_TILE_UNROLL
    for (int row = 0; row < kSize; ++row) {
      if (row >= args.down.taps) break;
      arch::block_barrier();
      CK_TILE_UNROLL
      for (int column = 0; column < kSize; ++column)
        shared[column][arch::thread_id()] = sums[row][column];
      arch::block_barrier();
      CK_TILE_ROLLED
      for (int i = arch::thread_id(); i < lanes * args.across.taps * kChannels; i += kThreads) {
        int column = i / kChannels;
        const int lane = args.lanes.peel(column);
        float total = 0;
        CK_TILE_ROLLED
        for (int worker = 0; worker < args.workers; ++worker)
          total += shared[column][worker * lanes + lane][i % kChannels];
        const Place place(args, lane);
        const int64_t channel = place.channel + i % kChannels;
        if (channel >= args.channels) continue;
        *reinterpret_cast<float*>(to.data + place.split * to.batch + channel * to.channel +
                                  row * to.row + int64_t{column} * to.column) = total;
      }
    }
  }

  class Strip {
   public:
    CK_TILE_DEVICE Strip(const Args& args, const Place& place, int item)
        : args_(args), channels_left_(args.channels - place.channel) {
      const int column = args.column_tiles.peel(item) * kColumns;
      const int row = args.strips.peel(item) * args.strip_rows;
      const auto start = [&](const Args::Tensor& tensor, int x, int64_t down) {
        char* const in_row = arch::advance(tensor.data + item * tensor.batch, x, tensor.column);
        return arch::advance(in_row + down, place.channel, tensor.channel);
      };
      // The first step starts with a whole slot of the filter's rows.
      const int rows_above = first_filter_row(args) % kStride;
      image_ =
          start(args.image, column * kStride, row * args.image_step - rows_above * args.image.row);
      result_ = start(args.result, column, row * args.result.row);
      y_ = args.down.first + row * kStride - rows_above;
      rows_ = min(args.strip_rows, args.down.positions - row);
      columns_ = min(kColumns, args.across.positions - column);
      const int x = args.across.first + column * kStride;
      const int end = min((columns_ - 1) * kStride + args.across.taps, args.across.length - x);
      inside_ = ((1 << max(end, 0)) - 1) & -(1 << min(max(-x, 0), kSpan));
      nearest_ =
          generate<kSpan>([&](int i) { return min(max(i, -x), args.across.length - 1 - x); });
    }

    /// A `Dense` walk has all taps. It also feeds the rows that it never stores, to save branches.
    template <bool Dense>
    CK_TILE_DEVICE void walk(Filters& filters, const ChannelEpilogue<T, kChannels>& epilogue) {
      const int first_row = Dense ? 0 : first_filter_row(args_);
      const int first_slot = first_row / kStride;
      const int delay =
          (Dense ? kSize - 1 : first_row + args_.down.taps - 1) / kStride - first_slot;
      Array<ResultRow, kSlots> ring{};
      Loads next = fetch(true, true);
      CK_TILE_ROLLED
      for (int step = 0; step < rows_ + delay; ++step) {
        const auto x = zip([&](const auto& row) { return unpack(row); }, next.image);
        if constexpr (Gradient) {
          ring = generate<kSlots>([&](int i) { return i == 0 ? unpack(next.dy) : ring[i - 1]; });
        }
        next = fetch(step + 1 < rows_ + delay, step + 1 < rows_);

        CK_TILE_UNROLL
        for (int slot = kSlots - 1; slot >= 0; --slot) {
          const int age = slot - first_slot;
          if (!Dense && (age < 0 || age > min(step, delay) || step - age >= rows_)) continue;
          // The first product moves the row on, at no cost.
          if constexpr (!Gradient) ring[slot] = slot == 0 ? ResultRow{} : ring[slot - 1];
          CK_TILE_UNROLL
          for (int row = slot * kStride; row < min((slot + 1) * kStride, kSize); ++row) {
            if (kStride == 1 || Gradient || row >= first_row)
              multiply<Dense>(ring[slot], x[row % kStride], filters[row]);
          }
        }
        if (!Gradient && step >= delay) store(ring[kSlots - 1], epilogue);
      }
    }

   private:
    template <int N>
    struct Pixels {
      Array<Raw, N> raw;
      /// A bit for each. The others count as zeros.
      int wanted;
    };
    struct Loads {
      Array<Pixels<kSpan>, kStride> image;
      Pixels<kColumns> dy;
    };

    template <bool Dense>
    CK_TILE_DEVICE void multiply(ResultRow& result, const Array<Values, kSpan>& x,
                                 Array<Values, kSize>& taps) const {
      if constexpr (Gradient) {
        CK_TILE_UNROLL
        for (int j = 0; j < kColumns; ++j) {
          if (j > 0 && j >= columns_) break;
          CK_TILE_UNROLL
          for (int s = 0; s < kSize; ++s) taps[s] = taps[s] + result[j] * x[j * kStride + s];
        }
      } else {
        const auto add_taps = [&](int count) {
          CK_TILE_UNROLL
          for (int s = 0; s < kSize; ++s) {
            if (s > 0 && s >= count) break;
            CK_TILE_UNROLL
            for (int j = 0; j < kColumns; ++j) result[j] = result[j] + taps[s] * x[j * kStride + s];
          }
        };
        // The usual filter needs no branch for each tap.
        Dense || args_.across.taps == kSize ? add_taps(kSize) : add_taps(args_.across.taps);
      }
    }

    /// A channel past the last repeats the first.
    CK_TILE_DEVICE char* element(char* pixel, const Args::Tensor& tensor, int i) const {
      return arch::advance(pixel, i < channels_left_ ? i : 0, tensor.channel);
    }

    /// With channels last, it loads `nearest` pixels in the place of those that do not exist: after
    /// a conditional load, NVIDIA's assembler may wait for it at once.
    template <int N>
    CK_TILE_DEVICE Pixels<N> load(char* row, const Args::Tensor& tensor, int wanted,
                                  const Array<int, N>& nearest) const {
      char* const first = wanted == 0 ? args_.first_pixel : row;
      const int stride = wanted == 0 ? 0 : tensor.column;
      const auto load_pixel = [&](int column) {
        if constexpr (Config.channels_last) {
          return *reinterpret_cast<const Raw*>(arch::advance(first, nearest[column], stride));
        } else {
          if ((wanted >> column & 1) == 0) return Raw{};
          return generate<kChannels>([&](int i) {
            return detail::load_bits<T>(element(row, tensor, i) + column * sizeof(T));
          });
        }
      };
      return {generate<N>(load_pixel), wanted};
    }

    CK_TILE_DEVICE Loads fetch(bool wants_image, bool wants_dy) {
      Loads loads{};
      CK_TILE_UNROLL
      for (int i = 0; i < kStride; ++i, ++y_) {
        const bool is_read =
            wants_image && i < args_.down.taps && y_ >= 0 && y_ < args_.down.length;
        loads.image[i] =
            load<kSpan>(image_ + i * args_.image.row, args_.image, is_read ? inside_ : 0, nearest_);
      }
      image_ += args_.image_step;
      if constexpr (Gradient) {
        loads.dy = load<kColumns>(result_, args_.result, wants_dy ? (1 << columns_) - 1 : 0,
                                  generate<kColumns>([&](int i) { return min(i, columns_ - 1); }));
        result_ += args_.result.row;
      }
      return loads;
    }

    template <int N>
    CK_TILE_DEVICE Array<Values, N> unpack(const Pixels<N>& loaded) const {
      using Row = Array<Values, N>;
      const auto pixels = generate<N>([&](int i) {
        const bool is_zero = Config.channels_last && (loaded.wanted >> i & 1) == 0;
        return zip([&](uint32_t word) { return is_zero ? 0 : word; }, loaded.raw[i]);
      });
      if constexpr (Config.channels_last && is_same_v<T, bf16_t>) {
        // One instruction for each, where a compiler would first take the halves apart.
        const auto words = bit_cast<Bytes<sizeof(pixels)>>(pixels);
        return bit_cast<Row>(generate<N * kChannels>(
            [&](int i) { return i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & ~0xffffU; }));
      } else if constexpr (Config.channels_last || sizeof(T) == 4) {
        return bit_cast<Row>(upcast(args_, bit_cast<Array<T, N * kChannels>>(pixels)));
      } else {
        return bit_cast<Row>(
            zip([](uint32_t bits) { return detail::from_bits<T>(bits, data_type_v<T>); },
                bit_cast<Array<uint32_t, N * kChannels>>(pixels)));
      }
    }

    CK_TILE_DEVICE void store(const ResultRow& sums,
                              const ChannelEpilogue<T, kChannels>& epilogue) {
      const auto pixels = bit_cast<Array<Elements, kColumns>>(
          epilogue.apply(args_.epilogue, bit_cast<Array<float, kColumns * kChannels>>(sums)));
      CK_TILE_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        if (j > 0 && j >= columns_) break;
        char* const pixel = arch::advance(result_, j, args_.result.column);
        if constexpr (Config.channels_last) {
          *reinterpret_cast<Raw*>(pixel) = bit_cast<Raw>(pixels[j]);
        } else {
          CK_TILE_UNROLL
          for (int i = 0; i < kChannels; ++i) {
            if (i < channels_left_)
              *reinterpret_cast<T*>(element(pixel, args_.result, i)) = pixels[j][i];
          }
        }
      }
      result_ += args_.result.row;
    }

    const Args& args_;
    int channels_left_;
    /// The next rows to load, and the coordinate of the first.
    char* image_;
    int y_;
    char* result_;
    int rows_;
    int columns_;
    /// A bit for each column of the span that the image has and a window reads.
    int inside_;
    /// For each column of the span, the nearest one that the image has.
    Array<int, kSpan> nearest_;
  };
};

}  // namespace ck_tile
