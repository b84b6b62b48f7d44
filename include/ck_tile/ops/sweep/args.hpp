// The arguments of the rows and map engines. Both sweep a space of *pieces*: a piece is a few
// elements along one dimension, which a thread loads, computes and stores together.
#pragma once

#include "ck_tile/core/numeric.hpp"
#include "ck_tile/ops/sweep/settings.hpp"

namespace ck_tile {

struct Space {
  static constexpr int kMaxRank = 8;
  /// The map engine's typed kernels unroll over so many.
  static constexpr int kTypedMapRank = 6;
  /// Those whose pieces straddle rows take pixels, channels and images.
  static constexpr int kStraddlingRank = 3;

  int rank;
  /// In pieces, the fastest first. Those from `rank` on are 1.
  Divisor lengths[kMaxRank];
  /// Along this dimension, the first `full_pieces` have `full_count` elements, and others fewer.
  int ragged_dim;
  int64_t full_pieces;
  int full_count;
  int short_count;
};

/// A tensor over a `Space`. Distances are in bytes.
struct View {
  /// One word, so that the usual case costs a packed kernel one test.
  enum class Form : int { absent, like_streamed, other };

  char* data;
  /// What the typed kernels read instead of `strides`.
  int short_strides[Space::kTypedMapRank];
  int64_t strides[Space::kMaxRank];
  /// Between the elements of a piece.
  int64_t step;
  Form form;
  DataType type;
  ToInteger to_integer;
};

/// How a launch of the rows engine deals out its work.
struct RowPlan {
  int64_t rows;
  /// The pieces of a row, and the inverse of the count of its elements.
  int64_t pieces;
  Real inverse_length;
  /// For a row that is peeled: its elements. It may then have one piece fewer.
  int length;
  /// From its lowest bit, a thread's number holds `inner_bits` of its lane within its row,
  /// `row_bits` of its row within the block, and the rest of its lane.
  int inner_bits;
  int row_bits;
  int64_t row_blocks;

  /// A row is cut into parts, one to a block. Each spans so many pieces. The parts of a resident
  /// row are a cluster.
  int parts;
  int64_t part_pieces;
  /// From the start of a part to that of the next, and likewise for the batches that a part
  /// reduces.
  int64_t part_gap;
  int64_t batch_gap;
  /// With a workspace, a reduction takes two launches: one leaves a state for each part, and the
  /// next combines them. Earlier reductions are read back, and later ones are skipped.
  char* workspace;
  int reduction;
  int parts_to_combine;
  /// Whether this launch writes the outputs.
  bool finishes;

  /// The most reductions of an operation, and the most values in a state.
  static constexpr int kMaxReductions = 2;
  static constexpr int kMaxStateValues = 4;
  static constexpr int kLargestCluster = 8;
};

struct SweepArgs {
  static constexpr int kMaxViews = 15;

  Space space;
  /// The map engine uses only `pieces`.
  RowPlan plan;
  Settings settings;
  View views[kMaxViews];
};

/// The elements in a piece of the kernels that take any type and stride.
template <class Acc>
inline constexpr int kStridedPieceSize = 32 / sizeof(Acc);

enum class RowWalk : uint8_t {
  resident,  ///< A row is loaded once, and stays in registers.
  along,     ///< Each pass loads the row again.
  across,    ///< The same, but the elements of a piece belong to neighbouring rows.
};

struct RowConfig {
  RowWalk walk;
  int threads;
  /// The pieces that a thread has in flight: its batch.
  int pieces;
  int min_blocks = 0;
  /// The reduced dimensions of a typed kernel's space. As many others follow them.
  int rank = walk == RowWalk::resident ? 1 : 2;
  /// A resident row may span a cluster.
  bool clusters = false;
};

}  // namespace ck_tile
