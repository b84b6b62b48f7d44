// The loader of the Hopper GEMM: one thread, which fills the stages by TMA.
#pragma once

#include "ck_tile/ops/gemm/hopper/scheduler.hpp"
#include "ck_tile/ops/gemm/hopper/stages.hpp"

namespace ck_tile {

/// Where the boxes lie in tensors that are matrices. A convolution has another such class.
struct MatrixBoxes {
  /// The K iterations that a task has in its tensors.
  CK_TILE_DEVICE static Work steps_of(const HopperProblem& /*problem*/, const HopperTask& task) {
    return task.work;
  }

  /// The loader makes one for each task, and moves it to each K iteration.
  CK_TILE_DEVICE MatrixBoxes(const HopperProblem& /*problem*/, const HopperTask& /*task*/) {}
  CK_TILE_DEVICE static void move_to(int /*step*/) {}

  template <class Tile>
  CK_TILE_DEVICE static void load_a(Tile& tile, int offset, const TensorMap& map,
                                    arch::BoxOrigin at, arch::Mbarrier& full, int sharers,
                                    uint64_t policy) {
    tile.load(offset, map, at, full, sharers, policy);
  }

  CK_TILE_DEVICE static arch::BoxOrigin in_b(arch::BoxOrigin at) { return at; }

  CK_TILE_DEVICE static void store(const HopperProblem& /*problem*/, const TensorMap& map,
                                   arch::BoxOrigin at, const void* from) {
    arch::store_box(map, at, from);
  }
};

/// `Spec` is `as_computed`.
template <GemmSpec Spec, class BoxesType = MatrixBoxes>
class TmaLoader {
  static constexpr HopperLayout kLayout{Spec};
  static constexpr Grid kCluster = Spec.config.cluster;
  using Cluster = ClusterPlace<Spec>;
  using Ring = StageRing<Spec>;

 public:
  using Boxes = BoxesType;

  template <class Problem>
  CK_TILE_DEVICE static void load(Ring& ring, const Problem& problem, const HopperTask& task) {
    if constexpr (Spec.indirect) acquire_maps(problem);
    // A bit for each block of the cluster that needs the same tile.
    constexpr int kOneColumn = (1 << kCluster.m) - 1;
    constexpr int kOneRow = ((1 << kCluster.size()) - 1) / kOneColumn;
    const int a_sharers = kOneRow << Cluster::rank().row;
    const int b_sharers = kOneColumn << Cluster::rank().col * kCluster.m;
    const uint64_t a_policy = arch::cache_policy(problem.a_streamed);
    const uint64_t b_policy = arch::cache_policy(problem.b_streamed);
    const int a_bytes =
        Ring::ATile::bytes_loaded(static_cast<int>(problem.output.rows) - task.at.row);
    const int b_bytes =
        Ring::BTile::bytes_loaded(static_cast<int>(problem.output.cols) - task.at.col);

    const Work work = Boxes::steps_of(problem, task);
    Boxes boxes(problem, task);
    ring.produce(work.steps, [&](typename Ring::Stage& stage, arch::Mbarrier& full, int i) {
      const int step = work.first_step + i;
      boxes.move_to(step);
      if constexpr (Spec.scale_bytes > 0) boxes.load_scales(stage, full, step);
      const bool has_b = ring.still_holds_b();
      full.arrive_expecting(has_b ? a_bytes : a_bytes + kLayout.b_tiles * b_bytes);
      for_each_a_box(problem, task, step,
                     [&](int offset, const TensorMap& map, arch::BoxOrigin box) {
                       boxes.load_a(stage.a, offset, map, box, full, a_sharers, a_policy);
                     });
      if (has_b) return;
      const auto load_b = [&](typename Ring::BTile& tile, const OperandMaps& maps) {
        for_each_b_box(problem, maps, task, step,
                       [&](int offset, const TensorMap& map, arch::BoxOrigin box) {
                         tile.load(offset, map, boxes.in_b(box), full, b_sharers, b_policy);
                       });
      };
      load_b(stage.b[0], problem.b);
      if constexpr (Spec.gated) load_b(stage.b[1], problem.extra);
    });
  }

  /// Brings a task's first K iterations into L2. The blocks that share an operand take turns.
  CK_TILE_DEVICE static void prefetch(const HopperProblem& problem, const HopperTask& task) {
    if constexpr (is_same_v<Boxes, MatrixBoxes> && !Spec.indirect) {
      const int first = task.work.first_step;
      const int steps = min(task.work.steps, problem.prefetch_steps);
      const auto fetch = [](int /*offset*/, const TensorMap& map, arch::BoxOrigin box) {
        arch::prefetch_box(map, box);
      };
      CK_TILE_ROLLED
      for (int i = task.at.col / Spec.config.tile.n; i < steps; i += problem.partition.tile_cols)
        for_each_a_box(problem, task, first + i, fetch);
      CK_TILE_ROLLED
      for (int i = task.at.row / Spec.config.tile.m; i < steps; i += problem.partition.tile_rows)
        for_each_b_box(problem, problem.b, task, first + i, fetch);
    }
  }

 private:
  /// This serves the consumers too, who store only after these loads have arrived.
  CK_TILE_DEVICE static void acquire_maps(const HopperProblem& problem) {
    arch::acquire_map(problem.a.whole);
    arch::acquire_map(problem.b.whole);
    if constexpr (!kLayout.a.mn_major) arch::acquire_map(problem.a.last);
    if constexpr (!kLayout.b.mn_major) arch::acquire_map(problem.b.last);
    arch::acquire_map(problem.c);
    if constexpr (kLayout.remainder_cols() > 0) arch::acquire_map(problem.c_remainder);
  }

  template <class Copy>
  CK_TILE_DEVICE static void for_each_a_box(const HopperProblem& problem, const HopperTask& task,
                                            int step, Copy copy) {
    constexpr int kDepth = kLayout.a.depth_bytes / kLayout.a.element_bytes;
    Ring::ATile::for_each_box(problem.a, static_cast<int>(problem.output.rows), Cluster::rank().col,
                              task.batch * problem.a_batched, {task.at.row, step * kDepth}, copy);
  }
  template <class Copy>
  CK_TILE_DEVICE static void for_each_b_box(const HopperProblem& problem, const OperandMaps& maps,
                                            const HopperTask& task, int step, Copy copy) {
    Ring::BTile::for_each_box(maps, static_cast<int>(problem.output.cols), Cluster::rank().row,
                              task.batch * problem.b_batched,
                              {task.at.col, step * Spec.config.tile.k}, copy);
  }
};

}  // namespace ck_tile
