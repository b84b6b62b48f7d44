// Launches of the map engine, and of its kernel for transpositions.
#include <stdexcept>
#include <utility>

#include "ck_tile/ops/map/transpose_args.hpp"
#include "sweep/layout.hpp"
#include "sweep/plan.hpp"

namespace ck::sweep {
namespace {

using ck_tile::ceil_div;
using ck_tile::SweepArgs;

/// The dimension along which the slot is contiguous, or -1.
int contiguous_dimension(const Slot& slot, const Dimensions& dimensions) {
  const auto found = std::ranges::find(
      dimensions, 1, [&](const Dimension& each) { return stride_of(slot, each); });
  return found == dimensions.end() ? -1 : static_cast<int>(found - dimensions.begin());
}

Cut choose_cut(const Sweep& sweep, const Dimensions& dimensions, const Kernel& kernel) {
  const auto is_allowed = [&](int d) {
    return std::ranges::none_of(sweep.slots, [&](const Slot& slot) {
      return slot.use == Use::place && stride_of(slot, dimensions[d]) != 0;
    });
  };
  // Threads follow the output. Where the input runs another way, pieces follow that.
  const int of_input = contiguous_dimension(sweep.slots[0], dimensions);
  if (!kernel.is_packed() && of_input > 0 && is_allowed(of_input) &&
      dimensions[of_input].length >= 4)
    return {of_input};
  for (int d = 0; d < std::ssize(dimensions); ++d) {
    if (is_allowed(d)) return {d, d == 0 && !kernel.is_packed()};
  }
  return {};
}

}  // namespace

Plan plan_map(const Problem& problem, const Kernel& kernel) {
  Plan plan;
  std::vector<std::pair<SweepArgs, int>> launches;
  for (const Sweep& sweep : map_sweeps(problem, kernel.is_packed() ? kernel.piece_size() : 0)) {
    if (std::string why = why_types_differ(sweep, kernel); !why.empty()) return {why};
    if (sweep.is_empty()) continue;
    const Dimensions dimensions = merged_dimensions(sweep);
    auto& [args, blocks] = launches.emplace_back();
    std::string why =
        lay_out(sweep, dimensions, choose_cut(sweep, dimensions, kernel), kernel, args);
    if (!why.empty()) return {why};
    args.plan.pieces = pieces_in(args.space);
    const int64_t wanted = ceil_div(args.plan.pieces, kernel.image.threads * kernel.pieces);
    if (kernel.type && (args.plan.pieces >= 1 << 30 || wanted > kMaxBlocks)) {
      return {"it counts pieces in 30 bits, and blocks in 22"};
    }
    blocks = blocks_for(wanted);
    plan.aligned = plan.aligned && is_aligned(args, kernel);
    plan.microseconds +=
        estimate_microseconds(1, bytes_of(sweep), bandwidth_share(kernel), blocks, 1);
  }

  const auto* scatter = std::get_if<ScatterAddProblem>(&problem);
  const bool has_lists = scatter != nullptr && !scatter->unique_indices && !launches.empty();
  if (has_lists)
    plan.workspace_bytes = (scatter->y.lengths[0] + scatter->x.lengths[0]) * sizeof(int);
  plan.enqueue = [&kernel, has_lists, launches = std::move(launches)](hipStream_t stream,
                                                                      char* workspace) mutable {
    if (has_lists && workspace == nullptr) {
      throw std::runtime_error("a scatter whose indices may repeat needs its workspace");
    }
    for (auto& [args, blocks] : launches) {
      if (has_lists) {
        ck_tile::ScatterSettings& settings = args.settings.scatter;
        settings.heads = reinterpret_cast<int*>(workspace);
        settings.links = settings.heads + settings.y_length;
      }
      launch_kernel(kernel.image, &args, stream, blocks);
    }
  };
  return plan;
}

Plan plan_transpose(const Problem& problem, const Kernel& kernel) {
  using Args = ck_tile::TransposeArgs;
  Sweep sweep = map_sweeps(problem, 0).at(0);
  if (sweep.settings.elementwise.op != ElementwiseOp::copy) return {"it only copies and scales"};
  std::swap(sweep.slots[Args::y], sweep.slots[sweep.lead]);
  sweep.lead = Args::y;
  Slot& x = sweep.slots[Args::x];
  Slot& y = sweep.slots[Args::y];
  y.use = Use::streamed;
  if (std::string why = why_types_differ(sweep, kernel); !why.empty()) return {why};
  if (sweep.is_empty()) return {};

  const double bytes = bytes_of(sweep);
  Dimensions dimensions = merged_dimensions(sweep);
  const int across = contiguous_dimension(x, dimensions);
  if (across < 1 || contiguous_dimension(y, dimensions) != 0) {
    return {"it needs its input and output contiguous along different dimensions"};
  }
  const int size = kernel.piece_size();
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
  const auto tile = [&](Dimension& run, int squares, int coordinate) {
    const int64_t side = int64_t{squares} * size;
    const int64_t length = std::exchange(run.length, ceil_div(run.length, side));
    const int64_t step = run.length == 1 ? 0 : side;
    x.strides[run.source] *= step;
    y.strides[run.source] *= step;
    sweep.set_coordinate(coordinate).strides[run.source] = step;
    busy *= static_cast<double>(length) / static_cast<double>(run.length * side);
    return static_cast<int>(std::min<int64_t>(length, INT32_MAX));
  };
  args.x_run_length = tile(dimensions[across], kernel.pieces, Args::x_run_coordinate);
  args.y_run_length =
      tile(dimensions[0], kernel.image.threads / kernel.pieces, Args::y_run_coordinate);
  // With the shorter run fastest, the blocks in flight cover long stretches of both tensors.
  std::swap(dimensions[1], dimensions[across]);
  if (dimensions[1].length < dimensions[0].length) std::swap(dimensions[0], dimensions[1]);
  if (std::string why = lay_out(sweep, dimensions, {}, kernel, args); !why.empty()) return {why};
  args.views[Args::x].step = x_step;
  args.views[Args::y].step = y_step;

  const int64_t blocks = pieces_in(args.space);
  const auto is_far = [](int64_t stride) { return std::abs(stride) > INT32_MAX; };
  if (blocks > kMaxBlocks || std::max(args.x_run_length, args.y_run_length) > 1 << 30 ||
      std::ranges::any_of(args.views[Args::x].strides, is_far) ||
      std::ranges::any_of(args.views[Args::y].strides, is_far)) {
    return {"it takes fewer than 2^22 tiles, less than 2 GiB apart"};
  }
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(x.data) | reinterpret_cast<std::uintptr_t>(y.data);
  return {.microseconds = estimate_microseconds(1, bytes, bandwidth_share(kernel, busy), blocks, 1),
          .aligned = addresses % ck_tile::kChunkBytes == 0,
          .enqueue = one_launch(kernel, args, blocks)};
}

}  // namespace ck::sweep
