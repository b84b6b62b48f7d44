// The Hopper GEMM kernel: persistent and warp-specialised. Plain, batched, cut along K or grouped.
#pragma once

#include "ck_tile/ops/gemm/hopper_pipeline.hpp"
#include "ck_tile/ops/gemm/hopper_store.hpp"

namespace ck_tile {

template <GemmSpec Given, class Epilogue = NoEpilogue, class Boxes = MatrixBoxes>
class HopperGemm {
  static_assert(fits_hopper(Given));
  static_assert(!requires { Epilogue::kTakesOnlyTiles; }, "this epilogue needs a portable kernel");
  static constexpr bool kFused = !is_same_v<Epilogue, NoEpilogue>;
  /// Such an epilogue runs the K loop itself, and returns f32 results. No tile is cut for it.
  static constexpr bool kRunsLoop = requires { Epilogue::kRunsLoop; };
  using Problem = typename Boxes::Problem;
  using Problems = HopperArgs<Given.grouped ? kGroupsPerLaunch : 1, Problem>;
  static constexpr GemmSpec kSpec = as_computed(Given);
  static constexpr HopperLayout kLayout{kSpec};
  static constexpr TileShape kTile = kSpec.config.tile;
  static constexpr Grid kCluster = kSpec.config.cluster;
  static constexpr int kClusterSize = kCluster.size();
  static constexpr int kConsumerWarps = 4 * kLayout.consumers;
  /// Past an even share of the register file, the consumers take the producer's. That needs a
  /// whole warpgroup of producers; otherwise one warp will do.
  static constexpr bool kBorrowsRegisters =
      kLayout.consumers > 1 && kLayout.sum_registers > (kLayout.consumers == 2 ? 104 : 64);
  using Loop = HopperPipeline<kSpec, Boxes>;
  using Store = HopperStore<
      kSpec, conditional_t<kRunsLoop, float, scalar_t<accumulator_of(kSpec.types.compute)>>, Boxes>;
  using Output = scalar_t<Given.types.c>;

 public:
  using Args = WithEpilogue<Problems, Epilogue>;
  struct Shared {
    typename Loop::Stages stages;
    Array<typename Store::Buffers, kConsumerWarps> pieces;
    typename Loop::Barriers barriers;
    /// In ping-pong, lets a consumer start its loop when the other has issued all of its own.
    Array<arch::Mbarrier, 2> turns;
  };
  static_assert(sizeof(Shared) <= HopperLayout::kSharedLimit);
  static constexpr int kThreads = Given.config.threads + (kBorrowsRegisters ? 128 : 32);
  static constexpr int kMinBlocks = kLayout.leaves_room ? 2 : 1;

  CK_TILE_DEVICE static void run([[maybe_unused]] const Args& given,
                                 [[maybe_unused]] Shared& shared) {
#if __CUDA_ARCH__ == 900
    const Problems& args = gemm_of(given);
    const int warp = arch::wave_id();
    if (warp == 0 && arch::elect_one()) {
      shared.barriers.init();
      if constexpr (kLayout.ping_pong) {
        shared.turns[0].init(4);
        shared.turns[1].init(4);
      }
      arch::Mbarrier::publish();
    } else if (warp == 1 && arch::elect_one()) {
      const Problem& first = args.problems[0];
      arch::prefetch_map(first.a.whole);
      arch::prefetch_map(first.b.whole);
    } else if (warp == 2 && arch::elect_one()) {
      const Problem& first = args.problems[0];
      arch::prefetch_map(first.a.last);
      arch::prefetch_map(first.b.last);
    }
    arch::wave_barrier();
    if constexpr (kClusterSize > 1) arch::cluster_arrive();

    if (warp < kConsumerWarps) {
      await_barriers();
      if constexpr (kBorrowsRegisters) arch::grow_registers<kLayout.consumers == 2 ? 232 : 160>();
      consume(given, shared, warp);
    } else {
      if constexpr (kBorrowsRegisters) arch::shrink_registers<kLayout.consumers == 2 ? 40 : 32>();
      if (warp == kConsumerWarps) {
        produce(args, shared);
      } else {
        await_barriers();
      }
    }
#endif
  }

 private:
  /// Every warp calls this once, before it touches a barrier that the first warp set up.
  CK_TILE_DEVICE static void await_barriers() {
    if constexpr (kClusterSize > 1) {
      arch::cluster_wait();
    } else {
      arch::block_barrier();
    }
  }

  CK_TILE_DEVICE static Coord rank() {
    const uint32_t index = static_cast<uint32_t>(arch::block_id()) % kClusterSize;
    return {static_cast<int>(index % kCluster.m), static_cast<int>(index / kCluster.m)};
  }
  /// Where this block's part starts in the cluster's tile.
  CK_TILE_DEVICE static Coord corner() {
    return {rank().row * kLayout.block.m, rank().col * kLayout.block.n};
  }

  CK_TILE_DEVICE static int stages_keeping_b(const Problems& args) {
    return Given.grouped ? 0 : args.problems[0].stages_keeping_b;
  }

