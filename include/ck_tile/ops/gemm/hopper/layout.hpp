// What follows from a Hopper config. The host needs it too, to describe the boxes that TMA copies.
#pragma once

#include "ck_tile/ops/gemm/config.hpp"

namespace ck_tile {

/// How one K tile of an operand lies in shared memory: as boxes of swizzled rows.
struct HopperOperand {
  /// A K tile is one row of the widest swizzle deep, or for 16-bit types half of that.
  static constexpr int kDepthBytes = 128;

  int rows;
  bool mn_major;
  /// The blocks of the cluster that need this tile. Each loads a part of every box for all.
  int sharers;
  int element_bytes;
  int depth_bytes;

  CK_TILE_HOST_DEVICE constexpr int bytes() const { return rows * depth_bytes; }
  /// An MN-major tile is cut across into the widest boxes that divide it.
  CK_TILE_HOST_DEVICE constexpr int box_row_bytes() const {
    return mn_major ? min(kDepthBytes, (rows & -rows) * element_bytes) : depth_bytes;
  }
  CK_TILE_HOST_DEVICE constexpr int box_rows() const {
    return mn_major ? depth_bytes / element_bytes : rows;
  }
  CK_TILE_HOST_DEVICE constexpr int box_bytes() const { return box_rows() * box_row_bytes(); }
  CK_TILE_HOST_DEVICE constexpr bool is_legal() const {
    return box_row_bytes() >= 32 && box_rows() % (8 * sharers) == 0 && box_rows() / sharers <= 256;
  }
};

struct HopperLayout {
  static constexpr int kSharedLimit = 227 * 1024;

  static constexpr int kHalfSharedLimit = 113 * 1024;
  static constexpr int kBarrierBytes = 1024;
  /// Each warp sends its 16 rows of the output out in pieces this wide.
  static constexpr int kPieceRows = 16;
  static constexpr int kPieceRowBytes = 128;
  static constexpr int kPieceBytes = kPieceRows * kPieceRowBytes;

  TileShape block;
  /// A holds the narrow weights of `types.b`, which each warp widens in its registers.
  bool dequantizes;
  HopperOperand a;
  HopperOperand b;
  /// A gated kernel multiplies two tiles of B, which lie side by side. Those of a kernel that
  /// dequantizes follow each other along K.
  int b_tiles;
  int scale_bytes;
  bool ping_pong;
  /// wgmma takes neither f64 nor f32. Each warp multiplies those itself, both in f64.
  bool in_f64;
  /// wgmma transposes only 16-bit types, so each warp loads an MN-major A of tf32 into registers.
  bool holds_a;
  /// The warpgroups that multiply, and the bands of 64 rows that each of them holds.
  int consumers;
  int bands;
  /// The sums that a thread keeps in registers. 8-bit floats need one more band: the instruction
  /// keeps too few bits, so each step's product is added separately.
  int sum_registers;
  int piece_cols;
  /// Where steps are interpreted, a piece first holds accumulators, and so only this many columns.
  int staged_cols;
  int stages = 0;
  int piece_buffers = 0;
  /// Another block, of this kernel or the next, fits on the same unit.
  bool leaves_room = false;

