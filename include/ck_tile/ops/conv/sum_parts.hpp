// Adds the parts of an implicit GEMM that was cut along its depth, in order.
#pragma once

#include "ck_tile/ops/conv/output.hpp"

namespace ck_tile {

/// A holds them, each with the columns fastest. An item is one element.
template <class Real>
struct SumParts {
  using Args = ImplicitGemmArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 128;

  CK_TILE_DEVICE static void run(const Args& given, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    for (int64_t item = int64_t{arch::block_id()} * kThreads + arch::thread_id();
         item < given.items; item += int64_t{arch::block_count()} * kThreads) {
      const Args& args = arch::reread(given);
      const Real* parts = reinterpret_cast<const Real*>(args.operands[0].data) + item +
                          args.cols.axes[0].length.divide(item) * args.part_padding;
      Real sum = 0;
      for (int part = 0; part < args.parts; ++part) sum += parts[part * args.part_stride];

      int64_t batch = item;
      const auto col = static_cast<int>(args.tiles_across.peel(batch));
      const auto row = static_cast<int>(args.tiles_down.peel(batch));
      const auto offset_in = [&](int tensor) {
        return args.batch.offset(tensor, static_cast<int>(batch)) + args.rows.offset(tensor, row) +
               args.cols.offset(tensor, col);
      };
      finish_mapped<Real>(args, args.cols.axes[0], offset_in, 1, Array<Real, 1>{sum});
    }
  }
};

}  // namespace ck_tile