  /// Calls `body(problem, batch, where this block's tile starts, work)`. The first call comes
  /// while the kernel before this one may still be running.
  template <class Body>
  CK_TILE_DEVICE static void for_each_work(const Problems& args, Body body) {
    int item = arch::block_id() / kClusterSize;
    for (int i = 0; i < (Given.grouped ? args.count : 1); ++i) {
      const Problem& problem = args.problems[i];
      for (; item < problem.partition.items(); item += arch::block_count() / kClusterSize) {
        problem.partition.for_each_work(item, [&](Work work) {
          const TilePosition tile = problem.partition.position(work.tile);
          body(problem, tile.batch,
               Coord{tile.row * kTile.m + corner().row, tile.col * kTile.n + corner().col},
               Boxes::steps_of(problem, tile.batch, work));
        });
      }
      item -= problem.partition.items();
    }
  }

  CK_TILE_DEVICE static void produce(const Problems& args, Shared& shared) {
    Loop loop(shared.stages, shared.barriers, rank(), stages_keeping_b(args));
    bool first = true;
    for_each_work(args, [&](const Problem& problem, int batch, Coord at, Work work) {
      if (first) {
        if constexpr (is_same_v<Boxes, MatrixBoxes>) {
          if (arch::elect_one()) loop.prefetch(problem, batch, at, work);
        }
        arch::wave_barrier();
        await_barriers();
        // The consumers store only what they got from here, so they need not wait themselves.
        arch::await_earlier_kernels();
        first = false;
      }
      if (arch::elect_one()) loop.produce(problem, batch, at, work);
      arch::wave_barrier();
    });
    if (kClusterSize > 1 && arch::elect_one()) loop.await_releases();
  }

  CK_TILE_DEVICE static void consume(const Args& given, Shared& shared, int warp) {
    const Problems& args = gemm_of(given);
    constexpr int kRows = kLayout.bands * arch::kWgmmaRows;
    const int consumer = warp / 4;
    const int first_row = kLayout.ping_pong ? 0 : consumer * kRows;
    Loop loop(shared.stages, shared.barriers, rank(), stages_keeping_b(args));
    Store store(shared.pieces[warp]);
    if constexpr (kFused) arch::await_earlier_kernels();  // Its steps read memory.
    int turn = -1;
    for_each_work(args, [&](const Problem& problem, int batch, Coord at, Work work) {
      if constexpr (kLayout.ping_pong) {
        if (++turn % 2 != consumer) return loop.skip(work.steps);
        shared.turns[consumer].wait((turn - 1) >> 1 & 1);
      } else if (at.row + first_row >= problem.output.rows) {
        return loop.discard(work.steps);
      }
      const int row = first_row + warp % 4 * HopperLayout::kPieceRows;
      const auto issued = [&] {
        if (kLayout.ping_pong && arch::lane_id() == 0) shared.turns[1 - consumer].arrive();
      };
      const Coord mine{at.row + row, at.col};
      if constexpr (kRunsLoop) {
        store.store(given.epilogue.run(loop, problem.output, mine, first_row, work.steps, issued),
                    problem, batch, mine);
      } else {
        if constexpr (kFused && !Given.config.swap) {
          prefetch_ds(given.epilogue.steps, problem.output, batch, mine);
          arch::wave_barrier();
        }
        typename Loop::Sums sums;
        loop.consume(sums, first_row, work.steps, issued);
        if (!Given.grouped && work.run != Work::kWhole) {
          Store::store_partial(sums, problem, problem.partition.slot(work.run, work.tile),
                               {corner().row + row, corner().col}, problem.output.rows - mine.row);
        } else if constexpr (kFused) {
          finish(
              given.epilogue, store, sums, problem,
              OutputTile::of<Output>(problem.output, batch, mine.row, mine.col, Given.config.swap));
        } else {
          store.store(sums, problem, batch, mine);
        }
      }
    });
    Store::finish();
  }

  /// Brings a warp's rows of the Ds into L2, where they wait during the K loop.
  template <class Steps>
  CK_TILE_DEVICE static void prefetch_ds(const Steps& steps, const OutputView& c, int batch,
                                         Coord at) {
    constexpr int kRows = HopperLayout::kPieceRows;
    constexpr int kBytesAtOnce = 64;
    const int band = arch::lane_id() / kRows;
    const int row = at.row + band * arch::kWgmmaRows + arch::lane_id() % kRows;
    const int cols = min(kLayout.block.n, static_cast<int>(c.cols) - at.col);
    if (band >= kLayout.bands || row >= c.rows) return;
    CK_TILE_ROLLED
    for (int i = 0; i < steps.d_count(); ++i) {
      const auto d = steps.d(i);
      if (d.col_stride != 1 || d.row_stride == 0) continue;
      const int size = size_of(d.type);
      const char* first = static_cast<const char*>(d.data) +
                          (batch * d.batch_stride + row * d.row_stride + at.col) * size;
      CK_TILE_ROLLED
      for (int byte = 0; byte < cols * size; byte += kBytesAtOnce)
        arch::prefetch_line(first + byte);
    }
  }

  CK_TILE_DEVICE static void finish(const Epilogue& epilogue, Store& store,
                                    const typename Loop::Sums& sums, const Problem& problem,
                                    const OutputTile& tile) {
    if constexpr (requires { Epilogue::kTakesTile; }) {
      epilogue.template store<Output>(tile, typename Store::WarpSums{sums});
    } else {
      store.store_through(epilogue, sums, problem, tile);
    }
  }
};

}  // namespace ck_tile
