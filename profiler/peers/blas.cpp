#include "profiler/peers/blas.hpp"

#include <algorithm>
#include <variant>

namespace ck::profiler {
namespace {

template <class Pointee>
BlasMatrix blas_matrix(const BasicTensor<Pointee>& tensor) {
  const std::size_t rows = tensor.lengths.size() - 2;
  const std::size_t columns = rows + 1;
  const auto is_fastest = [&](std::size_t inner, std::size_t outer) {
    return tensor.strides[inner] == 1 && tensor.strides[outer] >= tensor.lengths[inner];
  };
  const bool row_major = is_fastest(columns, rows);
  if (!row_major && !is_fastest(rows, columns)) {
    throw PeerRefusal("a BLAS takes no stride that is shorter than a row or column");
  }
  return {const_cast<void*>(tensor.data), tensor.type, !row_major,
          static_cast<int>(tensor.strides[row_major ? rows : columns]), tensor.strides[0]};
}

BlasGemm blas_gemm(const GemmProblem& problem) {
  const InputTensor& a = problem.a.at(0);
  const InputTensor& b = problem.b.at(0);
  const DataType compute = problem.compute_type.value_or(a.type);
  if (a.type != b.type || (compute != a.type && compute != DataType::tf32)) {
    throw PeerRefusal("a BLAS does not convert its operands");
  }
  if (blas_matrix(problem.c).transposed) throw PeerRefusal("the peer is given row-major C only");
  return {.m = static_cast<int>(b.lengths.back()),
          .n = static_cast<int>(a.lengths.end()[-2]),
          .k = static_cast<int>(a.lengths.back()),
          .a = blas_matrix(b),
          .b = blas_matrix(a),
          .c = blas_matrix(problem.c),
          .tf32 = compute == DataType::tf32,
          .batch = a.lengths.size() == 3 ? static_cast<int>(a.lengths[0]) : 0};
}

std::vector<GemmProblem> groups_of(const Problem& problem) {
  if (const auto* gemm = std::get_if<GemmProblem>(&problem)) return {*gemm};
  if (const auto* grouped = std::get_if<GroupedGemmProblem>(&problem)) return grouped->groups;
  throw PeerRefusal("this operation has no peer");
}

}  // namespace

std::vector<std::vector<BlasGemm>> blas_gemms(const PeerRequest& request) {
  std::vector<std::vector<BlasGemm>> copies;
  for (const Problem& problem : request.copies) {
    std::vector<BlasGemm>& gemms = copies.emplace_back();
    for (const GemmProblem& group : groups_of(problem)) {
      if (std::ranges::count(group.c.lengths, 0) == 0) gemms.push_back(blas_gemm(group));
    }
    if (gemms.empty()) throw PeerRefusal("the problem is empty");
  }
  return copies;
}

const void* one_in(DataType type) {
  static constexpr double kDouble = 1;
  static constexpr float kFloat = 1;
  static constexpr int kInteger = 1;
  if (type == DataType::f64) return &kDouble;
  if (type == DataType::i32) return &kInteger;
  return &kFloat;
}

const void* zero() {
  static constexpr double kAllBitsClear = 0;
  return &kAllBitsClear;
}

}  // namespace ck::profiler
