// The K loop on Hopper: a ring of stages that one thread fills by TMA and warpgroups multiply.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/arch/nvidia/mma.hpp"
#include "ck_tile/arch/nvidia/wgmma.hpp"
#include "ck_tile/ops/gemm/hopper_boxes.hpp"
#include "ck_tile/ops/gemm/hopper_layout.hpp"

namespace ck_tile {
namespace detail {

/// One K tile of an operand in shared memory.
template <HopperOperand Operand>
class HopperTile {
  static constexpr int kRowBytes = Operand.box_row_bytes();
  static constexpr int kBoxBytes = Operand.box_bytes();
  static constexpr int kShareRows = Operand.box_rows() / Operand.sharers;

 public:
  /// What arrives of a tile from whose first row `rows` lie in the matrix. The others keep what
  /// they held, which reaches only sums that are never stored.
  CK_TILE_DEVICE static int bytes_loaded(int rows) {
    constexpr int kUnit = Operand.mn_major ? kRowBytes / Operand.element_bytes : 1;
    return round_up(max(0, min(rows, Operand.rows)), kUnit) * Operand.depth_bytes;
  }

  /// Calls `copy(offset, map, origin)` for this block's share of each box. `at.row` is the tile's
  /// first of the matrix's `rows`, and `at.col` its K.
  template <class Copy>
  CK_TILE_DEVICE static void for_each_box(const OperandMaps& maps, int rows, int share, int batch,
                                          Coord at, Copy copy) {
    const int down = share * kShareRows;
    if constexpr (Operand.mn_major) {
      CK_TILE_UNROLL
      for (int box = 0; box < Operand.bytes() / kBoxBytes; ++box) {
        const int row = at.row + box * kRowBytes / Operand.element_bytes;
        if (row < rows)
          copy(box * kBoxBytes + down * kRowBytes, maps.whole, {row, at.col + down, batch});
      }
    } else if (const int row = at.row + down; row < rows) {
      copy(down * kRowBytes, row + kShareRows <= rows ? maps.whole : maps.last,
           {at.col, row, batch});
    }
  }

  /// `sharers` has a bit for each block of the cluster that needs this tile.
  CK_TILE_DEVICE void load(int offset, const TensorMap& map, arch::BoxOrigin at,
                           arch::Mbarrier& full, int sharers, uint64_t policy) {
    char* to = reinterpret_cast<char*>(&bytes_) + offset;
    if constexpr (Operand.sharers == 1) {
      arch::load_box(to, map, at, full, policy);
    } else {
      arch::multicast_box(to, map, at, full, static_cast<uint16_t>(sharers), policy);
    }
  }

  /// `row` is a multiple of 64.
  CK_TILE_DEVICE uint64_t descriptor(int row) const {
    return arch::tile_descriptor<kRowBytes>(
        arch::shared_address(&bytes_) + row * Operand.depth_bytes,
        Operand.mn_major ? kBoxBytes : kChunkBytes);
  }
  /// What moves a descriptor on by one instruction along K.
  static constexpr int kSliceAdvance =
      (Operand.mn_major ? 16 * kRowBytes : arch::kWgmmaDepthBytes) / kChunkBytes;

  /// Eight bytes of row `first_row + lane / 4`, where `first_row` is a multiple of 8. The four
  /// `part`s cover the row, in an order along K that avoids bank conflicts.
  CK_TILE_DEVICE Bytes<8> read(int first_row, int part) const {
    const int lane = arch::lane_id();
    const int chunk = ((lane & 2) * 2 + part) ^ lane / 4;
    return *reinterpret_cast<const Bytes<8>*>(
        reinterpret_cast<const char*>(&bytes_) + first_row * HopperOperand::kDepthBytes +
        (lane / 4 * HopperOperand::kDepthBytes + chunk * kChunkBytes + lane % 2 * 8));
  }

 private:
  alignas(1024) Bytes<Operand.bytes()> bytes_;
};

}  // namespace detail

/// Each role keeps an object of its own, and both pass through the same steps in the same order.
/// `Spec` is `as_computed`.
template <GemmSpec Spec, class Boxes = MatrixBoxes>
class HopperPipeline {
  static constexpr HopperLayout kLayout{Spec};
  static constexpr Grid kCluster = Spec.config.cluster;
  static constexpr int kClusterSize = kCluster.size();
  static constexpr int kStages = kLayout.stages;

  static constexpr int kSlices = kLayout.b.depth_bytes / arch::kWgmmaDepthBytes;
  static constexpr int kADepth = kLayout.a.depth_bytes / kLayout.a.element_bytes;
  using ATile = detail::HopperTile<kLayout.a>;
  using BTile = detail::HopperTile<kLayout.b>;

