// Merges the results of split-KV, in order, each weighted by its share of the row's sum.
#pragma once

#include "ck_tile/ops/attention/softmax.hpp"
#include "ck_tile/ops/attention/work.hpp"

namespace ck_tile {

/// Rounds one result to the type of `out`, and stores it.
CK_TILE_DEVICE void store_result(const AttentionArgs& args, char* row, int feature, float value) {
  if (args.out_type == DataType::f32) {
    args.out.feature<float>(row, feature) = value;
    return;
  }
  const auto pair = repeat<2>(value);
  args.out.feature<uint16_t>(row, feature) =
      (args.out_type == DataType::f16 ? pack_bounded<half_t>(pair) : pack_bounded<bf16_t>(pair))[0];
}

struct MergeSplits {
  using Args = AttentionArgs;
  using Shared = Array<RowTotal, Args::kMostSplits>;
  static constexpr int kThreads = 128;
  /// Otherwise NVIDIA's assembler saves registers, and has few loads in flight.
  static constexpr int kMinBlocks = 8;

  /// A tile is one row.
  CK_TILE_DEVICE static void run(const Args& args, Shared& totals) {
    constexpr int kInFlight = 16;
    // The attention kernel does not write the lengths, and has waited for those that did.
    TileWork work = TileWork::of(args.partition, args.first_tile + arch::block_id());
    arch::await_earlier_kernels();
    if (work.is_empty()) return;
    const Query query = work.query(args.partition, work.first_row);
    const int entry = args.partition.shares_slots() ? 0 : work.sequence;
    work.splits = args.listed_splits != nullptr ? args.listed_splits[work.sequence]
                                                : KeySplits{args.splits, entry * args.splits};
    const int splits = work.splits.count;
    const auto partial = [&](int split) { return work.partial_row(args, query, split); };
    const auto fetch = [&](int feature, int first) {
      return generate<kInFlight>([&](int i) {
        return reinterpret_cast<const float*>(partial(min(first + i, splits - 1)))[feature];
      });
    };
    // The first results are on their way together with the totals.
    auto results = fetch(min(arch::thread_id(), args.value_size - 1), 0);
    for (int split = arch::thread_id(); split < splits; split += kThreads)
      totals[split] = *reinterpret_cast<const RowTotal*>(partial(split) - kChunkBytes);
    arch::block_barrier();

    float top = -kLargestFinite<float>;
    for (int split = 0; split < splits; ++split)
      top = arch::max_number(top, totals[split].top);
    CK_TILE_ROLLED
    for (int feature = arch::thread_id(); feature < args.value_size; feature += kThreads) {
      float sum = 0;
      float total = 0;
      CK_TILE_ROLLED
      for (int first = 0; first < splits; first += kInFlight) {
        if (first > 0 || feature >= kThreads) results = fetch(feature, first);
        CK_TILE_UNROLL
        for (int i = 0; i < kInFlight; ++i) {
          const RowTotal own = totals[min(first + i, splits - 1)];
          const float share = arch::exp(own.top - top) * own.sum;
          const bool exists = first + i < splits;
          sum += exists ? share * results[i] : 0;
          total += exists ? share : 0;
        }
      }
      RowTotal whole{top, total};
      if (args.sinks.data != nullptr)
        whole = whole.with_sink(sink_at(args.sinks, args.sink_type, query.head, query.token));
      store_result(args, work.row_in(args.out, query), feature, total == 0 ? 0 : sum / whole.sum);
      if (feature == 0 && args.log_sum_exp.data != nullptr)
        *reinterpret_cast<float*>(work.row_in(args.log_sum_exp, query)) = whole.log_sum_exp();
    }
  }
};

}  // namespace ck_tile
