// A kernel of the rows or the map engine, and what the host must know to drive it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ck_tile/core/kernel_image.hpp"
#include "ck_tile/ops/sweep/args.hpp"

namespace ck::sweep {

enum class Engine : std::uint8_t {
  rows,
  fused_norm_backward,
  map,
  straddling_map,
  transpose,
  gather,
  scatter,
  flat_gather,
  topk_in_registers,
  topk_by_sorting
};

struct Kernel {
  const char* operation;
  Engine engine;
  ck_tile::KernelImage image;
  /// It takes every valid problem. It computes in f64.
  bool general = false;
  /// A typed kernel's types. Others take any.
  std::optional<ck_tile::DataType> type = {};
  std::optional<ck_tile::DataType> quantized = {};
  ck_tile::RowWalk walk = ck_tile::RowWalk::along;
  /// A thread's pieces; for a transposition, a tile's along x's contiguous dimension.
  int pieces = 1;
  bool unaligned = false;
  /// For the rows engine: it takes the ends of a row singly. The other two are as in `RowConfig`.
  bool peels = false;
  int rank = 2;
  bool clusters = false;

  /// Whether a piece is one aligned access.
  bool is_packed() const { return type && !unaligned; }

  /// The elements of a piece.
  int piece_size() const {
    if (type) return ck_tile::kChunkBytes / size_of(*type);
    return general ? ck_tile::kStridedPieceSize<double> : ck_tile::kStridedPieceSize<float>;
  }
};

using Kernels = std::vector<Kernel>;

}  // namespace ck::sweep
