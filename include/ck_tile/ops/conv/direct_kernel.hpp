// An implicit GEMM without matrix instructions, for a long batch of thin products: a depthwise
// convolution. A thread computes a few rows of one column, for a chunk of the batch.
#pragma once

#include "ck_tile/ops/conv/output.hpp"

namespace ck_tile {

/// The batch has one axis.
template <DataType Type>
class DirectConv {
  using T = scalar_t<Type>;
  static constexpr int kGroups = kChunkBytes / sizeof(T);
  using Values = Array<float, kGroups>;

 public:
  using Args = ImplicitGemmArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 1;

  CK_TILE_DEVICE static void run(const Args& given, Shared& /*shared*/) {
    arch::await_earlier_kernels();
    for (int64_t item = int64_t{arch::block_id()} * kThreads + arch::thread_id();
         item < given.items; item += int64_t{arch::block_count()} * kThreads) {
      const Work work = Work::of(arch::reread(given), item);
      const auto sums = multiply(arch::reread(given), work);
      store(arch::reread(given), work, sums);
    }
  }

 private:
  struct Work {
    int group;
    int groups;
    int row;
    int col;
    int part;

    /// Neighbouring threads read neighbours in A.
    CK_TILE_DEVICE static Work of(const Args& args, int64_t item) {
      const auto next = [&](const Divisor& count) { return static_cast<int>(count.peel(item)); };
      const bool along_batch = args.batch.axes[0].operands[0].offset == sizeof(T);
      int group = along_batch ? next(args.batch_tiles) : 0;
      const int col = next(args.tiles_across);
      const int row = next(args.tiles_down) * kDirectRows;
      if (!along_batch) group = next(args.batch_tiles);
      group *= kGroups;
      return {group, min(kGroups, args.batch.size - group), row, col, static_cast<int>(item)};
    }
  };

  CK_TILE_DEVICE static Values load(const Args& args, int side, Place at, int groups) {
    const MappedOperand& operand = args.operands[side];
    if (!operand.bounds.hold<true>(at)) return {};
    const char* next = operand.data + at.offset;
    if (operand.along_batch)
      return convert<float>(bit_cast<Array<T, kGroups>>(*reinterpret_cast<const Chunk*>(next)));
    return convert<float>(generate<kGroups>([&](int i) {
      if (i > 0 && i < arch::opaque(groups)) next += args.batch.axes[0].operands[side].offset;
      return *reinterpret_cast<const T*>(next);
    }));
  }

  CK_TILE_DEVICE static Array<Values, kDirectRows> multiply(const Args& args, const Work& work) {
    const auto origin = [&](int side) {
      return args.operands[side].origin + args.batch.axes[0].operands[side] * work.group;
    };
    const auto rows =
        generate<kDirectRows>([&](int i) { return origin(0) + args.rows.place(0, work.row + i); });
    const Place col = origin(1) + args.cols.place(1, work.col);
    Array<Values, kDirectRows> sums{};
    int k = work.part * args.part_depth;
    const int end = min(args.depth.size - k, args.part_depth) + k;
    while (k < end) {
      Place in_a = args.depth.place(0, k);
      Place in_b = col + args.depth.place(1, k);
      CK_TILE_ROLLED
      for (const int turn = min(end, k + args.depth.run_from(k)); k < turn; ++k) {
        const Values b = load(args, 1, in_b, work.groups);
        CK_TILE_UNROLL
        for (int i = 0; i < kDirectRows; ++i)
          sums[i] = sums[i] + load(args, 0, rows[i] + in_a, work.groups) * b;
        in_a = in_a + args.depth.axes[0].operands[0];
        in_b = in_b + args.depth.axes[0].operands[1];
      }
    }
    return sums;
  }

  CK_TILE_DEVICE static void store(const Args& args, const Work& work,
                                   Array<Values, kDirectRows> sums) {
    const Axis& along = args.batch.axes[0];
    CK_TILE_ROLLED
    for (int row = work.row; row < min(args.rows.size, work.row + kDirectRows); ++row) {
      const auto offset_in = [&](int tensor) {
        return work.part * args.part_stride + work.group * along.outputs[tensor] +
               args.rows.offset(tensor, row) + args.cols.offset(tensor, work.col);
      };
      finish_mapped<T>(args, along, offset_in, work.groups, sums[0]);
      sums = detail::rotated(sums);
    }
  }
};

}  // namespace ck_tile
