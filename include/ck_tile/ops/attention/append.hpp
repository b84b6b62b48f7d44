// Appends keys and values to a cache, and rotates the keys and the queries.
#pragma once

#include "ck_tile/ops/attention/work.hpp"
#include "ck_tile/ops/sweep/values.hpp"

namespace ck_tile {

struct AppendKv {
  using Args = AppendKvArgs;
  using Shared = NoSharedMemory;
  static constexpr int kRowThreads = 64;
  static constexpr int kThreads = Args::kBlockRows * kRowThreads;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    CK_TILE_ROLLED
    for (int i = 0; i < args.copies.kSize; ++i) {
      for (int row = arch::block_id() * Args::kBlockRows + arch::thread_id() / kRowThreads;
           row < args.copies[i].rows; row += arch::block_count() * Args::kBlockRows) {
        if (args.type == DataType::f16) {
          copy_row<half_t>(args, args.copies[i], row);
        } else {
          copy_row<bf16_t>(args, args.copies[i], row);
        }
      }
    }
  }

 private:
  template <class T>
  CK_TILE_DEVICE static void copy_row(const Args& args, const Args::Copy& copy, int sequence) {
    const int head = copy.heads.peel(sequence);
    const int token = copy.tokens.peel(sequence);
    const int place =
        clamp(args.cached_lengths[sequence], 0, 1 << 30) + (copy.advances ? token : 0);
    if (copy.to_cache && place >= args.capacity) return;
    char* from = copy.from.row(sequence, head, token);
    char* to = copy.to_cache && args.page_table.pages
                   ? cached_row(copy.to, args.page_table, sequence, head, place)
                   : copy.to.row(sequence, head, copy.to_cache ? place : token);
    if (to == nullptr) return;

    for (int pair = arch::thread_id() % kRowThreads; 2 * pair < copy.features;
         pair += kRowThreads) {
      const bool is_apart = pair < copy.pairs && !args.interleaved;
      const int first = is_apart ? pair : 2 * pair;
      const int second = is_apart ? pair + copy.pairs : min(2 * pair + 1, copy.features - 1);
      Array<T, 2> both{copy.from.feature<T>(from, first), copy.from.feature<T>(from, second)};
      if (pair < copy.pairs) {
        const Array<float, 2> x = convert<float>(both);
        const int position = min(place, args.last_position);
        const Array<float, 2> by = args.table_type == DataType::f32
                                       ? angle<float>(args, position, pair)
                                       : angle<T>(args, position, pair);
        both =
            convert<T>(Array<float, 2>{x[0] * by[0] - x[1] * by[1], x[1] * by[0] + x[0] * by[1]});
      }
      copy.to.feature<T>(to, first) = both[0];
      copy.to.feature<T>(to, second) = both[1];
    }
  }

  template <class T>
  CK_TILE_DEVICE static Array<float, 2> angle(const Args& args, int position, int pair) {
    return convert<float>(
        Array<T, 2>{args.cos.at<T>(0, 0, position, pair), args.sin.at<T>(0, 0, position, pair)});
  }
};

}  // namespace ck_tile
