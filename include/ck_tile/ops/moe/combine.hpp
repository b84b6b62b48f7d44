// The end of an MoE layer: the weighted sum of each token's experts, in the order of their slots.
#pragma once

#include "ck_tile/core/values.hpp"
#include "ck_tile/ops/gemm/store.hpp"
#include "ck_tile/ops/moe/layer_args.hpp"
#include "ck_tile/ops/quant/output.hpp"

namespace ck_tile {

template <class T>
struct CombineExperts {
  using Args = CombineArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = Args::kThreads;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    using Run = Array<T, kChunkBytes / sizeof(T)>;
    const int64_t runs = args.pairs.row_stride / Run::kSize;
    arch::await_earlier_kernels();
    for (int64_t i = int64_t{arch::block_id()} * kThreads + arch::thread_id();
         i < args.out.rows * runs; i += int64_t{arch::block_count()} * kThreads) {
      const auto token = static_cast<int>(i / runs);
      const auto run = static_cast<int>(i - token * runs);
      Array<float, Run::kSize> total{};
      float weights = 0;
      for (int slot = 0; slot < args.topk; ++slot) {
        const auto at = [&](const DView& view) {
          return token * view.row_stride + slot * view.col_stride;
        };
        const auto word = [&](const DView& ids) {
          return static_cast<const uint32_t*>(ids.data)[at(ids)];
        };
        // A pair that is skipped has stale bytes, which are loaded but not used.
        const Chunk chunk =
            static_cast<const Chunk*>(args.pairs.data)[(token * args.topk + slot) * runs + run];
        const float weight =
            bias_at({args.weights.data, 0, 1, 0, args.weights.type}, at(args.weights));
        if (word(args.ids) >= static_cast<uint32_t>(args.experts) ||
            (args.high_ids.data != nullptr && word(args.high_ids) != 0))
          continue;
        total = total + convert<float>(bit_cast<Run>(chunk)) * Array<float, 1>{weight};
        weights += weight;
      }
      if (args.renormalize) total = total * Array<float, 1>{1 / weights};
      store_run<T>(args.out, {token, run * Run::kSize}, total);
    }
  }
};

}  // namespace ck_tile
