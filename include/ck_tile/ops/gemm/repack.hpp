// Copies an operand into a form that the fast kernels can read: aligned, converted or preshuffled.
#pragma once

#include "ck_tile/ops/gemm/args.hpp"
#include "ck_tile/ops/gemm/loaders.hpp"

namespace ck_tile {

template <class From, class To>
struct Repack {
  using Args = RepackArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = Args::kRows * Args::kChunks;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    const auto across =
        static_cast<uint32_t>(ceil_div(args.to.depth, Args::kChunks * Convert::kElements));
    const auto down = static_cast<uint32_t>(ceil_div(args.to.rows, Args::kRows));
    const uint32_t block = arch::block_id();
    const int thread = arch::thread_id();
    // Neighbouring threads read neighbours in memory. To transpose, a warp writes pairs of chunks.
    constexpr int kDown = Args::kRows / 2;
    const Coord in_block = args.from.k_stride == 1
                               ? Coord{thread / Args::kChunks, thread % Args::kChunks}
                               : Coord{thread % kDown + thread / (kThreads / 2) * kDown,
                                       thread / kDown % Args::kChunks};
    const int64_t batch = block / across / down;
    const int64_t row = int64_t{block / across % down} * Args::kRows + in_block.row;
    const int64_t k = (int64_t{block % across} * Args::kChunks + in_block.col) * Convert::kElements;
    arch::await_earlier_kernels();
    if (row >= args.to.rows || k >= args.to.depth) return;

    const void* to = args.to.from<To>(batch, row, k, args.to.depth).data;
    *static_cast<Chunk*>(const_cast<void*>(to)) =
        read(args.from.from<From>(batch, 0, 0, args.from.depth), row, k);
  }

 private:
  using Convert = Conversion<From, To>;

  CK_TILE_DEVICE static Chunk read(const OperandView& matrix, int64_t row, int64_t k) {
    // Preshuffled weights are padded with zeros to whole chunks.
    if (Convert::kCopies && matrix.preshuffled && is_aligned(matrix.data, kChunkBytes))
      return *static_cast<const Chunk*>(matrix.from<From>(0, row, k, matrix.depth).data);
    return GatheredChunk<Convert>(matrix, row, k).value();
  }
};

}  // namespace ck_tile
