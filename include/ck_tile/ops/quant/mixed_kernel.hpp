// The portable GEMM whose weights are dequantized as they are loaded.
#pragma once

#include "ck_tile/ops/epilogue/common.hpp"
#include "ck_tile/ops/gemm/partial_sums.hpp"
#include "ck_tile/ops/quant/dequantizing_loader.hpp"
#include "ck_tile/ops/quant/output.hpp"

namespace ck_tile {

/// Applies the epilogue to complete sums of a row of C, and stores them.
template <int N>
CK_TILE_DEVICE void finish_mixed(const Fused<MixedGemmArgs, CommonEpilogue>& args, Coord at,
                                 const Array<float, N>& sums) {
  with_float_type(args.gemm.c_type, [&]<class T>(T /*any*/) {
    args.epilogue.finish<T>(OutputTile::of<T>(args.gemm.c, 0, 0, 0), at, sums);
  });
}

template <ScaledSpec Spec>
class MixedGemm {
  static constexpr TileShape kTile = Spec.gemm.config.tile;
  using Loop = GemmPipeline<Spec.gemm, MixedOperands<Spec>>;
  using Rows = WeightRows<Spec>;
  using Staging = StagedSums<typename Loop::Block, 4>;

 public:
  using Args = Fused<MixedGemmArgs, CommonEpilogue>;
  static constexpr int kThreads = Loop::kThreads;
  static constexpr int kMinBlocks = 1;
  struct Shared {
    union {
      typename Loop::Shared loop;
      typename Staging::Shared staging;
    };
    Array<float, kTile.n> factors;
  };

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    arch::await_earlier_kernels();
    for (int item = arch::cache_local_block_id(); item < args.gemm.partition.items();
         item += arch::block_count()) {
      arch::reread(args).gemm.partition.for_each_work(
          item, [&](Work work) { compute(arch::reread(args), work, shared); });
    }
  }

 private:
  /// Rows beyond either operand repeat its last one, and reach only sums that are never stored.
  CK_TILE_DEVICE static void compute(const Args& given, Work work, Shared& shared) {
    const MixedGemmArgs& args = given.gemm;
    const Coord corner = args.partition.corner(work.tile, kTile);
    const int k = work.first_step * kTile.k;
    const int end = min(args.b.length, k + work.steps * kTile.k);
    const auto own = [](int first, int64_t count) {
      return min(first + Rows::own(), static_cast<int>(count) - 1);
    };
    arch::block_barrier();  // The last tile may still need its factors.
    QuantizedRow b =
        Rows::row(args.b, 0, own(corner.col, args.c.cols), shared.factors[Rows::own()]);
    if constexpr (Rows::kIsGeneral) b = b.with_any_scales(own(corner.col, args.c.cols));
    b.first = k;
    b.depth = end - k;
    const auto a = [&] {
      if constexpr (Rows::kIsGeneral) {
        const int row = own(corner.row, args.c.rows);
        return QuantizedRow::of(args.a, 0, row).with_any_scales(row);
      } else {
        return args.a.from<scalar_t<Spec.gemm.types.a>>(0, corner.row, k, end);
      }
    }();
    Loop::run(a, b, shared.loop,
              [&](const auto& sums) { store(arch::reread(given), sums, work, shared); });
  }

  CK_TILE_DEVICE static void store(const Args& given, const typename Loop::Sums& sums, Work work,
                                   Shared& shared) {
    const MixedGemmArgs& args = given.gemm;
    const Coord corner = args.partition.corner(work.tile, kTile);
    Staging::drain(sums, shared.staging, [&](Coord at, const typename Staging::Run& run) {
      const auto x = generate<4>([&](int i) {
        const float sum = run[i] * shared.factors[at.col + i];
        if constexpr (!Rows::kIsGeneral) return sum;
        return sum + bias_at(args.bias, min<int64_t>(corner.col + at.col + i, args.c.cols - 1));
      });
      if (Rows::kIsGeneral || work.run == Work::kWhole) {
        finish_mixed(given, {corner.row + at.row, corner.col + at.col}, x);
      } else {
        PartialSums<float>(args.partial_sums, kTile)
            .run<4>(args.partition.slot(work.run, work.tile), at) = x;
      }
    });
  }
};

}  // namespace ck_tile