 public:
  using Band = Array<scalar_t<accumulator_of(Spec.types.compute)>, kLayout.block.n / 2>;
  using Sums = Array<Band, kLayout.bands>;

  struct Stage {
    ATile a;
    BTile b;
  };
  using Stages = Array<Stage, kStages>;

  struct Barriers {
    Array<arch::Mbarrier, kStages> full;
    Array<arch::Mbarrier, kStages> empty;

    /// A stage is empty when each warp that reads it has said so, in every block of the cluster.
    CK_TILE_DEVICE void init() {
      CK_TILE_UNROLL
      for (int stage = 0; stage < kStages; ++stage) {
        full[stage].init(Spec.gathers ? 1 + arch::kWarpgroupThreads : 1);
        empty[stage].init(4 * (kLayout.ping_pong ? 1 : kLayout.consumers) * kClusterSize);
      }
    }
  };

  /// `rank` is this block's place in the cluster.
  CK_TILE_DEVICE HopperPipeline(Stages& stages, Barriers& barriers, Coord rank,
                                int stages_keeping_b)
      : stages_(stages),
        barriers_(barriers),
        rank_(rank),
        keeps_b_(stages_keeping_b > 0),
        ring_(keeps_b_ ? stages_keeping_b : kStages) {}

  /// Loads the steps of `work` for the block whose tile starts at `at`.
  CK_TILE_DEVICE void produce(const typename Boxes::Problem& problem, int batch, Coord at,
                              Work work) {
    constexpr int kOneColumn = (1 << kCluster.m) - 1;
    constexpr int kOneRow = ((1 << kClusterSize) - 1) / kOneColumn;
    const uint64_t a_policy = arch::cache_policy(problem.a_streamed);
    const uint64_t b_policy = arch::cache_policy(problem.b_streamed);

    const int a_bytes = ATile::bytes_loaded(static_cast<int>(problem.output.rows) - at.row);
    const int b_bytes = BTile::bytes_loaded(static_cast<int>(problem.output.cols) - at.col);
    CK_TILE_ROLLED
    for (int step = work.first_step; step < work.first_step + work.steps; ++step, advance()) {
      Stage& stage = stages_[stage_];
      arch::Mbarrier& full = barriers_.full[stage_];
      const bool has_b = keeps_b_ && lapped_;
      barriers_.empty[stage_].wait(parity_ ^ 1);
      full.arrive_expecting(has_b ? a_bytes : a_bytes + b_bytes);
      for_each_a_box(
          problem, batch, at, step, [&](int offset, const TensorMap& map, arch::BoxOrigin box) {
            Boxes::load_a(problem, stage.a, offset, map, box, full, kOneRow << rank_.row, a_policy);
          });
      if (has_b) continue;
      for_each_b_box(problem, batch, at, step,
                     [&](int offset, const TensorMap& map, arch::BoxOrigin box) {
                       stage.b.load(offset, map, Boxes::in_b(problem, box), full,
                                    kOneColumn << rank_.col * kCluster.m, b_policy);
                     });
    }
  }

  /// For a producer of its own: calls `fill(stage, full, step)` as each stage becomes empty.
  template <class Fill>
  CK_TILE_DEVICE void produce(int steps, Fill fill) {
    CK_TILE_ROLLED
    for (int step = 0; step < steps; ++step, advance()) {
      barriers_.empty[stage_].wait(parity_ ^ 1);
      fill(stages_[stage_], barriers_.full[stage_], step);
    }
  }

  /// A block must outlive the signals that others send to its barriers. A barrier over the cluster
  /// would not do: it can overtake a signal that queues behind stores.
  CK_TILE_DEVICE void await_releases() {
    CK_TILE_ROLLED
    for (int i = 0; i < ring_; ++i, advance()) barriers_.empty[stage_].wait(parity_ ^ 1);
  }

  /// Brings the first steps of `work` into L2. The blocks that share an operand take turns.
  CK_TILE_DEVICE void prefetch(const HopperProblem& problem, int batch, Coord at, Work work) const {
    const int steps = min(work.steps, problem.prefetch_steps);
    const auto fetch = [](int /*offset*/, const TensorMap& map, arch::BoxOrigin box) {
      arch::prefetch_box(map, box);
    };
    CK_TILE_ROLLED
    for (int step = at.col / Spec.config.tile.n; step < steps;
         step += problem.partition.tile_cols) {
      for_each_a_box(problem, batch, at, work.first_step + step, fetch);
    }
    CK_TILE_ROLLED
    for (int step = at.row / Spec.config.tile.m; step < steps;
         step += problem.partition.tile_rows) {
      for_each_b_box(problem, batch, at, work.first_step + step, fetch);
    }
  }

