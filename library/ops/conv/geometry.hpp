// A lowered convolution, seen again as windows on an image.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ck_tile/ops/epilogue/common_args.hpp"
#include "ops/conv/lowering.hpp"

namespace ck::conv {

/// An index's dimensions that move in the image, from the fastest on, and the one that does not.
struct SortedDims {
  std::array<Dim, 3> spatial = {};
  Dim other = {};

  SortedDims(const std::vector<Dim>& dims, int rank);
  std::array<Dim, 4> other_last() const { return {spatial[0], spatial[1], spatial[2], other}; }
};

/// A GEMM for each point of these dimensions, which `gemm` lacks.
std::vector<MappedGemm> for_each_point(const MappedGemm& gemm, const std::vector<Dim>& outer);

/// One launch of a kernel that takes all groups. Slot `kA` is the image, and the taps run forwards.
struct Geometry {
  struct Axis {
    Dim positions;
    Dim taps;
    Extent image;
    int64_t image_stride;
  };

  /// From the fastest on. The last is the batch.
  std::array<Axis, 4> axes;
  Dim groups;
  /// The channels of a group in the image, and in the result.
  Dim inputs;
  Dim outputs;
  /// The result is the output, or for the filter's gradient dy.
  Slot result;
  Slot filter;
  /// Of the three tensors, where all indices are 0. For the image that may be outside it.
  std::array<char*, 3> starts;
  char* first_pixel;
  ck_tile::CommonEpilogueArgs epilogue;
  /// For the kernel that adds the splits of a filter's gradient: [groups, outputs, taps, inputs].
  ck_tile::ImplicitGemmArgs adding;

  bool is_gradient() const { return filter == kOutput; }
  int64_t taps() const { return axes[0].taps.length * axes[1].taps.length * axes[2].taps.length; }
  /// Whether the channels of all groups are contiguous, in aligned vectors of `count`.
  bool has_vectors(Slot slot, int count) const;
};

struct Geometries {
  /// If there is one, the list is incomplete.
  std::string refusal = {};
  std::vector<Geometry> list = {};
};

/// A group of one input channel gets a launch for each of its outputs.
Geometries geometries_of(const Lowered& lowered, const ck_tile::GemmSpec& spec);

}  // namespace ck::conv
