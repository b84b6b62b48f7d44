#include "ops/sweep/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace ck::sweep {
namespace {

using ck_tile::Space;

bool is_memory(const Slot& slot) { return slot.use != Use::absent && slot.use < Use::coordinate; }

bool suits(const Slot& slot, const Kernel& kernel) {
  using enum DataType;
  if (!kernel.type) return slot.type != f64 && slot.type != i32;
  if (slot.type == kernel.type) return true;
  if (slot.use == Use::streamed) return false;
  return slot.type == f32 ||
         (slot.may_narrow && kernel.type == f32 && (slot.type == f16 || slot.type == bf16));
}

/// Why a typed kernel cannot reach the slot's pieces, or null.
const char* why_out_of_reach(const Slot& slot, const Slot& x, const Dimensions& dimensions, Cut cut,
                             const Kernel& kernel) {
  const int size = kernel.piece_size();
  constexpr double kReach = INT32_MAX - 16;
  double extent = 0;
  int64_t outer_strides = slot.hidden_strides;
  for (int d = 0; d < std::ssize(dimensions); ++d) {
    const int64_t stride = stride_of(slot, dimensions[d]);
    const double distance = std::abs(static_cast<double>(stride));
    if (distance * size_of(slot.type) > kReach) return "has a stride of 2 GiB or more";
    extent += distance * static_cast<double>(dimensions[d].length);
    if (d != cut.along) outer_strides |= stride - (kernel.peels ? stride_of(x, dimensions[d]) : 0);
  }
  if (!is_memory(slot)) return extent > kReach ? "overflows 31 bits" : nullptr;

  const int64_t step = stride_of(slot, dimensions[cut.along]);
  if (kernel.unaligned) {
    const int64_t elements =
        cut.spread ? ck_tile::ceil_div(dimensions[cut.along].length, size) : size;
    const double distance = std::abs(static_cast<double>(step)) * static_cast<double>(elements);
    return distance * size_of(slot.type) > kReach ? "has pieces that span 2 GiB or more" : nullptr;
  }
  if (step == 0 &&
      (slot.use == Use::operand || (slot.use == Use::row_result && !cut.across_rows))) {
    return nullptr;
  }
  if (step != 1) return "is not contiguous along the dimension that it loads";
  if (kernel.peels) {
    return slot.use == Use::operand || outer_strides % size == 0
               ? nullptr
               : "has rows that start elsewhere in 16 bytes than those of x";
  }
  return outer_strides % size == 0 ? nullptr
                                   : "has a stride that is not a multiple of 16 bytes of x";
}

}  // namespace

int64_t stride_of(const Slot& slot, const Dimension& dimension) {
  return dimension.source < 0 ? 0 : slot.strides[dimension.source];
}

int contiguous_dimension(const Slot& slot, const Dimensions& dimensions) {
  const auto found = std::ranges::find(
      dimensions, 1, [&](const Dimension& each) { return stride_of(slot, each); });
  return found == dimensions.end() ? -1 : static_cast<int>(found - dimensions.begin());
}

Dimensions merged_dimensions(const Sweep& sweep) {
  Dimensions ordered;
  ordered.reserve(Space::kMaxRank);
  for (int d = sweep.rank - 1; d >= 0; --d) {
    if (sweep.lengths[d] != 1)
      ordered.push_back({sweep.lengths[d], d, (sweep.reduced >> d & 1) != 0});
  }
  std::ranges::sort(ordered, {}, [&](const Dimension& dimension) {
    const int64_t stride = stride_of(sweep.slots[sweep.lead], dimension);
    return std::tuple{!dimension.reduced, stride == 0, std::abs(stride), -dimension.source};
  });
  for (std::size_t d = 1; d < ordered.size();) {
    Dimension& inner = ordered[d - 1];
    const Dimension& outer = ordered[d];
    const auto continues = [&](const Slot& slot) {
      return stride_of(slot, outer) == stride_of(slot, inner) * inner.length;
    };
    if (inner.reduced == outer.reduced && std::ranges::all_of(sweep.slots, continues)) {
      inner.length *= outer.length;
      ordered.erase(ordered.begin() + d);
    } else {
      ++d;
    }
  }
  return ordered;
}

std::string why_types_differ(const Sweep& sweep, const Kernel& kernel) {
  if (kernel.general) return {};
  if (sweep.needs_f64) return "it computes in f32, and the problem needs f64";
  for (const Slot& slot : sweep.slots) {
    if (!is_memory(slot) || slot.has_own_type) continue;
    if (!suits(slot, kernel))
      return fmt::format("it cannot take {} in {}", slot.name, name_of(slot.type));
  }
  return {};
}

