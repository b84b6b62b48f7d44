// Launches of the kernels that only copy: transpositions, gathers and scatters.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "ck_tile/ops/map/transpose_args.hpp"
#include "ops/map/plan.hpp"
#include "ops/sweep/layout.hpp"

namespace ck::map {
namespace {

using ck_tile::ceil_div;
using Args = ck_tile::UnalignedTransposeArgs;

/// A tile's sides along the contiguous dimensions of x and of y, which have these lengths.
std::pair<int64_t, int64_t> sides_of(const Kernel& kernel, int64_t x_run, int64_t y_run) {
  const int size = kernel.piece_size();
  if (!kernel.unaligned) return {kernel.pieces * size, kernel.image.threads / kernel.pieces * size};
  // The shorter run is cut evenly, and the longer one fills the tile with whole waves.
  constexpr int64_t kSide = 64;
  const int64_t shorter = std::min(x_run, y_run);
  const int64_t narrow = ceil_div(shorter, ceil_div(shorter, kSide));
  const int64_t wide = std::min(Args::kTileElements / narrow / 16 * 16, std::max(x_run, y_run));
  return x_run < y_run ? std::pair{narrow, wide} : std::pair{wide, narrow};
}

Args::Side side_of(int64_t length) {
  return {static_cast<int>(length), static_cast<std::uint32_t>(ceil_div(int64_t{1} << 32, length))};
}

bool has_far_stride(const ck_tile::View& view) {
  return std::ranges::any_of(view.strides, [](int64_t each) { return std::abs(each) > INT32_MAX; });
}

Draft plan_transpose(Sweep sweep, const Kernel& kernel) {
  Slot& x = sweep.slots[Args::x];
  Slot& y = sweep.slots[Args::y];
  const double bytes = bytes_of(sweep);
  Dimensions dimensions = merged_dimensions(sweep);
  const int across = contiguous_dimension(x, dimensions);
  if (across < 1 || contiguous_dimension(y, dimensions) != 0) {
    return {"it needs its input and output contiguous along different dimensions"};
  }
  const int size = kernel.unaligned ? 1 : kernel.piece_size();
  for (int d = 0; d < std::ssize(dimensions); ++d) {
    const Dimension& each = dimensions[d];
    const int64_t x_part = d == across ? each.length : stride_of(x, each);
    const int64_t y_part = d == 0 ? each.length : stride_of(y, each);
    if ((x_part | y_part) % size != 0) return {"a length or stride is not a multiple of 16 bytes"};
  }

  Args args{};
  const int64_t x_step = stride_of(x, dimensions[0]) * size_of(x.type);
  const int64_t y_step = stride_of(y, dimensions[across]) * size_of(y.type);
  double busy = 1;
  // Each of the two runs becomes a dimension of tiles.
  const auto tile = [&](Dimension& run, int64_t side, int coordinate) {
    const int64_t length = std::exchange(run.length, ceil_div(run.length, side));
    const int64_t step = run.length == 1 ? 0 : side;
    x.strides[run.source] *= step;
    y.strides[run.source] *= step;
    sweep.set_coordinate(coordinate).strides[run.source] = step;
    busy *= static_cast<double>(length) / static_cast<double>(run.length * side);
    return static_cast<int>(std::min<int64_t>(length, INT32_MAX));
  };
  const auto [x_side, y_side] = sides_of(kernel, dimensions[across].length, dimensions[0].length);
  args.x_side = side_of(x_side);
  args.y_side = side_of(y_side);
  args.x_run_length = tile(dimensions[across], x_side, Args::x_run_coordinate);
  args.y_run_length = tile(dimensions[0], y_side, Args::y_run_coordinate);
  if (kernel.unaligned) busy *= static_cast<double>(x_side * y_side) / Args::kTileElements;
  // With the shorter run fastest, the blocks in flight cover long stretches of both tensors.
  std::swap(dimensions[1], dimensions[across]);
  if (dimensions[1].length < dimensions[0].length) std::swap(dimensions[0], dimensions[1]);
  if (std::string why = lay_out(sweep, dimensions, {}, kernel, args); !why.empty()) return {why};
  args.views[Args::x].step = x_step;
  args.views[Args::y].step = y_step;

  const int64_t blocks = pieces_in(args.space);
  if (blocks > kMaxBlocks || std::max(args.x_run_length, args.y_run_length) > 1 << 30 ||
      (kernel.unaligned && std::max(static_cast<double>(std::abs(x_step)) * y_side,
                                    static_cast<double>(std::abs(y_step)) * x_side) > 1 << 30) ||
      has_far_stride(args.views[Args::x]) || has_far_stride(args.views[Args::y])) {
    return {"it takes fewer than 2^22 tiles, less than 2 GiB apart"};
  }
  if (!is_aligned(args, kernel)) return {kMisaligned};
  // It is coalesced on both sides, which other unaligned kernels are not.
  const double share = bandwidth_share(kernel, busy) * (kernel.unaligned ? 1.25 : 1);
  return {.microseconds = estimate_microseconds(1, bytes, share, blocks, 1),
          .record = one_launch(kernel.image, args, blocks)};
}

Draft plan_half_packed(Sweep sweep, const Kernel& kernel) {
  using Half = ck_tile::HalfPackedArgs;
  const bool gathers = kernel.engine == Engine::gather;
  const int loose_slot = gathers ? Half::x : Half::y;
  sweep.lead = gathers ? Half::y : Half::x;
  Slot& packed = sweep.slots[sweep.lead];
  Slot& loose = sweep.slots[loose_slot];
  const double bytes = bytes_of(sweep);
  Dimensions dimensions = merged_dimensions(sweep);
  const int size = kernel.piece_size();
  const auto is_ragged = [&](const Dimension& each) {
    return (&each == dimensions.data() ? each.length : stride_of(packed, each)) % size != 0;
  };
  if (contiguous_dimension(packed, dimensions) != 0 || std::ranges::any_of(dimensions, is_ragged))
    return {gathers ? "it writes whole vectors of 16 bytes" : "it reads whole vectors of 16 bytes"};
  // Neighbouring lanes also share sectors where they read every second element.
  const int nearest = gathers && contiguous_dimension(loose, dimensions) < 0 ? 2 : 1;
  const auto is_near = [&](const Dimension& each) { return stride_of(loose, each) == nearest; };
  const auto near = std::ranges::find_if(dimensions, is_near);
  const int across = near == dimensions.end() ? -1 : static_cast<int>(near - dimensions.begin());
  if (!gathers && across < 1) return {"it needs its output contiguous along another dimension"};

  // A wave covers whole sectors of the cache on both sides, and on one as long a run as there is.
  Dimension& run = dimensions[0];
  const int64_t vectors = run.length / size;
  const auto in_loose = static_cast<std::uint64_t>(across < 1 ? 1 : dimensions[across].length);
  const auto needed = static_cast<std::uint64_t>(ceil_div(vectors, Half::kVectorsPerThread));
  const std::uint64_t lanes =
      std::max<std::uint64_t>(2, std::min(std::bit_floor(32 / in_loose), std::bit_ceil(needed)));
  const int64_t group = static_cast<int64_t>(lanes) * Half::kVectorsPerThread;
  const int64_t step = stride_of(loose, run) * size_of(loose.type);
  run.length = ceil_div(vectors, group);
  const double busy = static_cast<double>(vectors) / static_cast<double>(run.length * group);
  const int64_t to_next = run.length == 1 ? 0 : group;
  packed.strides[run.source] *= to_next * size;
  loose.strides[run.source] *= to_next * size;
  sweep.set_coordinate(Half::vector_coordinate).strides[run.source] = to_next;
  if (across >= 1)
    std::ranges::rotate(dimensions.begin(), dimensions.begin() + across,
                        dimensions.begin() + across + 1);

  Half args{};
  if (std::string why = lay_out(sweep, dimensions, {}, kernel, args); !why.empty()) return {why};
  const int64_t threads = pieces_in(args.space) * static_cast<int64_t>(lanes);
  if (std::max(threads, vectors) >= 1 << 29 || std::abs(step) > INT32_MAX ||
      has_far_stride(args.views[Half::x]) || has_far_stride(args.views[Half::y])) {
    return {"it takes fewer than 2^29 threads, whose elements are less than 2 GiB apart"};
  }
  if (!ck_tile::is_aligned(packed.data, ck_tile::kChunkBytes)) return {kMisaligned};
  args.views[loose_slot].step = step;
  args.vectors = static_cast<int>(vectors);
  args.lane_bits = std::countr_zero(lanes);
  args.items = static_cast<int>(pieces_in(args.space));
  const int64_t blocks = ceil_div(threads, kernel.image.threads);
  // One side has vectors, and the other is coalesced if it is contiguous anywhere.
  double share = bandwidth_share(kernel, 0.3 + busy) * (across < 0 ? 0.9 : 1.5);
  // Each store of a short run writes parts of sectors.
  if (!gathers)
    share *= std::clamp(static_cast<double>(in_loose) * size_of(loose.type) / 16, 0.3, 1.0);
  return {.microseconds = estimate_microseconds(1, bytes, share, blocks, 1),
          .record = one_launch(kernel.image, args, blocks)};
}

/// The lines of the cache that one load of a flat gather's first warp touches.
int lines_of_a_load(const Slot& x, const Dimensions& dimensions, int vector) {
  constexpr int kLineBytes = 128;
  std::array<int64_t, 32> lines{};
  for (int lane = 0; lane < std::ssize(lines); ++lane) {
    int64_t index = int64_t{lane} * vector;
    int64_t offset = 0;
    for (const Dimension& each : dimensions)
      offset += std::exchange(index, index / each.length) % each.length * stride_of(x, each);
    lines.at(lane) = offset * size_of(x.type) / kLineBytes;
  }
  std::ranges::sort(lines);
  return static_cast<int>(std::ranges::unique(lines).begin() - lines.begin());
}

/// The share of each sector of x that one block of a flat gather uses.
double used_by_a_block(const Slot& x, const Dimensions& dimensions, double elements) {
  constexpr int kSectorBytes = 32;
  for (const Dimension& each : dimensions) {
    const auto length = static_cast<double>(each.length);
    if (stride_of(x, each) == 1)
      return elements >= length
                 ? 1
                 : std::min(1.0, std::max(elements, 1.0) * size_of(x.type) / kSectorBytes);
    elements /= length;
  }
  return 0.5;
}

Draft plan_flat_gather(const Sweep& sweep, const Kernel& kernel) {
  const Slot& x = sweep.slots[Args::x];
  const Slot& y = sweep.slots[Args::y];
  const Dimensions dimensions = merged_dimensions(sweep);
  const int size = kernel.piece_size();
  int64_t elements = 1;
  for (const Dimension& each : dimensions) {
    if (stride_of(y, each) != std::exchange(elements, elements * each.length))
      return {"it needs an output without gaps"};
  }
  if (dimensions.size() < 2 || dimensions[0].length * dimensions[1].length < 4 * size)
    return {"it needs two dimensions that do not merge, and hold four vectors"};
  ck_tile::SweepArgs args{};
  if (std::string why = lay_out(sweep, dimensions, {}, kernel, args); !why.empty()) return {why};
  const ck_tile::View& from = args.views[Args::x];
  if (elements > 1 << 30 || has_far_stride(from) ||
      std::abs(from.strides[0]) * dimensions[0].length + std::abs(from.strides[1]) > INT32_MAX) {
    return {"it takes 2^30 elements, in runs that are less than 2 GiB apart"};
  }
  if (!ck_tile::is_aligned(y.data, ck_tile::kChunkBytes)) return {kMisaligned};
  args.plan.pieces = elements;
  const int64_t blocks = ceil_div(elements, kernel.image.threads * size);
  // The first-level cache serves one line in a cycle, and with many it also forgets them.
  const int lines = lines_of_a_load(x, dimensions, size);
  const double share = std::min(0.66, 50.0 / (size * lines + 16)) * (lines > 16 ? 0.5 : 1) * 2 /
                       (1 + 1 / used_by_a_block(x, dimensions, kernel.image.threads * size));
  return {.microseconds = estimate_microseconds(1, bytes_of(sweep), share, blocks, 1),
          .record = one_launch(kernel.image, args, blocks)};
}

}  // namespace

Draft plan_copy(Sweep sweep, const Kernel& kernel) {
  if (sweep.settings.elementwise.op != ElementwiseOp::copy ||
      sweep.slots[ck_tile::ElementwiseSettings::second].use != Use::absent)
    return {"it only copies and scales"};
  std::swap(sweep.slots[Args::y], sweep.slots[sweep.lead]);
  sweep.lead = Args::y;
  sweep.slots[Args::y].use = Use::streamed;
  if (std::string why = why_types_differ(sweep, kernel); !why.empty()) return {why};
  if (sweep.is_empty()) return {};

  if (kernel.engine == Engine::flat_gather) return plan_flat_gather(sweep, kernel);
  return kernel.engine == Engine::transpose ? plan_transpose(sweep, kernel)
                                            : plan_half_packed(sweep, kernel);
}

}  // namespace ck::map