  /// Sets `sums` to the product of the next `steps` stages, from `first_row` of A on. Calls
  /// `issued()` once the last instruction is under way.
  template <class Issued>
  CK_TILE_DEVICE void consume(Sums& sums, int first_row, int steps, Issued issued) {
    if constexpr (is_float8(Spec.types.compute)) {
      sums = consume_promoting(
          first_row, steps, [](int /*band*/) { return Array<float, 2>{1, 1}; },
          [](int /*step*/) {});
      issued();
    } else if constexpr (kLayout.in_f64) {
      consume_in_f64(sums, first_row, steps);
      issued();
    } else {
      int previous = 0;
      CK_TILE_ROLLED
      for (int step = 0; step < steps; ++step, previous = stage_, advance()) {
        await_stage();
        arch::wgmma_begin();
        CK_TILE_UNROLL
        for (int i = 0; i < kSlices * Sums::kSize; ++i) {
          const int band = i % Sums::kSize;
          multiply(sums[band], first_row + band * arch::kWgmmaRows, i / Sums::kSize, step);
        }
        arch::wgmma_commit();
        arch::wgmma_wait<1>();
        if (step > 0) release(previous);
      }
      issued();
      arch::wgmma_wait<0>();
      CK_TILE_UNROLL
      for (int band = 0; band < Sums::kSize; ++band) arch::pin(sums[band]);
      release(previous);
    }
  }

  /// The instruction keeps only about 14 bits of a sum of 8-bit floats, so each step's product is
  /// made apart and added in f32. Another warpgroup multiplies meanwhile. `factors_of(band)`
  /// weighs the lane's two rows of that product, and `after(step)` ends the step.
  template <class FactorsOf, class After>
  CK_TILE_DEVICE auto consume_promoting(int first_row, int steps, FactorsOf factors_of,
                                        After after) {
    Array<Array<float, Band::kSize>, Sums::kSize> sums{};
    Band product;
    CK_TILE_ROLLED
    for (int step = 0; step < steps; ++step, advance()) {
      await_stage();
      CK_TILE_UNROLL
      for (int band = 0; band < Sums::kSize; ++band) {
        arch::pin(product);
        arch::wgmma_begin();
        CK_TILE_UNROLL
        for (int slice = 0; slice < kSlices; ++slice) {
          multiply(product, first_row + band * arch::kWgmmaRows, slice, 0);
        }
        arch::wgmma_commit();
        const Array<float, 2> factors = factors_of(band);
        arch::wgmma_wait<0>();
        arch::pin(product);
        if (band + 1 == Sums::kSize) release(stage_);
        CK_TILE_UNROLL
        for (int i = 0; i < Band::kSize; ++i)
          sums[band][i] += static_cast<float>(product[i]) * factors[i / 2 % 2];
      }
      after(step);
    }
    return sums;
  }

  /// For a sparse A. `positions_of(step)` gives the lane's word of each band, and is asked two
  /// steps ahead. Those registers are in use until the step ends, so another warpgroup must
  /// multiply between steps.
  template <class PositionsOf>
  CK_TILE_DEVICE void consume_sparse(Sums& sums, int first_row, int steps,
                                     PositionsOf positions_of) {
    auto positions = positions_of(0);
    auto next = positions_of(1);
    CK_TILE_ROLLED
    for (int step = 0; step < steps; ++step, advance()) {
      const auto later = positions_of(step + 2);
      await_stage();
      arch::wgmma_begin();
      multiply_sparse<0>(sums, first_row, positions, step);
      multiply_sparse<1>(sums, first_row, positions, 1);
      arch::wgmma_commit();
      arch::wgmma_wait<0>();
      release(stage_);
      positions = next;
      next = later;
    }
    CK_TILE_UNROLL
    for (int band = 0; band < Sums::kSize; ++band) arch::pin(sums[band]);
  }

  /// Hands stages back unread.
  CK_TILE_DEVICE void discard(int steps) {
    CK_TILE_ROLLED
    for (int step = 0; step < steps; ++step, advance()) {
      await_stage();
      arch::wave_barrier();
      release(stage_);
    }
  }

  /// Passes over stages that belong to the other warpgroup.
  CK_TILE_DEVICE void skip(int steps) {
    const uint32_t laps = static_cast<uint32_t>(stage_ + steps) / ring_;
    parity_ ^= static_cast<int>(laps % 2);
    stage_ += steps - static_cast<int>(laps) * ring_;
  }

 private:
  CK_TILE_DEVICE void await_stage() {
    barriers_.full[stage_].wait(parity_);
    if constexpr (Spec.gathers) arch::order_before_copy_engine();
  }

