#include "ops/conv/cost.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/gemm/cost_model.hpp"
#include "runtime/tensors.hpp"

namespace ck::conv {
namespace {

/// Over a GEMM with the same tile.
double slowdown_of(const ck_tile::GemmSpec& spec) {
  if (spec.combines) return 4;  // It calls a function to convert each element.
  using enum ck_tile::Access;
  const double transposing =
      !is_hopper(spec.config) && spec.a != any && spec.b != k_major ? 1.8 : 1;
  return spec.config.async ? transposing / 1.35 : transposing;
}

}  // namespace

double tiled_microseconds(const ck_tile::GemmSpec& spec, GemmSizes sizes, double bytes,
                          const GemmHints* hints) {
  constexpr int64_t kAligned = 128;
  const ck_tile::GemmSpec computed = as_computed(spec);
  const auto operand = [&](int64_t rows, ck_tile::Access access) {
    const bool is_across = access == ck_tile::Access::mn_major;
    const int64_t leading = ck_tile::round_up(is_across ? rows : sizes.depth, kAligned);
    return gemm::Operand{"",
                         {nullptr, rows, sizes.depth, is_across ? 1 : leading,
                          is_across ? leading : 1, sizes.batches > 1 ? kAligned : 0},
                         spec.types.a};
  };
  gemm::Matrices matrices(operand(sizes.rows, computed.a), operand(sizes.cols, computed.b),
                          {nullptr, sizes.rows, sizes.cols, kAligned, 1});
  matrices.batches = sizes.batches;
  // The model counts tiles in an int. Beyond that, any kernel takes minutes.
  if (!gemm::why_too_large(matrices, computed).empty()) return 1e9;

  // Finding the places sets the pace here, so a GEMM that copies asynchronously is no guide.
  ck_tile::GemmSpec guide = spec;
  if (std::exchange(guide.config.async, false)) guide.config.buffers = 0;
  gemm::Effort effort = gemm::count_effort(guide, {&matrices, 1}, hints, {}, current_device());
  effort.read = std::min(effort.read, bytes * 1e-6);
  return slowdown_of(spec) * gemm::microseconds(guide, effort, current_device());
}

double adding_microseconds(std::size_t bytes, int parts) {
  const gemm::Rates rates;
  return rates.summing + parts * rates.summing_a_part +
         static_cast<double>(bytes) * 1e-6 * rates.summing_a_megabyte;
}

double padding_microseconds(double bytes) {
  const gemm::Rates rates;
  return 2 * rates.copying + bytes * 1e-6 * rates.copying_a_megabyte;
}

double operand_bytes(const Lowered& lowered) {
  double sum = 0;
  for (const InputTensor* tensor : lowered.operands) {
    double elements = 1;
    double span = 1;
    for (std::size_t d = 0; d < tensor->lengths.size(); ++d) {
      const auto length = static_cast<double>(tensor->lengths[d]);
      elements *= length;
      span += std::abs((length - 1) * static_cast<double>(tensor->strides[d]));
    }
    sum += std::min(elements, span) * size_of(tensor->type);
  }
  return sum;
}

double all_bytes(const Lowered& lowered) {
  return operand_bytes(lowered) + bytes_of(lowered.output);
}

}  // namespace ck::conv
