#include "ops/gemm/slices.hpp"

#include <algorithm>
#include <array>

#include "ops/gemm/fusion.hpp"
#include "ops/gemm/matrices.hpp"
#include "runtime/draft.hpp"
#include "runtime/tensors.hpp"

namespace ck::gemm {
namespace {

using ck_tile::ceil_div;
using std::int64_t;

enum Index : std::uint8_t { kBatches, kRows, kCols };
using Extents = std::array<int64_t, 3>;

constexpr int64_t kMostSlices = 256;
/// A slice then starts as well aligned as its matrix, and few tiles are cut short.
constexpr Extents kUnits{1, 64, 64};

GemmProblem slice_at(GemmProblem gemm, const Extents& first, const Extents& count) {
  const auto keep = [&](auto& tensor, Index index) {
    const auto dim = std::ssize(tensor.lengths) - 3 + index;
    if (dim >= 0) narrow(tensor, dim, first.at(index), count.at(index));
  };
  for (const Index index : {kBatches, kRows, kCols}) {
    if (index != kCols) keep(gemm.a[0], index);
    if (index != kRows) keep(gemm.b[0], index);
    keep(gemm.c, index);
    for (InputTensor& d : gemm.ds) keep(d, index);
  }
  // It has no strides by which `narrow` could move it.
  if (InputTensor& b = gemm.b[0]; b.packing == Packing::preshuffled)
    b.data = moved(b.data, b.type, first[kCols] * weights_view(b).row_stride);
  return gemm;
}

}  // namespace

bool CopiedBytes::fit(std::size_t room) const {
  using ck_tile::round_up;
  return std::max(a, b) <= kLargestCopy &&
         round_up(a, Workspace::kAlignment) + round_up(b, Workspace::kAlignment) <= room;
}

std::vector<GemmProblem> slices_of(const GemmProblem& gemm, std::size_t room,
                                   const std::function<CopiedBytes(const GemmProblem&)>& copied) {
  if (fusion_of(gemm).recipe.has_text()) return {};
  const std::vector<int64_t>& c = gemm.c.lengths;
  const Extents whole{c.size() == 3 ? c[0] : 1, c.end()[-2], c.back()};
  Extents parts{1, 1, 1};
  Extents count = whole;
  while (true) {
    // A later batch may start misaligned where the first does not.
    const CopiedBytes first = copied(slice_at(gemm, {}, count));
    const CopiedBytes next = count[kBatches] < whole[kBatches]
                                 ? copied(slice_at(gemm, {count[kBatches]}, count))
                                 : first;
    const std::size_t a = std::max(first.a, next.a);
    const std::size_t b = std::max(first.b, next.b);
    if (CopiedBytes{a, b}.fit(room)) break;
    const InputTensor& larger = a > b ? gemm.a[0] : gemm.b[0];
    const bool has_batches =
        count[kBatches] > 1 && larger.packing == Packing::strided && stride_of(larger, 0) != 0;
    const Index index = has_batches ? kBatches : (a > b ? kRows : kCols);
    if (count.at(index) <= kUnits.at(index)) return {};
    ++parts.at(index);
    if (parts[kBatches] * parts[kRows] * parts[kCols] > kMostSlices) return {};
    count.at(index) =
        ck_tile::round_up(ceil_div(whole.at(index), parts.at(index)), kUnits.at(index));
  }

  std::vector<GemmProblem> slices;
  for (int64_t batch = 0; batch < whole[kBatches]; batch += count[kBatches]) {
    for (int64_t row = 0; row < whole[kRows]; row += count[kRows]) {
      for (int64_t col = 0; col < whole[kCols]; col += count[kCols])
        slices.push_back(slice_at(gemm, {batch, row, col}, count));
    }
  }
  return slices;
}

}  // namespace ck::gemm
