// An implicit GEMM: its batch, rows, columns and depth each count the points of several axes.
#pragma once

#include "ck_tile/core/divisor.hpp"
#include "ck_tile/ops/epilogue/args.hpp"

namespace ck_tile {

/// Where an element of an operand lies, or the part of that which one index gives. Parts add up.
struct Place {
  /// The lowest field of `coords` holds this, less one for each index that is past its end.
  static constexpr uint64_t kPresent = 4;

  /// In bytes.
  int64_t offset;
  /// Its coordinates in the image, as bit fields. Each is biased by its field's highest bit.
  uint64_t coords;

  CK_TILE_HOST_DEVICE Place operator+(Place other) const {
    return {offset + other.offset, coords + other.coords};
  }
  CK_TILE_HOST_DEVICE Place operator*(int count) const {
    return {offset * count, coords * static_cast<uint32_t>(count)};
  }
};

/// The output, and then the Ds.
inline constexpr int kOutputShaped = 1 + kMaxProductDs;

struct Axis {
  Divisor length;
  /// In elements.
  Array<int64_t, kOutputShaped> outputs;
  /// What a step adds in A and in B.
  Array<Place, 2> operands;
};

/// The first is the fastest. There is at least one.
struct Axes {
  static constexpr int kMaxRank = 6;
  static constexpr int kMaxSize = 1 << 30;
  int rank;
  int size;
  Array<Axis, kMaxRank> axes;

  /// An index from `end` on is absent.
  CK_TILE_DEVICE Place place(int side, int index, int end) const {
    if (index >= end) return {0, ~uint64_t{0}};
    Place sum{};
    CK_TILE_ROLLED
    for (int d = 0; d < rank; ++d) sum = sum + axes[d].operands[side] * axes[d].length.peel(index);
    return sum;
  }
  CK_TILE_DEVICE Place place(int side, int index) const { return place(side, index, size); }

  CK_TILE_DEVICE int64_t offset(int tensor, int index) const {
    int64_t sum = 0;
    CK_TILE_ROLLED
    for (int d = 0; d < rank; ++d) sum += axes[d].outputs[tensor] * axes[d].length.peel(index);
    return sum;
  }

  /// How many points from this one on differ only along the first axis.
  CK_TILE_DEVICE int run_from(int index) const {
    if (index >= size) return 0;
    return static_cast<int>(axes[0].length.value) - axes[0].length.peel(index);
  }
};

/// Tests all coordinates of a place at once.
struct ImageBounds {
  /// The highest bit of each field, and the image's lengths.
  uint64_t biases;
  uint64_t lengths;

  template <bool Windowed>
  CK_TILE_DEVICE bool hold(Place place) const {
    if constexpr (!Windowed) return (place.coords & Place::kPresent) != 0;
    // A negative coordinate lacks its bias, and one that is too large keeps it in the difference.
    return (place.coords & ~(place.coords - lengths) & biases) == biases;
  }
};

struct MappedOperand {
  Place origin;
  ImageBounds bounds;
  const char* data;
  /// Whether neighbours in memory differ in depth, and not in row or column.
  bool along_depth;
  /// Whether neighbours in the batch can be read as aligned chunks.
  bool along_batch;

  // Only kernels that combine read these.
  DataType type;
  DataType compute;
  ToInteger to_integer;
  const char* addend;
  double scale;
};

struct MappedOutput {
  char* data;
  DataType type;
  int element_bytes;
};

struct ImplicitGemmArgs {
  Axes batch;
  Axes rows;
  Axes cols;
  Axes depth;
  Array<MappedOperand, 2> operands;
  Array<MappedOutput, kOutputShaped> outputs;
  StepList steps;

  /// A work item is a tile, of one part of the depth. Its number counts these, and then the parts.
  int64_t items;
  Divisor tiles_across;
  Divisor tiles_down;
  Divisor batch_tiles;
  /// In the direct kernel, a tile has this many chunks of the batch. They count first, as items.
  Divisor batch_run;
  int parts;
  int part_depth;
  /// Each part has an output of its own, this many elements on.
  int64_t part_stride;
  /// In a part, so many unused elements follow each run of the columns' first axis.
  int part_padding;
  /// So many bits of a thread's number choose among the parts that it adds.
  int sharing_bits;
};

/// A line is the pixels along a tensor's last dimension, each with its channels.
struct PadLinesArgs {
  const void* from;
  /// Packed.
  void* to;
  int items;
  /// An item is a chunk. Its number counts those of a line, and then the other dimensions.
  Divisor line_chunks;
  Array<Divisor, 4> outer_lengths;
  Array<int64_t, 4> outer_strides;
  Divisor padded_channels;
  int left_pad;
  int channels;
  int pixels;
  int64_t channel_stride;
  int64_t pixel_stride;
};

/// The rows that a thread of the direct kernel computes, for a chunk of the batch.
inline constexpr int kDirectRows = 4;

}  // namespace ck_tile
