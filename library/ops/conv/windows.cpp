#include "ops/conv/windows.hpp"

#include <algorithm>
#include <numeric>

#include "ck_tile/ops/gemm/hopper/layout.hpp"
#include "ops/conv/geometry.hpp"
#include "runtime/tensors.hpp"

namespace ck::conv {
namespace {

using ck_tile::Access;
using ck_tile::Divisor;
using ck_tile::GemmSpec;

constexpr double kMostLaunches = 64;

// What a map of five dimensions has bits for.
constexpr int kLeastCorner = -16;
constexpr int kGreatestCorner = 15;
constexpr int kGreatestOffset = 31;
constexpr int kGreatestStride = 8;

/// The GEMMs for each point of the batch, and of the columns but for the first dimension.
std::vector<MappedGemm> unrolled(MappedGemm gemm) {
  std::vector<Dim> outer = std::exchange(gemm.dims[kBatch], {});
  std::vector<Dim>& cols = gemm.dims[kCols];
  if (cols.empty()) cols.emplace_back();
  outer.insert(outer.end(), cols.begin() + 1, cols.end());
  cols.resize(1);
  return for_each_point(gemm, outer);
}

/// Describes a GEMM without a batch, whose A is the image. It goes on after a refusal, so that
/// there is no need to test for one at each step.
class Describer {
 public:
  Describer(const Lowered& lowered, const MappedGemm& gemm, const GemmSpec& computed)
      : lowered_(lowered),
        gemm_(gemm),
        spec_(computed),
        sums_positions_(computed.a == Access::mn_major),
        image_(*lowered.operands.at(sums_positions_ ? kB : kA)),
        rank_(static_cast<int>(image_.lengths.size()) - kLeadingDims),
        positions_(gemm.dims.at(sums_positions_ ? kDepth : kRows), rank_),
        window_(gemm.dims.at(sums_positions_ ? kRows : kDepth), rank_),
        cols_(gemm.dims[kCols][0]) {}

  /// Returns the refusal, if any.
  std::string describe(WindowGemm& out) {
    describe_input(out);
    if (sums_positions_) {
      describe_gradients(out);
    } else {
      describe_weights(out);
      describe_output(out);
    }
    return refusal_;
  }

 private:
  void require(bool holds, const char* otherwise) {
    if (!holds && refusal_.empty()) refusal_ = otherwise;
  }
  void require_chunks(bool holds) {
    require(holds, "it needs channels that are last, in aligned runs of 16 bytes");
  }

  /// The stride of a dimension of length 1 is free.
  int64_t outer_stride(int64_t length, int64_t stride, DataType type) {
    if (length == 1) return ck_tile::kChunkBytes;
    require_chunks(stride > 0 && gemm::is_tma_stride(stride, type));
    return stride;
  }
  template <class Tensor>
  const void* start(const Tensor& tensor, int64_t origin) {
    require_chunks(origin * size_of(tensor.type) % ck_tile::kChunkBytes == 0);
    return moved(tensor.data, tensor.type, origin);
  }

  /// If they are evenly spaced in the tensor.
  std::optional<int64_t> spacing_of_positions(int slot) const {
    int64_t first = 0;
    int64_t count = 1;
    for (const Dim& dim : positions_.other_last()) {
      if (dim.length == 1) continue;
      if (count == 1) first = dim.strides.at(slot);
      if (dim.strides.at(slot) != first * count) return {};
      count *= dim.length;
    }
    return first;
  }
  int64_t stride_of_positions(int slot) {
    const std::optional<int64_t> spacing = spacing_of_positions(slot);
    require(spacing.has_value(), "it needs the pixels of dy, or of each D, evenly spaced");
    return spacing.value_or(0);
  }

  void describe_input(WindowGemm& out) {
    const DataType type = image_.type;
    const Dim& channels = window_.other;
    const Dim& batch = positions_.other;
    require_chunks(channels.strides[kA] == 1);
    out.input.lengths = {channels.length, 1, 1, 1, batch.length};
    out.input.outer_strides[3] = outer_stride(batch.length, batch.strides[kA], type);
    const int box_channels = ck_tile::HopperLayout(spec_).a.box_row_bytes() / size_of(type);
    out.walk.channels = Divisor::of(ck_tile::round_up<int64_t>(channels.length, box_channels));
    out.positions = batch.length;
    out.elements = out.walk.channels.value;

    int64_t origin = gemm_.origins[kA];
    for (int d = 0; d < 3; ++d) {
      const int s = rank_ - 1 - d;
      const Extent extent = s < 0 ? Extent{} : gemm_.image.at(s);
      const int64_t stride = extent.length <= 1 ? 0 : image_.strides[kLeadingDims + s];
      origin -= extent.start * stride;
      out.input.lengths.at(1 + d) = extent.length;
      out.input.outer_strides.at(d) = outer_stride(extent.length, stride, type);
      describe_walk(d, extent, out);
    }
    out.input.data = start(image_, origin);
    require(out.elements <= ck_tile::Axes::kMaxSize, "its padded window is too large");
  }

