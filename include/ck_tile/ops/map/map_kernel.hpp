// The map engine. An operation has these members:
//   kInputs  how many of its first slots are streamed
//   template <class Piece> static void apply(const Piece&)
#pragma once

#include "ck_tile/ops/sweep/access.hpp"

namespace ck_tile {

template <class Op, class Access, int Pieces>
struct MapKernel {
  using Args = SweepArgs;
  using Shared = NoSharedMemory;
  static constexpr int kThreads = 256;

  CK_TILE_DEVICE static void run(const Args& args, Shared& /*shared*/) {
    using Index = typename Access::Index;
    using Place = Site<Access, Access::kTyped ? Space::kTypedMapRank : Space::kMaxRank>;
    const auto end = static_cast<Index>(args.plan.pieces);
    arch::await_earlier_kernels();
    CK_TILE_ROLLED
    for (Index first = Index{arch::block_id()} * kThreads * Pieces + arch::thread_id(); first < end;
         first += Index{arch::block_count()} * kThreads * Pieces) {
      const auto place = [&](int i) {
        return Place::of(arch::reread(args), min(first + i * kThreads, end - 1));
      };
      // All loads start before any is used.
      typename Access::Raw inputs[Pieces][max(Op::kInputs, 1)];
      CK_TILE_UNROLL
      for (int i = 0; i < Pieces; ++i) {
        CK_TILE_UNROLL
        for (int slot = 0; slot < Op::kInputs; ++slot) inputs[i][slot] = place(i).fetch(slot);
      }
      CK_TILE_UNROLL
      for (int i = 0; i < Pieces; ++i) {
        if (first + i * kThreads >= end) break;
        Piece<Place, Op::kInputs> piece{place(i), {}};
        CK_TILE_UNROLL
        for (int slot = 0; slot < Op::kInputs; ++slot) {
          piece.inputs[slot] = Access::unpack(inputs[i][slot]);
        }
        Op::apply(piece);
      }
      if constexpr (Access::kTyped) break;  // Its grid is never too small.
    }
  }
};

}  // namespace ck_tile
