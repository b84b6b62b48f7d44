#include "ops/gemm/invariance.hpp"

#include <algorithm>
#include <limits>

#include "ops/gemm/cost.hpp"
#include "ops/gemm/kernel_instance.hpp"

namespace ck::gemm {
namespace {

constexpr std::int64_t kUsualRows = 256;

/// One packed matrix in the same layout, with the usual rows unless it broadcasts along them.
template <class Tensor>
void make_usual(Tensor& tensor, bool has_rows) {
  const std::size_t rows = tensor.lengths.size() - 2;
  if (rows > 0) tensor.lengths[0] = 1;
  if (!has_rows) return;
  const bool is_row_major = tensor.strides.back() == 1 || tensor.lengths.back() == 1;
  tensor.lengths[rows] = kUsualRows;
  tensor.strides[rows] = is_row_major ? tensor.lengths.back() : 1;
  tensor.strides.back() = is_row_major ? 1 : kUsualRows;
}

GemmProblem with_usual_batch(GemmProblem gemm) {
  for (InputTensor& a : gemm.a) make_usual(a, true);
  for (InputTensor& b : gemm.b) make_usual(b, false);
  for (InputTensor& d : gemm.ds) make_usual(d, d.lengths.end()[-2] > 1);
  make_usual(gemm.c, true);
  return gemm;
}

const KernelInstance& kernel_of(const Estimate& estimate) {
  return static_cast<const KernelInstance&>(*estimate.instance);
}

/// Every tile of `wgmma` adds along K in one order. In 8 bits, its depth sets when sums are
/// promoted.
bool rounds_alike(const KernelInstance& a, const KernelInstance& b) {
  if (&a == &b) return true;
  return is_hopper(a.spec().config) && is_hopper(b.spec().config) && a.epilogue() == b.epilogue() &&
         a.spec().types == b.spec().types &&
         (size_of(a.spec().types.a) > 1 || a.spec().config.tile.k == b.spec().config.tile.k);
}

}  // namespace

std::vector<Estimate> estimate_invariantly(GemmProblem gemm, std::size_t room) {
  gemm.hints = {.split_k = 1, .stream_k = 0};
  std::vector<Estimate> usual = estimate(with_usual_batch(gemm), room);
  // Only Hopper's kernels leave a choice of tiles.
  const auto is_portable = [](const Estimate& each) {
    return !is_hopper(kernel_of(each).spec().config);
  };
  if (!std::ranges::all_of(usual, is_portable)) std::erase_if(usual, is_portable);
  if (usual.empty()) return {};
  const KernelInstance& model =
      kernel_of(*std::ranges::min_element(usual, {}, &Estimate::microseconds));

  std::vector<Estimate> estimates = estimate(gemm, room);
  std::erase_if(estimates,
                [&](const Estimate& each) { return !rounds_alike(kernel_of(each), model); });
  estimates.push_back({&model, std::numeric_limits<double>::max()});
  return estimates;
}

}  // namespace ck::gemm
