// Depthwise convolutions on the stencil kernel.
#include <fmt/core.h>

#include <cmath>

#include "ops/conv/cost.hpp"
#include "ops/conv/geometry.hpp"
#include "ops/conv/parts.hpp"
#include "ops/conv/plan.hpp"

namespace ck::conv {
namespace {

using ck_tile::ceil_div;
using ck_tile::Divisor;
using ck_tile::StencilArgs;
using ck_tile::StencilConfig;

/// A line has no rows to walk down, so the batch serves as those.
void walk_down_the_batch(Geometry& geometry, int stride) {
  auto& [across, down, depth, batch] = geometry.axes;
  if (down.positions.length > 1 || down.taps.length > 1 || down.image.length != 1 ||
      down.image.start != 0) {
    return;
  }
  std::swap(down, batch);
  down.positions.step = stride;
  down.image.length *= stride;
}

std::string why_declined(const Geometry& geometry, const Kernel& kernel) {
  const StencilConfig& config = kernel.stencil;
  const auto& [across, down, depth, batch] = geometry.axes;
  if (geometry.inputs.length > 1) return "it is for groups of one channel";
  if (across.image.length == 0 || down.image.length == 0) return "it takes no empty image";
  if (depth.positions.length > 1 || depth.taps.length > 1 || depth.image.start != 0 ||
      depth.image.length != 1) {
    return "it takes images of one or two dimensions";
  }
  for (const Geometry::Axis& axis : {across, down}) {
    if (axis.taps.length > config.size || (axis.taps.length > 1 && axis.taps.step != 1) ||
        (axis.positions.length > 1 && axis.positions.step != config.stride)) {
      return fmt::format("it takes filters up to {0} x {0} with a stride of {1} and no dilation",
                         config.size, config.stride);
    }
  }
  if (config.channels_last && !(geometry.has_vectors(kA, config.channels()) &&
                                geometry.has_vectors(geometry.result, config.channels()))) {
    return fmt::format("it needs channels that are last, in vectors of {}", config.channels());
  }
  if (!config.channels_last && across.image_stride != 1) return "it needs contiguous lines";
  int64_t farthest = std::abs(across.image_stride);
  for (const Dim& dim : {geometry.groups, across.positions, across.taps}) {
    for (const Slot slot : {kA, kB, kOutput})
      farthest = std::max(farthest, std::abs(dim.strides.at(slot)));
  }
  if (farthest >= 1 << 29 || down.image.length > ck_tile::Axes::kMaxSize)
    return "its channels and columns lie fewer than 2^29 elements apart";
  return {};
}

/// Of those that cover whole sectors of the cache, the count that leaves the fewest threads idle.
int lanes_for(int vectors, int vector_bytes) {
  constexpr int kFewest = 8;
  constexpr int kSector = 32;
  const auto busy = [&](int lanes) {
    return static_cast<double>(vectors) / ceil_div(vectors, lanes) *
           static_cast<int>(StencilConfig::kThreads / lanes);
  };
  int best = std::min(vectors, StencilConfig::kMostLanes);
  for (int lanes = best - 1; lanes >= kFewest; --lanes) {
    if (lanes * vector_bytes % kSector == 0 && busy(lanes) > 1.05 * busy(best)) best = lanes;
  }
  return best;
}

class Launch {
 public:
  Launch(const Kernel& kernel, const Geometry& geometry, int split_k)
      : kernel_(&kernel), is_gradient_(geometry.is_gradient()), adding_(geometry.adding) {
    describe(geometry);
    deal_out(static_cast<int>(geometry.axes[3].positions.length), split_k);
    adding_.parts = args_.splits;
  }

  bool is_aligned() const {
    const int bytes = config().channels_last ? vector_bytes() : 1;
    return ck_tile::is_aligned(args_.image.data, bytes) &&
           ck_tile::is_aligned(args_.first_pixel, bytes) &&
           ck_tile::is_aligned(args_.result.data, bytes);
  }

  std::size_t workspace_bytes() const { return is_gradient_ ? args_.splits * part_bytes() : 0; }

  double microseconds(double bytes) const {
    // From a count of the instructions of a step, of which an SM issues four in a cycle.
    constexpr double kIssuedInAMicrosecond = 4 * 1500;
    const int outputs = config().columns() * config().channels();
    const double instructions =
        outputs * (args_.across.taps * args_.down.taps + 8) + 12 * config().size;
    const double waves = std::ceil(static_cast<double>(blocks()) / resident_blocks());
    const double steps = waves * ceil_div(args_.items, int64_t{args_.splits} * args_.workers) *
                         steps_for(args_.strip_rows);
    const double issuing =
        steps * instructions * config().blocks_per_sm() * 4 / kIssuedInAMicrosecond;
    const double share = config().channels_last ? 0.75 : 0.5;
    const double moving = estimate_microseconds(1, bytes, share, blocks(), steps);
    return std::max(moving, issuing) + issuing / 8 +
           (is_gradient_ ? adding_microseconds(workspace_bytes(), std::min(args_.splits, 8)) : 0);
  }

  void record(Launches& launches, char* workspace) const {
    StencilArgs args = args_;
    if (is_gradient_) {
      const int row = args.across.taps * static_cast<int>(sizeof(float));
      args.filter = {workspace, args.down.taps * row, sizeof(float), row,
                     static_cast<int64_t>(part_bytes())};
    }
    launches.add(kernel_->image, args, static_cast<int>(blocks()));
    if (is_gradient_) add_parts(adding_, workspace, DataType::f32, launches);
  }

