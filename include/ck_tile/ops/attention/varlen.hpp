// What follows attention on packed queries, and concerns more than one sequence.
#pragma once

#include "ck_tile/ops/attention/merge.hpp"

namespace ck_tile {

/// All lanes must call it.
CK_TILE_DEVICE bool starts_descend(const SequenceArgs& side, int sequences) {
  int descents = 0;
  for (int i = arch::lane_id(); side.starts && i < sequences; i += arch::kWaveSize)
    descents += side.starts[i + 1] < side.starts[i] ? 1 : 0;
  return arch::ballot(descents > 0) != 0;
}

/// If the starts descend, sequences overlap, and all results become NaN. Otherwise it can clear the
/// results before the first sequence and after the last. A wave writes a row at a time.
struct FinishVarlen {
  using Args = AttentionArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 128;

  /// The partition has a bundle for each head.
  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    constexpr int kWaves = kThreads / arch::kWaveSize;
    arch::await_earlier_kernels();
    const RowPartition& partition = args.partition;
    const SequenceArgs& queries = partition.rows;
    const bool is_broken = starts_descend(queries, partition.sequences);
    if (!is_broken && !args.clears_margins) return;

    const int begin = clamp(queries.starts[0], 0, queries.tokens);
    const int end = clamp(queries.starts[partition.sequences], begin, queries.tokens);
    const int kept = is_broken ? 0 : end - begin;
    const int rows = (queries.tokens - kept) * static_cast<int>(partition.bundles.value);
    for (int row = arch::block_id() * kWaves + arch::wave_id(); row < rows;
         row += arch::block_count() * kWaves) {
      int token = row;
      const int head = partition.bundles.peel(token);
      if (token >= begin) token += kept;
      for (int feature = arch::lane_id(); feature < args.value_size; feature += arch::kWaveSize)
        store_result(args, args.out.row(0, head, token), feature, is_broken ? kNan<float> : 0);
      if (arch::lane_id() == 0 && args.log_sum_exp.data != nullptr)
        args.log_sum_exp.at<float>(0, head, token) = is_broken ? kNan<float> : -kInfinity<float>;
    }
  }
};

}  // namespace ck_tile