  /// `mma.sync` leaves a warp's sums where wgmma would. f32 goes this way too: the f64 tensor cores
  /// match the f32 units in speed, need far fewer instructions, and round less.
  CK_TILE_DEVICE void consume_in_f64(Sums& sums, int first_row, int steps) {
    using Element = scalar_t<Spec.types.a>;
    constexpr int kPartsPerSlice = sizeof(Element) / 4;
    const auto pair = [](const auto& tile, int row, int slice) {
      Array<Bytes<8>, kPartsPerSlice> parts;
      CK_TILE_UNROLL
      for (int i = 0; i < kPartsPerSlice; ++i)
        parts[i] = tile.read(row, slice * kPartsPerSlice + i);
      const auto elements = bit_cast<Array<Element, 2>>(parts);
      return Array<double, 2>{elements[0], elements[1]};
    };
    const int warp_row = first_row + arch::wave_id() % 4 * 16;
    Array<Array<double, Band::kSize>, Sums::kSize> wide{};
    CK_TILE_ROLLED
    for (int step = 0; step < steps; ++step, advance()) {
      await_stage();
      const Stage& stage = stages_[stage_];
      CK_TILE_UNROLL
      for (int slice = 0; slice < 4 / kPartsPerSlice; ++slice) {
        Array<Array<double, 4>, Sums::kSize> a;
        CK_TILE_UNROLL
        for (int band = 0; band < Sums::kSize; ++band) {
          const auto upper = pair(stage.a, warp_row + band * arch::kWgmmaRows, slice);
          const auto lower = pair(stage.a, warp_row + band * arch::kWgmmaRows + 8, slice);
          a[band] = {upper[0], lower[0], upper[1], lower[1]};
        }
        CK_TILE_UNROLL
        for (int col = 0; col < kLayout.block.n; col += 8) {
          const auto b = pair(stage.b, col, slice);
          CK_TILE_UNROLL
          for (int band = 0; band < Sums::kSize; ++band) {
            arch::Mma<DataType::f64, 16>::m16n8(&wide[band][col / 2], a[band], b);
          }
        }
      }
      // An arrival at the barrier can overtake these reads, and TMA then overwrite what they want.
      arch::order_before_copy_engine();
      arch::wave_barrier();
      release(stage_);
    }
    CK_TILE_UNROLL
    for (int band = 0; band < Sums::kSize; ++band) sums[band] = convert<Element>(wide[band]);
  }

  /// The first slice of step 0 overwrites the sums.
  CK_TILE_DEVICE void multiply(Band& sums, int row, int slice, int step) const {
    const Stage& stage = stages_[stage_];
    arch::wgmma<Spec.types.compute, kLayout.a.mn_major, kLayout.b.mn_major>(
        sums, stage.a.descriptor(row) + slice * ATile::kSliceAdvance,
        stage.b.descriptor(0) + slice * BTile::kSliceAdvance, slice > 0 ? 1 : step);
  }

  template <int Half>
  CK_TILE_DEVICE void multiply_sparse(Sums& sums, int first_row,
                                      const Array<uint32_t, Sums::kSize>& positions,
                                      int keep) const {
    const Stage& stage = stages_[stage_];
    CK_TILE_UNROLL
    for (int band = 0; band < Sums::kSize; ++band) {
      arch::wgmma_sparse<Spec.types.compute, kLayout.b.mn_major, Half>(
          sums[band],
          stage.a.descriptor(first_row + band * arch::kWgmmaRows) + Half * ATile::kSliceAdvance,
          stage.b.descriptor(0) + 2 * Half * BTile::kSliceAdvance, positions[band], keep);
    }
  }

  template <class Copy>
  CK_TILE_DEVICE void for_each_a_box(const HopperProblem& problem, int batch, Coord at, int step,
                                     Copy copy) const {
    ATile::for_each_box(problem.a, static_cast<int>(problem.output.rows), rank_.col,
                        batch * problem.a_batched, {at.row, step * kADepth}, copy);
  }
  template <class Copy>
  CK_TILE_DEVICE void for_each_b_box(const HopperProblem& problem, int batch, Coord at, int step,
                                     Copy copy) const {
    BTile::for_each_box(problem.b, static_cast<int>(problem.output.cols), rank_.row,
                        batch * problem.b_batched, {at.col, step * Spec.config.tile.k}, copy);
  }

  CK_TILE_DEVICE void release(int stage) const {
    if (arch::lane_id() >= kClusterSize) return;
    if constexpr (kClusterSize == 1) {
      barriers_.empty[stage].arrive();
    } else {
      barriers_.empty[stage].arrive_in(arch::lane_id());
    }
  }

  CK_TILE_DEVICE void advance() {
    if (++stage_ < ring_) return;
    stage_ = 0;
    parity_ ^= 1;
    lapped_ = true;
  }

  Stages& stages_;
  Barriers& barriers_;
  Coord rank_;
  bool keeps_b_;
  int ring_;
  bool lapped_ = false;
  int stage_ = 0;
  int parity_ = 0;
};

}  // namespace ck_tile