  /// Offsets cannot be negative, so taps that run backwards are taken from the last one on.
  void describe_walk(int d, Extent extent, WindowGemm& out) {
    const Dim& along = positions_.spatial.at(d);
    const Dim& taps = window_.spatial.at(d);
    const int64_t reach = (taps.length - 1) * taps.step;
    const int64_t first = extent.start + std::min<int64_t>(reach, 0);
    const int64_t last = first + (along.length - 1) * along.step - (extent.length - 1);
    require(extent.length > 0, "it takes no empty image");
    require(std::min(first, last) >= kLeastCorner && std::max(first, last) <= kGreatestCorner &&
                std::abs(reach) <= kGreatestOffset && along.step <= kGreatestStride,
            "it takes strides up to 8, and windows up to 32 wide that start and end within 15 "
            "pixels of the edge");

    ck_tile::WindowWalk& walk = out.walk;
    walk.positions[d] = Divisor::of(along.length);
    walk.first_corner[d] = static_cast<int>(first);
    out.last_corner.at(d) = static_cast<int>(last);
    walk.strides[d] = along.length == 1 ? 1 : static_cast<int>(along.step);
    if (d < walk.taps.kSize) walk.taps[d] = Divisor::of(taps.length);
    walk.dilations[d] = static_cast<int>(std::abs(taps.step));
    out.positions *= along.length;
    out.elements *= taps.length;
  }

  void describe_weights(WindowGemm& out) {
    const InputTensor& weights = *lowered_.operands[kB];
    int64_t unit = 0;
    for (const Dim& taps : window_.spatial) unit = std::gcd(unit, taps.strides[kB]);
    int64_t least = 0;
    out.b_matrices = 1;
    for (int d = 0; d < 3 && unit > 0; ++d) {
      const Dim& taps = window_.spatial.at(d);
      const int64_t step = taps.strides[kB] / unit;
      const int64_t reach = (taps.length - 1) * step;
      out.walk.matrix_steps[d] = static_cast<int>(taps.step < 0 ? -step : step);
      // Of the tap with the offset 0, from the matrix that lies first.
      if ((taps.step < 0) != (step < 0)) out.walk.first_matrix += static_cast<int>(std::abs(reach));
      least += std::min<int64_t>(reach, 0);
      out.b_matrices += std::abs(reach);
    }
    require(out.b_matrices <= ck_tile::Axes::kMaxSize, "the filter's taps lie too far apart");

    const Dim& channels = window_.other;
    const bool is_k_major = spec_.b == Access::k_major;
    const Dim& outer = is_k_major ? cols_ : channels;
    require_chunks((is_k_major ? channels : cols_).strides[kB] == 1);
    const int64_t leading = outer_stride(outer.length, outer.strides[kB], weights.type);
    out.b = {start(weights, gemm_.origins[kB] + least * unit),
             cols_.length,
             channels.length,
             is_k_major ? leading : 1,
             is_k_major ? 1 : leading,
             outer_stride(out.b_matrices, unit, weights.type)};
  }

  void describe_output(WindowGemm& out) {
    const OutputTensor& output = lowered_.output;
    require_chunks(cols_.strides[kOutput] == 1 && gemm::is_tma_stride(cols_.length, output.type));
    out.output = {start(output, gemm_.origins[kOutput]), {cols_.length}, {}};
    int d = 0;
    for (const Dim& dim : positions_.other_last()) {
      out.output.outer_strides.at(d) = outer_stride(dim.length, dim.strides[kOutput], output.type);
      out.output.lengths.at(++d) = dim.length;
    }
    if (const std::optional<int64_t> spacing = spacing_of_positions(kOutput)) {
      out.matrix = {moved(output.data, output.type, gemm_.origins[kOutput]), out.positions,
                    cols_.length, *spacing, 1};
    }
    for (int i = 0, slot = kOutput + 1; i < std::ssize(lowered_.options.ds); ++i, ++slot) {
      const InputTensor& tensor = lowered_.options.ds[i];
      out.fused.ds[i] = {moved(tensor.data, tensor.type, gemm_.origins.at(slot)),
                         stride_of_positions(slot), cols_.strides.at(slot), 0, tensor.type};
    }
  }

  void describe_gradients(WindowGemm& out) {
    const InputTensor& dy = *lowered_.operands[kA];
    require_chunks(cols_.strides[kB] == 1);
    out.b = {start(dy, gemm_.origins[kB]), cols_.length, out.positions, 1,
             outer_stride(out.positions, stride_of_positions(kB), dy.type)};
    out.b_matrices = 1;
    const auto& [fastest, middle, slowest] = window_.spatial;
    out.gradient = {
        .dims = {{{Dim{}}, {cols_}, {window_.other, fastest, middle, slowest}, {Dim{}}}},
        .origins = gemm_.origins};
  }

  const Lowered& lowered_;
  const MappedGemm& gemm_;
  const GemmSpec& spec_;
  bool sums_positions_;
  const InputTensor& image_;
  int rank_;
  SortedDims positions_;
  SortedDims window_;
  Dim cols_;
  std::string refusal_;
};

}  // namespace

WindowGemms window_gemms(const Lowered& lowered, const GemmSpec& computed) {
  if (lowered.options.ds.size() > ck_tile::kMaxDs) return {"it takes up to 4 Ds"};
  WindowGemms result;
  double launches = 0;
  for (MappedGemm whole : lowered.gemms) {
    if (whole.size(kDepth) == 0) return {"it needs a term in every sum"};
    if (whole.windowed == kB) whole.swap_operands();
    const std::vector<Dim>& cols = whole.dims[kCols];
    launches += whole.size(kBatch) * whole.size(kCols) /
                static_cast<double>(cols.empty() ? 1 : cols[0].length);
    if (launches > kMostLaunches) return {"it would take more than 64 launches"};
    for (const MappedGemm& gemm : unrolled(std::move(whole))) {
      result.refusal = Describer(lowered, gemm, computed).describe(result.list.emplace_back());
      if (!result.refusal.empty()) return result;
    }
  }
  return result;
}

}  // namespace ck::conv
