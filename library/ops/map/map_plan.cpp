// Launches of the map engine.
#include <algorithm>
#include <utility>

#include "ops/map/plan.hpp"
#include "ops/sweep/layout.hpp"

namespace ck::map {
namespace {

using ck_tile::ceil_div;
using ck_tile::SweepArgs;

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

bool suits_straddling(const Slot& slot, const Dimensions& dimensions) {
  if (slot.use == Use::operand) {
    return stride_of(slot, dimensions[0]) == 0 &&
           std::ranges::all_of(dimensions, [&](const Dimension& each) {
             return std::abs(stride_of(slot, each)) < 1 << 29;
           });
  }
  int64_t elements = 1;
  return std::ranges::all_of(dimensions, [&](const Dimension& each) {
    return stride_of(slot, each) == std::exchange(elements, elements * each.length);
  });
}

}  // namespace

Draft plan_map(const std::vector<Sweep>& sweeps, const Kernel& kernel) {
  Draft plan;
  std::vector<std::pair<SweepArgs, int>> grids;
  for (const Sweep& sweep : sweeps) {
    if (std::string why = why_types_differ(sweep, kernel); !why.empty()) return {why};
    if (sweep.is_empty()) continue;
    const Dimensions dimensions = merged_dimensions(sweep);
    auto& [args, blocks] = grids.emplace_back();
    std::string why =
        lay_out(sweep, dimensions, choose_cut(sweep, dimensions, kernel), kernel, args);
    if (!why.empty()) return {why};
    args.plan.pieces = pieces_in(args.space);
    const int64_t wanted = ceil_div(args.plan.pieces, kernel.image.threads * kernel.pieces);
    if (kernel.type && (args.plan.pieces >= 1 << 30 || wanted > kMaxBlocks)) {
      return {"it counts pieces in 30 bits, and blocks in 22"};
    }
    blocks = blocks_for(wanted);
    if (!is_aligned(args, kernel)) return {kMisaligned};
    plan.microseconds +=
        estimate_microseconds(1, bytes_of(sweep), bandwidth_share(kernel), blocks, 1);
  }

  plan.record = [&kernel, grids = std::move(grids)](Launches& launches) {
    for (const auto& [args, blocks] : grids) launches.add(kernel.image, args, blocks);
  };
  return plan;
}

Draft plan_straddling_map(const Sweep& sweep, const Kernel& kernel) {
  if (std::string why = why_types_differ(sweep, kernel); !why.empty()) return {why};
  if (sweep.is_empty()) return {};
  const Dimensions dimensions = merged_dimensions(sweep);
  const int size = kernel.piece_size();
  if (dimensions.empty() || dimensions.size() > ck_tile::Space::kStraddlingRank ||
      dimensions[0].length < size) {
    return {"it takes up to three dimensions that cannot be merged, and rows of 16 bytes or more"};
  }
  SweepArgs args{};
  if (std::string why = lay_out(sweep, dimensions, {}, kernel, args); !why.empty()) return {why};
  const int64_t elements = pieces_in(args.space);
  if (elements % size != 0 || elements >= 1 << 29)
    return {"it takes whole vectors of 16 bytes, and fewer than 2^29 elements"};

  bool is_aligned = true;
  for (std::size_t i = 0; i < sweep.slots.size(); ++i) {
    const Slot& slot = sweep.slots[i];
    if (slot.use == Use::absent) continue;
    if (!suits_straddling(slot, dimensions))
      return {"it needs x and y without gaps, and other inputs that are the same along each row"};
    if (slot.use == Use::operand) continue;
    if (slot.type == kernel.type) args.views[i].form = ck_tile::View::Form::like_streamed;
    is_aligned = is_aligned && ck_tile::is_aligned(slot.data, ck_tile::kChunkBytes);
  }
  if (!is_aligned) return {kMisaligned};
  args.plan.pieces = elements / size;
  const int64_t blocks = ceil_div(args.plan.pieces, kernel.image.threads * kernel.pieces);
  return {.microseconds =
              estimate_microseconds(1, bytes_of(sweep), 0.85 * bandwidth_share(kernel), blocks, 1),
          .record = one_launch(kernel.image, args, blocks)};
}

}  // namespace ck::map
