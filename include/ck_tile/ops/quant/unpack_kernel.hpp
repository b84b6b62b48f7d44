// Writes a quantised matrix as floats. A thread takes eight values along K at a time.
#pragma once

#include "ck_tile/ops/gemm/store.hpp"
#include "ck_tile/ops/quant/dequantizing_loader.hpp"

namespace ck_tile {

struct UnpackWeights {
  using Args = UnpackArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = Args::kThreads;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    const QuantizedView& from = args.from;
    arch::await_earlier_kernels();
    for (int row = arch::block_id(); row < from.rows; row += arch::block_count()) {
      const float factor = scale_at(from.factors, from.factors.of_row(0, row));
      const QuantizedRow values = QuantizedRow::of(from, 0, row, factor);
      for (int k = 8 * arch::thread_id(); k < from.length; k += 8 * kThreads) {
        const Array<float, 8> eight = values.eight(k);
        with_float_type(args.type,
                        [&]<class T>(T /*any*/) { store_run<T>(args.to, {row, k}, eight); });
      }
    }
  }
};

}  // namespace ck_tile