  /// `spec` is `as_computed`.
  CK_TILE_HOST_DEVICE constexpr explicit HopperLayout(const GemmSpec& spec)
      : block(block_tile(spec.config)),
        dequantizes(spec.scale_bytes > 0 && size_of(spec.types.b) < size_of(spec.types.a)),
        a{block.m, spec.a == Access::mn_major, spec.config.cluster.n,
          size_of(dequantizes ? spec.types.b : spec.types.a),
          block.k * bits_of(dequantizes ? spec.types.b : spec.types.a) / (spec.sparse ? 16 : 8)},
        b{block.n, spec.b == Access::mn_major, spec.config.cluster.m,
          size_of(dequantizes ? spec.types.a : spec.types.b),
          dequantizes ? HopperOperand::kDepthBytes : block.k * size_of(spec.types.b)},
        b_tiles(dequantizes ? block.k / 64 : 1 + int{spec.gated}),
        scale_bytes(round_up(spec.scale_bytes, 1024)),
        ping_pong(spec.config.pipeline == Pipeline::hopper_ping_pong),
        in_f64(spec.types.compute == DataType::f64 || spec.types.compute == DataType::f32),
        holds_a(a.mn_major && spec.types.compute == DataType::tf32 && spec.config.swap &&
                block.n % 64 == 0),
        consumers(spec.config.threads / 128),
        bands(block.m / 64 / (ping_pong ? 1 : consumers)),
        sum_registers((bands + int{is_float8(spec.types.compute)}) * width() / (in_f64 ? 1 : 2)),
        piece_cols(kPieceRowBytes / size_of(spec.types.c)),
        staged_cols(kPieceRowBytes / size_of(accumulator_of(spec.types.compute))) {
    const int one_piece_each = 4 * consumers * kPieceBytes;
    const int room = kSharedLimit - kBarrierBytes;
    stages =
        spec.config.buffers > 0 ? spec.config.buffers : (room - one_piece_each) / stage_bytes();
    const int used = stages * stage_bytes();
    const int half_room = kHalfSharedLimit - kBarrierBytes;
    leaves_room = used + one_piece_each <= half_room && consumers * sum_registers <= 128;
    const int left = (leaves_room ? half_room : room) - used;
    piece_buffers = min(left / one_piece_each, bands * ceil_div(block.n, piece_cols));
  }

  CK_TILE_HOST_DEVICE constexpr int stage_bytes() const {
    return a.bytes() + b_tiles * b.bytes() + scale_bytes;
  }
  /// The columns of one matrix instruction.
  CK_TILE_HOST_DEVICE constexpr int width() const { return (dequantizes ? 1 : b_tiles) * block.n; }
  CK_TILE_HOST_DEVICE constexpr bool stores_transposed() const {
    return dequantizes && block.n % piece_cols == 0;
  }
  CK_TILE_HOST_DEVICE constexpr int remainder_cols() const { return block.n % piece_cols; }
};

/// Whether the common epilogue of a kernel has one. `spec` is `as_computed`.
CK_TILE_HOST_DEVICE constexpr bool takes_residual(const GemmSpec& spec) {
  if (spec.gated || !is_hopper(spec.config)) return !spec.gated;
  // These lack the registers for a transposed one.
  const HopperLayout layout(spec);
  return !layout.holds_a && (!layout.dequantizes || layout.block.n <= 128);
}

/// Whether the instructions, the registers and the shared memory of Hopper allow this kernel.
CK_TILE_HOST_DEVICE constexpr bool fits_hopper(const GemmSpec& given) {
  const GemmSpec spec = as_computed(given);
  const HopperLayout layout(spec);
  const GemmTypes types = spec.types;
  const bool has_instruction = (types.a == types.b || (layout.dequantizes && spec.config.swap)) &&
                               (types.compute == types.a || types.compute == DataType::tf32) &&
                               types.compute != DataType::f8_fnuz &&
                               types.compute != DataType::bf8_fnuz;
  const bool is_half_deep = size_of(types.a) == 2 && layout.block.k == 32 && !spec.sparse;
  const bool has_layouts =
      size_of(types.a) == 2 ||
      (!layout.b.mn_major &&
       (!layout.a.mn_major || (layout.holds_a && layout.bands == 1 && layout.block.n != 192)));
  return has_instruction && has_layouts &&
         (layout.b.depth_bytes == HopperOperand::kDepthBytes || is_half_deep) &&
         layout.width() <= 256 && layout.block.n % (size_of(types.a) == 1 ? 16 : 8) == 0 &&
         layout.bands * 64 * (layout.ping_pong ? 1 : layout.consumers) == layout.block.m &&
         (!layout.ping_pong || layout.consumers == 2) && layout.a.is_legal() &&
         layout.b.is_legal() && layout.sum_registers <= (layout.consumers < 3 ? 208 : 128) &&
         layout.stages >= 2 && layout.piece_buffers >= 1;
}

}  // namespace ck_tile
