// The ring of stages in shared memory, which a Hopper GEMM's loader fills and its main loop reads.
#pragma once

#include "ck_tile/arch/nvidia/hopper.hpp"
#include "ck_tile/arch/nvidia/wgmma.hpp"
#include "ck_tile/ops/gemm/hopper/args.hpp"

namespace ck_tile {

/// One K tile of an operand in shared memory.
template <HopperOperand Operand>
class HopperTile {
  static constexpr int kRowBytes = Operand.box_row_bytes();
  static constexpr int kBoxBytes = Operand.box_bytes();
  static constexpr int kShareRows = Operand.box_rows() / Operand.sharers;

 public:
  /// What arrives of a tile from whose first row `rows` lie in the matrix. The others keep what
  /// they held, which reaches only accumulators that are never stored.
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

  /// Of an MN-major tile of words: a lane's share of 16 rows and 8 K, as wgmma takes A.
  CK_TILE_DEVICE Chunk read_across(int first_row, int slice) const {
    constexpr int kBoxWords = kRowBytes / 4;
    return generate<4>([&](int i) {
      const int row = first_row % kBoxWords + arch::lane_id() / 4 + i % 2 * 8;
      const int k = arch::lane_id() % 4 + i / 2 * 4;
      const int word = first_row / kBoxWords * (kBoxBytes / 4) + k * kBoxWords + (row ^ 4 * k);
      return (reinterpret_cast<const uint32_t*>(&bytes_) + word)[8 * slice * kBoxWords];
    });
  }

 private:
  alignas(1024) Bytes<Operand.bytes()> bytes_;
};

/// Each warp keeps an object of its own, and all pass through the stages in the same order. `Spec`
/// is `as_computed`.
template <GemmSpec Spec>
class StageRing {
  static constexpr HopperLayout kLayout{Spec};
  static constexpr int kClusterSize = Spec.config.cluster.size();
  static constexpr int kStages = kLayout.stages;

 public:
  using ATile = HopperTile<kLayout.a>;
  using BTile = HopperTile<kLayout.b>;
  struct Operands {
    ATile a;
    Array<BTile, kLayout.b_tiles> b;
  };
  struct WithScales : Operands {
    Array<char, max(kLayout.scale_bytes, 1)> scales;
  };
  using Stage = conditional_t<kLayout.scale_bytes == 0, Operands, WithScales>;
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

  CK_TILE_DEVICE StageRing(Stages& stages, Barriers& barriers, int stages_keeping_b = 0)
      : stages_(stages),
        barriers_(barriers),
        keeps_b_(stages_keeping_b > 0),
        length_(keeps_b_ ? stages_keeping_b : kStages) {}

  /// Calls `fill(stage, full, step)` as each of the next `steps` stages becomes empty.
  template <class Fill>
  CK_TILE_DEVICE void produce(int steps, Fill fill) {
    CK_TILE_ROLLED
    for (int step = 0; step < steps; ++step, advance()) {
      barriers_.empty[index_].wait(parity_ ^ 1);
      fill(stages_[index_], barriers_.full[index_], step);
    }
  }
  CK_TILE_DEVICE bool still_holds_b() const { return keeps_b_ && lapped_; }

  /// A block must outlive the signals that others send to its barriers. A barrier over the cluster
  /// would not do: it can overtake a signal that queues behind stores.
  CK_TILE_DEVICE void await_releases() {
    produce(length_, [](Stage& /*stage*/, arch::Mbarrier& /*full*/, int /*step*/) {});
  }

  /// Calls `read(stage, index, step)` as each becomes full. It must `release` each index.
  template <class Read>
  CK_TILE_DEVICE void consume(int steps, Read read) {
    CK_TILE_ROLLED
    for (int step = 0; step < steps; ++step, advance()) {
      barriers_.full[index_].wait(parity_);
      if constexpr (Spec.gathers) arch::order_before_copy_engine();
      read(stages_[index_], index_, step);
    }
  }

  CK_TILE_DEVICE void release(int index) const {
    if (arch::lane_id() >= kClusterSize) return;
    if constexpr (kClusterSize == 1) {
      barriers_.empty[index].arrive();
    } else {
      barriers_.empty[index].arrive_in(arch::lane_id());
    }
  }

  /// Hands stages back unread.
  CK_TILE_DEVICE void discard(int steps) {
    consume(steps, [&](const Stage& /*stage*/, int index, int /*step*/) {
      arch::wave_barrier();
      release(index);
    });
  }

  /// Passes over stages that belong to the other warpgroup.
  CK_TILE_DEVICE void skip(int steps) {
    const uint32_t laps = static_cast<uint32_t>(index_ + steps) / length_;
    parity_ ^= static_cast<int>(laps % 2);
    index_ += steps - static_cast<int>(laps) * length_;
  }

 private:
  CK_TILE_DEVICE void advance() {
    if (++index_ < length_) return;
    index_ = 0;
    parity_ ^= 1;
    lapped_ = true;
  }

  Stages& stages_;
  Barriers& barriers_;
  bool keeps_b_;
  int length_;
  bool lapped_ = false;
  int index_ = 0;
  int parity_ = 0;
};

}  // namespace ck_tile
