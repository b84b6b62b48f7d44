#include "conv/cost.hpp"

#include <algorithm>

#include "gemm/cost_model.hpp"

namespace ck::conv {

double tiled_microseconds(const ck_tile::GemmSpec& spec, GemmSizes sizes, double bytes) {
  constexpr int64_t kAligned = 128;
  const ck_tile::GemmSpec computed = as_computed(spec);
  const auto operand = [&](int64_t rows, ck_tile::Access access) {
    const bool is_across = access == ck_tile::Access::mn_major;
    return gemm::Operand{
        "",
        {nullptr, rows, sizes.depth, is_across ? 1 : kAligned, is_across ? kAligned : 1, kAligned},
        spec.types.a};
  };
  gemm::Matrices matrices(operand(sizes.rows, computed.a), operand(sizes.cols, computed.b),
                          {nullptr, sizes.rows, sizes.cols, kAligned, 1});
  matrices.batches = sizes.batches;
  // The model counts tiles in an int. Beyond that, any kernel takes minutes.
  if (!gemm::why_too_large(matrices, computed).empty()) return 1e9;

  gemm::Effort effort = gemm::count_effort(spec, {&matrices, 1}, nullptr, current_device());
  effort.read = std::min(effort.read, bytes * 1e-6);
  // Such a kernel calls a function to convert each element.
  return (spec.combines ? 4 : 1) * gemm::microseconds(spec, effort, current_device());
}

double adding_microseconds(std::size_t bytes, int parts) {
  const gemm::Rates rates;
  return rates.summing + parts * rates.summing_a_part +
         static_cast<double>(bytes) * 1e-6 * rates.summing_a_megabyte;
}

double operand_bytes(const Lowered& lowered) {
  double sum = 0;
  for (const InputTensor* tensor : lowered.operands) {
    double bytes = size_of(tensor->type);
    for (const int64_t length : tensor->lengths) bytes *= static_cast<double>(length);
    sum += bytes;
  }
  return sum;
}

}  // namespace ck::conv
