// The Hopper GEMM kernel: persistent and warp-specialised. It is four parts with a slot each: a
// tile scheduler, a loader, a main loop and an epilogue.
#pragma once

#include "ck_tile/ops/gemm/hopper/epilogues.hpp"
#include "ck_tile/ops/gemm/hopper/loader.hpp"
#include "ck_tile/ops/gemm/hopper/main_loops.hpp"
#include "ck_tile/ops/gemm/hopper/scheduler.hpp"
#include "ck_tile/ops/gemm/hopper/staged_epilogue.hpp"
#include "ck_tile/ops/gemm/hopper/store.hpp"

namespace ck_tile {

/// `Spec` is `as_computed`.
template <GemmSpec Spec, class Scheduler, class Loader, class MainLoop, class Epilogue>
class HopperKernel {
  static_assert(fits_hopper(as_computed(Spec)));
  static constexpr HopperLayout kLayout{Spec};
  static constexpr bool kHasCluster = Spec.config.cluster.size() > 1;
  static constexpr int kConsumerWarps = 4 * kLayout.consumers;
  /// Past an even share of the register file, the consumers take the producer's. That needs a
  /// whole warpgroup of producers; otherwise one warp will do.
  static constexpr bool kBorrowsRegisters =
      kLayout.consumers > 1 &&
      kLayout.sum_registers > (kLayout.consumers == 2 && !kLayout.dequantizes ? 104 : 56);
  using Ring = StageRing<Spec>;
  using Store = HopperStore<Spec, typename Loader::Boxes>;

 public:
  using Args = typename Scheduler::Args;
  struct Shared {
    typename Ring::Stages stages;
    Array<typename Store::Buffers, kConsumerWarps> pieces;
    typename Ring::Barriers barriers;
    /// In ping-pong, lets a consumer start its loop when the other has issued all of its own.
    Array<arch::Mbarrier, 2> turns;
  };
  static_assert(sizeof(Shared) <= HopperLayout::kSharedLimit);
  static constexpr int kThreads = Spec.config.threads + (kBorrowsRegisters ? 128 : 32);
  static constexpr int kMinBlocks = kLayout.leaves_room ? 2 : 1;

  CK_TILE_DEVICE static void run([[maybe_unused]] const Args& args,
                                 [[maybe_unused]] Shared& shared) {
#if __CUDA_ARCH__ == 900
    const int warp = arch::wave_id();
    set_up(args, shared, warp);
    if (warp < kConsumerWarps) {
      await_set_up();
      if constexpr (kBorrowsRegisters) arch::grow_registers<kLayout.consumers == 2 ? 232 : 160>();
      consume(args, shared, warp);
    } else {
      if constexpr (kBorrowsRegisters) arch::shrink_registers<kLayout.consumers == 2 ? 40 : 32>();
      if (warp == kConsumerWarps) {
        produce(args, shared);
      } else {
        await_set_up();
      }
    }
#endif
  }

 private:
  CK_TILE_DEVICE static void set_up(const Args& args, Shared& shared, int warp) {
    const HopperProblem* first = Scheduler::first(args);
    if (warp == 0 && arch::elect_one()) {
      shared.barriers.init();
      if constexpr (kLayout.ping_pong) {
        shared.turns[0].init(4);
        shared.turns[1].init(4);
      }
      arch::Mbarrier::publish();
    } else if (!Spec.indirect && warp == 1 && arch::elect_one()) {
      arch::prefetch_map(first->a.whole);
      arch::prefetch_map(first->b.whole);
    } else if (!Spec.indirect && warp == 2 && arch::elect_one()) {
      arch::prefetch_map(first->a.last);
      arch::prefetch_map(first->b.last);
    }
    arch::wave_barrier();
    if constexpr (kHasCluster) arch::cluster_arrive();
  }

  /// Every warp calls this once, before it touches a barrier.
  CK_TILE_DEVICE static void await_set_up() {
    if constexpr (kHasCluster) {
      arch::cluster_wait();
    } else {
      arch::block_barrier();
    }
  }

  CK_TILE_DEVICE static void produce(const Args& args, Shared& shared) {
    Ring ring(shared.stages, shared.barriers, Scheduler::stages_keeping_b(args));
    // The host starts no block without a tile, unless only the device knows the tiles.
    bool is_first = !Spec.indirect;
    if (!is_first) await_set_up();
    Scheduler::for_each(args, [&](const auto& problem, const HopperTask& task) {
      if (is_first) {  // The kernel before this one may still be running.
        if (arch::elect_one()) Loader::prefetch(problem, task);
        arch::wave_barrier();
        await_set_up();
        arch::await_earlier_kernels();
        is_first = false;
      }
      if (arch::elect_one()) Loader::load(ring, problem, task);
      arch::wave_barrier();
    });
    if (kHasCluster && arch::elect_one()) ring.await_releases();
  }

