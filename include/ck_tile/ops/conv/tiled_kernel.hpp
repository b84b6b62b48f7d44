// An implicit GEMM on the portable K loop. Threads turn indices into places once, into tables in
// shared memory, so that the loop needs only an addition and a test for each load.
#pragma once

#include "ck_tile/ops/conv/operands.hpp"
#include "ck_tile/ops/conv/output.hpp"

namespace ck_tile {

/// If `Spec.combines`, the operands may have any types and addends. Unless it is `Windowed`, no
/// place lies outside an image.
template <GemmSpec Spec, bool Windowed>
class ImplicitGemm {
  using Loop = GemmPipeline<Spec, ListedOperands<Spec, Windowed>>;
  using Usual = scalar_t<Spec.types.c>;
  using Real = conditional_t<is_same_v<typename Loop::Block::Warp::Sum, float>, float, double>;
  static constexpr int kRun = sizeof(Usual) <= 2 ? 8 : 4;
  using Staging = StagedSums<typename Loop::Block, kRun>;
  static constexpr TileShape kTile = Spec.config.tile;
  /// Its rows, and then its columns.
  static constexpr int kLines = kTile.m + kTile.n;
  /// The loop fetches this many steps ahead of the one that it multiplies.
  static constexpr int kStepsAhead = 2;
  static_assert(Spec.config.prefetch == 1 &&
                (Spec.config.async ? Spec.config.buffers == kStepsAhead + 1
                                   : Spec.config.buffers <= 2) &&
                Loop::kThreads == 2 * kPlacesPerPage && kPlacesPerPage >= kStepsAhead * kTile.k);

#if __CUDA_ARCH__ == 800
  /// There the tf32 kernels spill, with the registers of two blocks.
  static constexpr bool kNeedsAllRegisters = Spec.types.compute == DataType::tf32;
#else
  static constexpr bool kNeedsAllRegisters = false;
#endif

  struct Reading {
    typename Loop::Shared loop;
    Array<Place, kLines> lines;
    Array<Array<Place, 2 * kPlacesPerPage>, 2> rings;
  };
  struct Writing {
    typename Staging::Shared staging;
    Array<Array<int64_t, kLines>, kOutputShaped> offsets;
    Array<int, kLines> runs;
  };

 public:
  using Args = ImplicitGemmArgs;
  static constexpr int kThreads = Loop::kThreads;
  /// Left to itself, the compiler transposes B in just too many registers for a second block.
  static constexpr int kMinBlocks =
      Spec.config.async || (Spec.a == Access::k_major && Spec.b != Access::k_major &&
                            kTile.m * kTile.n <= 128 * 64 && !kNeedsAllRegisters)
          ? 2
          : 1;
  union Shared {
    Reading reading;
    Writing writing;
  };

  CK_TILE_DEVICE static void run(const Args& given, Shared& shared) {
    arch::await_earlier_kernels();
    for (int64_t item = arch::cache_local_block_id(); item < given.items;
         item += arch::block_count()) {
      const Args& args = arch::reread(given);
      const Work work = Work::of(args, item);
      const int first = work.part * args.part_depth;
      const int end = min(args.depth.size - first, args.part_depth) + first;
      Reading& tables = shared.reading;
      arch::block_barrier();
      list_lines(args, work, tables);
      list_page(args.depth, first, end, 0, tables);
      list_page(args.depth, first, end, 1, tables);

      int fetched = (kStepsAhead - 1) * kTile.k;
      const auto after_step = [&](auto& /*sums*/) {
        // Every thread is done with a page once the step that fetched from the next is over.
        fetched += kTile.k;
        if (fetched % kPlacesPerPage == 0)
          list_page(arch::reread(given).depth, first, end, fetched / kPlacesPerPage + 1, tables);
      };
      Loop::run(
          {&args.operands[0], &tables.lines[0], &tables.rings[0][0], end - first},
          {&args.operands[1], &tables.lines[kTile.m], &tables.rings[1][0], end - first},
          tables.loop,
          [&](const auto& sums) { store(arch::reread(given), item, sums, shared.writing); },
          after_step);
    }
  }

 private:
  struct Work {
    int col;
    int row;
    int batch;
    int part;

    CK_TILE_DEVICE static Work of(const Args& args, int64_t item) {
      const auto next = [&](const Divisor& count) { return static_cast<int>(count.peel(item)); };
      return {next(args.tiles_across) * kTile.n, next(args.tiles_down) * kTile.m,
              next(args.batch_tiles), static_cast<int>(item)};
    }
  };

  /// Calls `visit(side, axes, index, line)` for the tile's lines. The side is uniform in a wave.
  template <class Visit>
  CK_TILE_DEVICE static void each_line(const Args& args, Work work, Visit visit) {
    const int side = side_of_wave();
    for (int i = arch::thread_id() % kPlacesPerPage; i < (side == 0 ? kTile.m : kTile.n);
         i += kPlacesPerPage) {
      visit(side, side == 0 ? args.rows : args.cols, (side == 0 ? work.row : work.col) + i,
            side * kTile.m + i);
    }
  }
  CK_TILE_DEVICE static int side_of_wave() {
    return arch::wave_id() / (kPlacesPerPage / arch::kWaveSize);
  }

  CK_TILE_DEVICE static void list_lines(const Args& args, Work work, Reading& tables) {
    each_line(args, work, [&](int side, const Axes& axes, int index, int line) {
      tables.lines[line] =
          args.operands[side].origin + args.batch.place(side, work.batch) + axes.place(side, index);
    });
  }

  CK_TILE_DEVICE static void list_page(const Axes& depth, int first, int end, int page,
                                       Reading& tables) {
    const int side = side_of_wave();
    const int k = page * kPlacesPerPage + arch::thread_id() % kPlacesPerPage;
    tables.rings[side][k % (2 * kPlacesPerPage)] = depth.place(side, first + k, end);
  }

  CK_TILE_DEVICE static void store(const Args& args, int64_t item, const typename Loop::Sums& sums,
                                   Writing& tables) {
    const Work work = Work::of(args, item);
    each_line(args, work, [&](int side, const Axes& axes, int index, int line) {
      tables.runs[line] = axes.run_from(index);
      CK_TILE_ROLLED
      for (int tensor = 0; tensor <= args.steps.d_count; ++tensor) {
        const int64_t shared =
            side == 0 ? args.batch.offset(tensor, work.batch) : work.part * args.part_stride;
        tables.offsets[tensor][line] = shared + axes.offset(tensor, index);
      }
    });
    arch::block_barrier();

    Staging::drain(sums, tables.staging, [&](Coord at, const typename Staging::Run& run) {
      if (tables.runs[at.row] == 0) return;
      auto x = convert_saturating<Real>(run);
      // A run may cross the end of the columns' first axis.
      const int end = kTile.m + at.col + kRun;
      CK_TILE_ROLLED
      for (int line = end - kRun;;) {
        const int count = min(end - line, tables.runs[line]);
        if (count == 0) return;
        const auto offset_in = [&](int tensor) {
          return tables.offsets[tensor][at.row] + tables.offsets[tensor][line];
        };
        finish_mapped<Usual>(args, args.cols.axes[0], offset_in, count, x);
        line += count;
        if (line == end) return;
        CK_TILE_ROLLED
        for (int i = 0; i < count; ++i) x = detail::rotated(x);
      }
    });
  }
};

}  // namespace ck_tile