  int64_t blocks() const { return args_.channel_tiles.value * args_.splits; }

 private:
  const StencilConfig& config() const { return kernel_->stencil; }
  int vector_bytes() const { return config().channels() * size_of(kernel_->spec.types.a); }
  int resident_blocks() const { return current_device().compute_units * config().blocks_per_sm(); }
  std::size_t part_bytes() const {
    return sizeof(float) * args_.channels * args_.across.taps * args_.down.taps;
  }
  /// A strip also walks the rows above its first result, and takes a while to start.
  int steps_for(int rows) const { return rows + (args_.down.taps - 1) / config().stride + 2; }

  void describe(const Geometry& geometry) {
    const auto& [across, down, depth, batch] = geometry.axes;
    const int size = size_of(kernel_->spec.types.a);
    const auto axis = [](const Geometry::Axis& each) {
      return StencilArgs::Axis{
          static_cast<int>(each.positions.length), static_cast<int>(each.taps.length),
          static_cast<int>(each.image.start), static_cast<int>(each.image.length)};
    };
    const auto tensor = [&](Slot slot, int64_t column, int64_t row) {
      return StencilArgs::Tensor{geometry.starts.at(slot),
                                 static_cast<int>(geometry.groups.strides.at(slot) * size),
                                 static_cast<int>(column * size), row * size,
                                 geometry.axes[3].positions.strides.at(slot) * size};
    };
    const Slot result = geometry.result;
    const Slot filter = geometry.filter;
    args_.across = axis(across);
    args_.down = axis(down);
    args_.channels = static_cast<int>(geometry.groups.length);
    args_.image = tensor(kA, across.image_stride, down.taps.strides[kA]);
    args_.first_pixel = geometry.first_pixel;
    args_.image_step = (down.positions.length > 1 ? down.positions.strides[kA]
                                                  : down.taps.strides[kA] * config().stride) *
                       size;
    args_.result =
        tensor(result, across.positions.strides.at(result), down.positions.strides.at(result));
    args_.filter = tensor(filter, across.taps.strides.at(filter), down.taps.strides.at(filter));
    args_.rounds_to_tf32 = kernel_->spec.types.compute == DataType::tf32;
    args_.epilogue = geometry.epilogue;
  }

  void deal_out(int images, int split_k) {
    const int vectors = ceil_div(args_.channels, config().channels());
    const int lanes = config().channels_last ? lanes_for(vectors, vector_bytes()) : 1;
    args_.lanes = Divisor::of(lanes);
    args_.workers = StencilConfig::kThreads / lanes;
    args_.channel_tiles = Divisor::of(ceil_div(vectors, lanes));
    args_.column_tiles = Divisor::of(ceil_div(args_.across.positions, config().columns()));

    // Short strips fill the device, and long ones load fewer rows twice.
    const int rows = args_.down.positions;
    const auto items_for = [&](int strip_rows) {
      return static_cast<int>(args_.column_tiles.value) * ceil_div(rows, strip_rows) * images;
    };
    const auto time_for = [&](int strip_rows) {
      const int64_t blocks =
          args_.channel_tiles.value * ceil_div(items_for(strip_rows), args_.workers);
      return ceil_div(blocks, resident_blocks()) * steps_for(strip_rows);
    };
    args_.strip_rows = rows;
    for (int strips = 2; strips <= rows; strips += 1 + strips / 8) {
      const int shorter = ceil_div(rows, strips);
      if (time_for(shorter) < time_for(args_.strip_rows)) args_.strip_rows = shorter;
    }
    args_.strips = Divisor::of(ceil_div(rows, args_.strip_rows));
    args_.items = items_for(args_.strip_rows);

    // Each split of a gradient costs a store, so those fill the device only once.
    int64_t most = (is_gradient_ ? resident_blocks() : kMaxBlocks) / args_.channel_tiles.value;
    if (is_gradient_ && split_k > 0) most = std::min<int64_t>(split_k, resident_blocks());
    const int wanted = ceil_div(args_.items, args_.workers);
    args_.splits = ceil_div(wanted, ceil_div(wanted, std::max<int64_t>(most, 1)));
  }

  const Kernel* kernel_;
  bool is_gradient_;
  ck_tile::ImplicitGemmArgs adding_;
  StencilArgs args_{};
};

}  // namespace

Draft plan_stencil(const Lowered& lowered, const Kernel& kernel, Workspace& workspace) {
  Geometries geometries = geometries_of(lowered, kernel.spec);
  if (!geometries.refusal.empty()) return {std::move(geometries.refusal)};
  std::vector<Launch> launches;
  for (Geometry& geometry : geometries.list) {
    walk_down_the_batch(geometry, kernel.stencil.stride);
    if (std::string why = why_declined(geometry, kernel); !why.empty()) return {std::move(why)};
    const Launch& launch = launches.emplace_back(kernel, geometry, lowered.options.split_k);
    if (launch.blocks() > kMaxBlocks || launch.workspace_bytes() > kLargestParts)
      return {"it has too many channels"};
    if (!launch.is_aligned()) return {kMisaligned};
  }
  return in_turn(std::move(launches), all_bytes(lowered), workspace);
}

}  // namespace ck::conv