std::string lay_out(const Sweep& sweep, const Dimensions& dimensions, Cut cut, const Kernel& kernel,
                    ck_tile::SweepArgs& args) {
  const int rank = static_cast<int>(dimensions.size());
  const int most = kernel.type ? Space::kTypedMapRank : Space::kMaxRank;
  if (rank > most)
    return fmt::format("it takes {} dimensions that cannot be merged, not {}", most, rank);

  const int size = kernel.piece_size();
  const int64_t length = cut.along < 0 ? 1 : dimensions[cut.along].length;
  const int64_t pieces =
      std::max<int64_t>(1, kernel.peels ? length / size : ck_tile::ceil_div(length, size));
  const bool has_pieces = kernel.type && kernel.engine <= Engine::map;
  if (has_pieces && cut.along < 0) return "it needs a dimension to load along";
  if (kernel.peels && (length < 2 * size || length > 1 << 30))
    return fmt::format("its rows have from {} to 2^30 elements", 2 * size);
  if (has_pieces && kernel.is_packed() && !kernel.peels && length % size != 0) {
    return fmt::format("the length {} that it loads along is not a multiple of {}", length, size);
  }
  Space& space =
      args.space = {.rank = rank,
                    .lengths = {},
                    .ragged_dim = cut.along,
                    .full_pieces = cut.spread ? length % pieces : length / size,
                    .full_count = cut.spread ? static_cast<int>(length / pieces) + 1 : size,
                    .short_count = static_cast<int>(cut.spread ? length / pieces : length % size)};
  for (int d = 0; d < Space::kMaxRank; ++d) {
    space.lengths[d] =
        ck_tile::Divisor::of(d == cut.along ? pieces : (d < rank ? dimensions[d].length : 1));
  }

  args.settings = sweep.settings;
  for (std::size_t i = 0; i < sweep.slots.size(); ++i) {
    const Slot& slot = sweep.slots[i];
    ck_tile::View& view = args.views[i] = {};
    if (slot.use == Use::absent) continue;
    if (const char* why = has_pieces
                              ? why_out_of_reach(slot, sweep.slots[0], dimensions, cut, kernel)
                              : nullptr) {
      return fmt::format("{} {}", slot.name, why);
    }
    view.data = static_cast<char*>(const_cast<void*>(slot.data));
    view.type = slot.type;
    view.to_integer = slot.to_integer;
    for (int d = 0; d < rank; ++d)
      view.strides[d] = stride_of(slot, dimensions[d]) * size_of(slot.type);
    if (cut.along >= 0) {
      view.step = view.strides[cut.along];
      // In a peeled row, a place counts elements.
      if (!kernel.peels)
        (cut.spread ? view.step : view.strides[cut.along]) *= cut.spread ? pieces : size;
    }
    std::copy_n(view.strides, Space::kTypedMapRank, view.short_strides);
    using enum ck_tile::View::Form;
    view.form = slot.type == kernel.type && view.step != 0 ? like_streamed : other;
  }
  return {};
}

int64_t pieces_in(const ck_tile::Space& space) {
  int64_t pieces = 1;
  for (int d = 0; d < space.rank; ++d) pieces *= space.lengths[d].value;
  return pieces;
}

bool is_aligned(const ck_tile::SweepArgs& args, const Kernel& kernel) {
  return !kernel.is_packed() || std::ranges::all_of(args.views, [&](const ck_tile::View& view) {
    const int bytes = std::min(ck_tile::kChunkBytes, kernel.piece_size() * size_of(view.type));
    return view.step == 0 || reinterpret_cast<std::uintptr_t>(view.data) % bytes == 0;
  });
}

bool is_in_phase(const Sweep& sweep, const Kernel& kernel) {
  const auto index = [](const Slot& slot) {
    return reinterpret_cast<std::uintptr_t>(slot.data) / size_of(slot.type);
  };
  return std::ranges::all_of(sweep.slots, [&](const Slot& slot) {
    const int vector = std::min(ck_tile::kChunkBytes / size_of(slot.type), kernel.piece_size());
    return (slot.use != Use::streamed && slot.use != Use::result) ||
           (index(slot) - index(sweep.slots[0])) % vector == 0;
  });
}

double bytes_of(const Sweep& sweep, bool only_streamed) {
  double total = 0;
  for (const Slot& slot : sweep.slots) {
    if (only_streamed ? slot.use != Use::streamed : !is_memory(slot)) continue;
    double bytes = size_of(slot.type);
    for (int d = 0; d < sweep.rank; ++d) {
      if (slot.strides[d] != 0) bytes *= static_cast<double>(sweep.lengths[d]);
    }
    total += bytes;
  }
  return total;
}

}  // namespace ck::sweep
