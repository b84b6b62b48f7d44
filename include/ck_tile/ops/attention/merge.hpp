// Merges the results of split keys, in order, each weighted by its share of the row's sum.
#pragma once

#include "ck_tile/ops/attention/softmax.hpp"
#include "ck_tile/ops/attention/work.hpp"

namespace ck_tile {

struct MergeSplits {
  using Args = AttentionArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 128;

  /// A tile is one row.
  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    const TileWork work = TileWork::of(args.partition, args.first_tile + arch::block_id());
    if (work.is_empty()) return;
    const Query query = work.query(args.partition, work.first_row);
    const auto partial = [&](int split) {
      return work.row_in(args.partial, query) + split * args.split_stride;
    };
    const auto total_of = [&](int split) {
      return *reinterpret_cast<const RowTotal*>(partial(split) - kChunkBytes);
    };

    float top = -kLargestFinite<float>;
    for (int split = 0; split < args.splits; ++split)
      top = arch::max_number(top, total_of(split).top);
    for (int feature = arch::thread_id(); feature < args.value_size; feature += kThreads) {
      float sum = 0;
      float total = 0;
      for (int split = 0; split < args.splits; ++split) {
        const float share = arch::exp(total_of(split).top - top) * total_of(split).sum;
        sum += share * reinterpret_cast<const float*>(partial(split))[feature];
        total += share;
      }
      const auto value = repeat<2>(total == 0 ? 0 : sum / total);
      args.out.feature<uint16_t>(work.row_in(args.out, query), feature) =
          (args.in_f16 ? pack_bounded<half_t>(value) : pack_bounded<bf16_t>(value))[0];
      if (feature == 0 && args.log_sum_exp.data != nullptr) {
        *reinterpret_cast<float*>(work.row_in(args.log_sum_exp, query)) =
            RowTotal{top, total}.log_sum_exp();
      }
    }
  }
};

}  // namespace ck_tile
