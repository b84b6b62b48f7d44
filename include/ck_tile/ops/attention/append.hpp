// Appends keys and values to a cache, and rotates the keys and the queries. It quantizes for a
// cache in f8.
#pragma once

#include "ck_tile/ops/attention/pages.hpp"

namespace ck_tile {

struct AppendKv {
  using Args = AppendKvArgs;
  using Shared = NoSharedMemory;
  static constexpr int kRowThreads = 16;
  /// A thread loads this many pairs before it stores any.
  static constexpr int kPairs = 4;
  static constexpr int kThreads = Args::kBlockRows * kRowThreads;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    // Neighbouring blocks make different copies.
    constexpr int kCopies = decltype(args.copies)::kSize;
    const Args::Copy& copy = args.copies[arch::block_id() % kCopies];
    for (int row = arch::block_id() / kCopies * Args::kBlockRows + arch::thread_id() / kRowThreads;
         row < copy.rows; row += arch::block_count() / kCopies * Args::kBlockRows) {
      if (args.type == DataType::f16) {
        copy_row<half_t>(args, copy, row);
      } else {
        copy_row<bf16_t>(args, copy, row);
      }
    }
  }

 private:
  /// A new token, by its sequence and its place among that sequence's new ones.
  struct Origin {
    int sequence;
    int token;
    bool exists;
  };

  CK_TILE_DEVICE static Origin origin_of(const Args& args, int batch, int token) {
    if (!args.packed.starts) return {batch, token, true};
    if (args.sequences == 0) return {};
    const int sequence = sequence_at(args.packed, args.sequences, token);
    const Span span = Span::of(args.packed, sequence);
    token -= span.start;
    return {sequence, token, !span.is_broken && token >= 0 && token < span.count};
  }

  template <class T>
  CK_TILE_DEVICE static void copy_row(const Args& args, const Args::Copy& copy, int batch) {
    const int head = copy.heads.peel(batch);
    const int token = copy.tokens.peel(batch);
    const Origin origin = origin_of(args, batch, token);
    // A negative length has no place in any cache or table.
    const uint32_t cached = origin.exists ? args.cached_lengths[origin.sequence] : -1;
    const int place = static_cast<int>(min(cached, 1U << 30)) + (copy.advances ? origin.token : 0);
    if (copy.to_cache && (!origin.exists || place >= args.capacity)) return;
    char* from = copy.from.row(batch, head, token);
    char* to = !copy.to_cache ? copy.to.row(batch, head, token)
               : args.page_table.pages
                   ? cached_row(copy.to, args.page_table, origin.sequence, head, place)
                   : copy.to.row(origin.sequence, head, place);
    if (to == nullptr) return;

    const int position = min(place, args.last_position);
    const bool lacks_angles = copy.pairs > 0 && place > args.last_position;
    const float scale = copy.scale.of(head);
    CK_TILE_ROLLED
    for (int first = arch::thread_id() % kRowThreads; 2 * first < copy.features;
         first += kPairs * kRowThreads) {
      const auto pairs = generate<kPairs>([&](int i) {
        // Past the row's end it repeats the first pair.
        const int pair = first + i * kRowThreads;
        return load_pair<T>(args, copy, from, position, 2 * pair < copy.features ? pair : first);
      });
      CK_TILE_UNROLL
      for (int i = 0; i < kPairs; ++i) {
        const auto store = [&]<class To>(To /*any*/, Array<float, 2> values) {
          if (lacks_angles || !origin.exists) values = repeat<2>(origin.exists ? kNan<float> : 0);
          const auto rounded = convert<To>(values);
          copy.to.feature<To>(to, pairs[i].features[0]) = rounded[0];
          copy.to.feature<To>(to, pairs[i].features[1]) = rounded[1];
        };
        const auto scaled = [&] {
          return zip([&](float x) { return divided(x, scale); }, pairs[i].values);
        };
        if (copy.to_type == DataType::f8_ocp) {
          store(f8_ocp_t{}, scaled());
        } else if (copy.to_type == DataType::f8_fnuz) {
          store(f8_fnuz_t{}, scaled());
        } else {
          store(T{}, pairs[i].values);
        }
      }
    }
  }

  /// A finite value stays finite, so that it saturates in f8.
  CK_TILE_DEVICE static float divided(float value, float scale) {
    const float quotient = value / scale;
    if (arch::abs(quotient) != kInfinity<float> || arch::abs(value) == kInfinity<float>)
      return quotient;
    return value < 0 ? -kLargestFinite<float> : kLargestFinite<float>;
  }

  struct Pair {
    Array<int, 2> features;
    Array<float, 2> values;
  };

  template <class T>
  CK_TILE_DEVICE static Pair load_pair(const Args& args, const Args::Copy& copy, char* row,
                                       int position, int pair) {
    const bool is_apart = pair < copy.pairs && !args.interleaved;
    const Array<int, 2> features{
        is_apart ? pair : 2 * pair,
        is_apart ? pair + copy.pairs : min(2 * pair + 1, copy.features - 1)};
    const Array<float, 2> x =
        convert<float>(zip([&](int i) { return copy.from.feature<T>(row, i); }, features));
    if (pair >= copy.pairs) return {features, x};
    const Array<float, 2> by = args.table_type == DataType::f32 ? angle<float>(args, position, pair)
                                                                : angle<T>(args, position, pair);
    return {features, {x[0] * by[0] - x[1] * by[1], x[1] * by[0] + x[0] * by[1]}};
  }

  template <class T>
  CK_TILE_DEVICE static Array<float, 2> angle(const Args& args, int position, int pair) {
    return convert<float>(
        Array<T, 2>{args.cos.at<T>(0, 0, position, pair), args.sin.at<T>(0, 0, position, pair)});
  }
};

}  // namespace ck_tile
