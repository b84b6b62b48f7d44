#include "ops/conv/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "ops/conv/arguments.hpp"
#include "ops/gemm/common_epilogue.hpp"
#include "ops/gemm/fusion.hpp"
#include "runtime/tensors.hpp"

namespace ck::conv {
namespace {

constexpr int kMostLaunches = 16;

void turn_taps_forwards(MappedGemm& gemm, Index taps) {
  for (Dim& dim : gemm.dims.at(taps)) {
    if (dim.step >= 0) continue;
    gemm.image.at(dim.spatial).start += (dim.length - 1) * dim.step;
    dim.step = -dim.step;
    for (int slot = 0; slot < kSlots; ++slot) {
      gemm.origins.at(slot) += (dim.length - 1) * dim.strides.at(slot);
      dim.strides.at(slot) = -dim.strides.at(slot);
    }
  }
}

/// The stride from each channel of all groups to the next, if it is even.
std::optional<int64_t> channel_stride(const Dim& groups, const Dim& channels, int slot) {
  if (channels.length == 1) return groups.strides.at(slot);
  const int64_t stride = channels.strides.at(slot);
  if (groups.length > 1 && groups.strides.at(slot) != stride * channels.length) return {};
  return stride;
}

std::optional<ck_tile::CommonEpilogueArgs> epilogue_by_channel(const Lowered& lowered,
                                                               const MappedGemm& gemm,
                                                               const Geometry& geometry,
                                                               const ck_tile::GemmSpec& spec) {
  const ProductOptions& options = lowered.options;
  if (options.ds.size() > ck_tile::kMaxDs) return {};
  ck_tile::FusionArgs fusion{gemm::step_list(options.epilogue, options.ds.size()), {}};
  for (int i = 0, slot = kOutput + 1; i < std::ssize(options.ds); ++i, ++slot) {
    const auto stride = channel_stride(geometry.groups, geometry.outputs, slot);
    const auto varies = [&](const Dim& dim) { return dim.strides.at(slot) != 0; };
    if (!stride || std::ranges::any_of(gemm.dims[kRows], varies)) return {};
    const InputTensor& d = options.ds[i];
    fusion.tensors.ds[i] = {moved(d.data, d.type, gemm.origins.at(slot)), 0, *stride, 0, d.type};
  }
  const auto common = gemm::as_common_epilogue(fusion, 1, spec);
  const bool has_more =
      common && (common->residual.data != nullptr || common->scales[0].data != nullptr ||
                 common->scales[1].data != nullptr);
  return has_more ? std::nullopt : common;
}

Geometry geometry_of(const Lowered& lowered, const MappedGemm& gemm, bool is_gradient) {
  const InputTensor& image = *lowered.operands.at(is_gradient ? kB : kA);
  const InputTensor& other = *lowered.operands.at(is_gradient ? kA : kB);
  const int rank = static_cast<int>(image.lengths.size()) - kLeadingDims;
  const SortedDims positions(gemm.dims.at(is_gradient ? kDepth : kRows), rank);
  const SortedDims window(gemm.dims.at(is_gradient ? kRows : kDepth), rank);
  const auto start = [&](const auto& tensor, Slot slot) {
    const void* data = moved(tensor.data, tensor.type, gemm.origins.at(slot));
    return static_cast<char*>(const_cast<void*>(data));
  };
  Geometry geometry{};
  for (int d = 0, s = rank - 1; d < 3; ++d, --s) {
    geometry.axes.at(d) = {positions.spatial.at(d), window.spatial.at(d),
                           s < 0 ? Extent{} : gemm.image.at(s),
                           s < 0 ? 0 : stride_of(image, kLeadingDims + s)};
  }
  Dim batch = positions.other;
  batch.step = 1;
  geometry.axes[3] = {batch, {}, {batch.length}, batch.strides[kA]};
  geometry.groups = gemm.dims[kBatch][0];
  geometry.inputs = window.other;
  geometry.outputs = gemm.dims[kCols][0];
  geometry.result = is_gradient ? kB : kOutput;
  geometry.filter = is_gradient ? kOutput : kB;
  geometry.first_pixel = static_cast<char*>(const_cast<void*>(image.data));
  geometry.starts = {start(image, kA), start(other, kB), start(lowered.output, kOutput)};
  if (is_gradient) {
    const auto& [fastest, middle, slowest] = window.spatial;
    const MappedGemm sums{.dims = {{{geometry.groups},
                                    {geometry.outputs},
                                    {window.other, fastest, middle, slowest},
                                    {Dim{}}}},
                          .origins = gemm.origins};
    geometry.adding = arguments_of(lowered, sums, false);
  }
  return geometry;
}

}  // namespace

SortedDims::SortedDims(const std::vector<Dim>& dims, int rank) {
  for (const Dim& dim : dims) (dim.spatial < 0 ? other : spatial.at(rank - 1 - dim.spatial)) = dim;
}

std::vector<MappedGemm> for_each_point(const MappedGemm& gemm, const std::vector<Dim>& outer) {
  std::vector gemms{gemm};
  for (const Dim& dim : outer) {
    for (MappedGemm each : std::exchange(gemms, {})) {
      for (int64_t i = 0; i < dim.length; ++i) {
        gemms.push_back(each);
        std::ranges::transform(each.origins, dim.strides, each.origins.begin(), std::plus());
      }
    }
  }
  return gemms;
}

bool Geometry::has_vectors(Slot slot, int count) const {
  const Dim& channels = slot == kA ? inputs : outputs;
  int64_t bits = groups.length * channels.length;
  for (const Axis& axis : axes)
    bits |= slot == kA ? axis.image_stride : axis.positions.strides.at(slot);
  return channel_stride(groups, channels, slot) == 1 && bits % count == 0;
}

Geometries geometries_of(const Lowered& lowered, const ck_tile::GemmSpec& spec) {
  Geometries result;
  for (MappedGemm whole : lowered.gemms) {
    const bool is_gradient = whole.windowed == kB;
    if (whole.size(kDepth) == 0) return {"it needs a term in every sum"};
    if (!is_gradient && lowered.output.type != spec.types.c)
      return {fmt::format("it writes {}", ck::name_of(spec.types.c))};
    if (is_gradient) whole.swap_operands();
    const Index window = is_gradient ? kRows : kDepth;
    turn_taps_forwards(whole, window);
    for (int s = 0; s < std::ssize(whole.image); ++s) {
      if (whole.reach(s)[1] > ck_tile::Axes::kMaxSize) return {"its windows reach too far"};
    }
    whole.dims[kBatch].resize(1);

    std::vector<Dim> outer = std::exchange(whole.dims[kCols], {Dim{}});
    const bool has_inputs = std::ranges::count(whole.dims.at(window), -1, &Dim::spatial) > 0;
    if (has_inputs && !outer.empty()) {
      whole.dims[kCols][0] = outer.front();
      outer.erase(outer.begin());
    }
    double launches = 1;
    for (const Dim& dim : outer) launches *= static_cast<double>(dim.length);
    if (launches > kMostLaunches - static_cast<double>(result.list.size()))
      return {fmt::format("it would take more than {} launches", kMostLaunches)};

    for (const MappedGemm& gemm : for_each_point(whole, outer)) {
      Geometry& geometry = result.list.emplace_back(geometry_of(lowered, gemm, is_gradient));
      if (is_gradient) continue;
      const auto epilogue = epilogue_by_channel(lowered, gemm, geometry, spec);
      if (!epilogue) return {"its epilogue is a bias for each channel and an activation"};
      geometry.epilogue = *epilogue;
    }
  }
  return result;
}

}  // namespace ck::conv