  CK_TILE_DEVICE static void consume(const Args& args, Shared& shared, int warp) {
    const int consumer = warp / 4;
    const int first_row = kLayout.ping_pong ? 0 : consumer * kLayout.bands * arch::kWgmmaRows;
    const int warp_row = first_row + warp % 4 * HopperLayout::kPieceRows;
    Ring ring(shared.stages, shared.barriers, Scheduler::stages_keeping_b(args));
    Store store(shared.pieces[warp]);
    int turn = -1;
    Scheduler::for_each(args, [&](const auto& problem, const HopperTask& task) {
      const int steps = Loader::Boxes::steps_of(problem, task).steps;
      const WarpTile tile{
          task.batch,
          {task.at.row + warp_row, task.at.col},
          {static_cast<int>(problem.output.rows), static_cast<int>(problem.output.cols)}};
      if constexpr (kLayout.ping_pong) {
        if (++turn % 2 != consumer) return ring.skip(steps);
      } else if (task.at.row + first_row >= tile.end.row) {
        return ring.discard(steps);
      }

      arch::await_earlier_kernels();
      const Epilogue epilogue(problem, tile);
      typename MainLoop::Accumulators acc;
      // Left undefined, they would keep their registers beside results that take others.
      if constexpr (kLayout.ping_pong || Spec.types.compute == DataType::i8) {
        acc = {};
        pin_all(acc);
      }
      if constexpr (kLayout.ping_pong) shared.turns[consumer].wait((turn - 1) >> 1 & 1);
      MainLoop::run(acc, ring, problem, {first_row, steps, tile}, [&] {
        if (kLayout.ping_pong && arch::lane_id() == 0) shared.turns[1 - consumer].arrive();
      });

      if (Scheduler::kSplitsK && task.work.run != Work::kWhole) {
        const Coord corner = ClusterPlace<Spec>::corner();
        Store::store_partial(acc, problem.partial_sums,
                             problem.partition.slot(task.work.run, task.work.tile),
                             {corner.row + warp_row, corner.col}, tile);
      } else {
        epilogue.finish(acc, problem, tile, store);
      }
    });
    Store::finish();
  }
};

namespace detail {

template <class T>
inline constexpr DAccess kAnyAccess = DAccess::any;

/// The slot's part for each of the epilogues that the portable kernels take, and what it reads.
template <GemmSpec Spec, class Problem, class Epilogue>
struct OnHopper {
  static_assert(!requires { Epilogue::kTakesOnlyTiles; }, "this epilogue needs a portable kernel");
};
template <GemmSpec Spec, class Problem>
struct OnHopper<Spec, Problem, NoEpilogue> {
  using Args = Problem;
  using Part = OnlyStore;
};
template <GemmSpec Spec, class Problem>
struct OnHopper<Spec, Problem, CommonEpilogue> {
  using Args = Problem;
  using Part = CommonOnAccumulators<Spec>;
};
template <GemmSpec Spec, class Problem, class Steps>
struct OnHopper<Spec, Problem, CShuffle<Steps>> {
  using Args = Extended<Problem, CShuffle<Steps>>;
  using Part = StagedEpilogue<Spec>;
};
template <GemmSpec Spec, class Problem, class Sequence, class... DTypes>
struct OnHopper<Spec, Problem, Default2D<Chain<Sequence, DTypes...>>> {
  using Epilogue = Default2D<Chain<Sequence, DTypes...>>;
  CK_TILE_DEVICE static const auto& chain(const Epilogue& epilogue) { return epilogue.steps; }
  CK_TILE_DEVICE static ToInteger to_integer(const Epilogue& /*any*/) { return ToInteger::nearest; }

  using Args = Extended<Problem, Epilogue>;
  using Part = ChainOnAccumulators<Spec, OnHopper, kAnyAccess<DTypes>...>;
};
template <GemmSpec Spec, class Problem, class Steps, DAccess... How>
struct OnHopper<Spec, Problem, Unrolled<Steps, How...>> {
  CK_TILE_DEVICE static auto chain(const FusionArgs& args) { return Steps::chain_of(args); }
  CK_TILE_DEVICE static ToInteger to_integer(const FusionArgs& args) {
    return args.steps.to_integer;
  }

  using Args = Extended<Problem, FusionArgs>;
  using Part = ChainOnAccumulators<Spec, OnHopper, How...>;
};

template <GemmSpec Spec, class Epilogue, class Problem, class Boxes>
using DenseHopperKernel = HopperKernel<
    Spec,
    conditional_t<Spec.grouped, GroupScheduler<Spec>,
                  TileScheduler<Spec, typename OnHopper<Spec, Problem, Epilogue>::Args>>,
    TmaLoader<Spec, Boxes>, DenseLoop<Spec>, typename OnHopper<Spec, Problem, Epilogue>::Part>;

}  // namespace detail

template <GemmSpec Spec, class Epilogue = NoEpilogue,
          class Problem = conditional_t<Spec.gated, GatedProblem, HopperProblem>,
          class Boxes = MatrixBoxes>
struct HopperGemm : detail::DenseHopperKernel<as_computed(Spec), Epilogue, Problem, Boxes> {};

}  // namespace ck_tile
