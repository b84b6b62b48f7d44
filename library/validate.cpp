// What makes a problem invalid for every instance.
#include "validate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "ck/instance.hpp"
#include "ck_tile/ops/gemm/partition.hpp"
#include "gemm/fusion.hpp"
#include "sweep/fields.hpp"
#include "sweep/shapes.hpp"
#include "tensors.hpp"

namespace ck {
namespace {

using std::int64_t;

/// Far beyond any memory, and far enough below 2^63 that rounding up to tiles cannot overflow.
constexpr double kLargestSize = 0x1p56;

template <class Tensor>
std::string why_tensor_invalid(const Tensor& tensor, std::string_view name) {
  const bool strided = tensor.packing == Packing::strided;
  if (strided && tensor.strides.size() != tensor.lengths.size()) {
    return fmt::format("{} has {} lengths and {} strides", name, tensor.lengths.size(),
                       tensor.strides.size());
  }
  double elements = 1;
  double span = 0;
  for (std::size_t i = 0; i < tensor.lengths.size(); ++i) {
    const auto length = static_cast<double>(tensor.lengths[i]);
    if (length < 0) {
      return fmt::format("{} has a negative size: {}", name, fmt::join(tensor.lengths, " x "));
    }
    elements *= std::max(length, 1.0);
    if (strided && length > 1) span += length * std::abs(static_cast<double>(tensor.strides[i]));
  }
  if (span > kLargestSize || (!is_empty(tensor) && elements > kLargestSize) ||
      std::ranges::any_of(tensor.lengths, [](int64_t n) { return n > int64_t{1} << 56; })) {
    return fmt::format("the size of {} overflows: it spans more than 2^56 elements", name);
  }
  if (reinterpret_cast<std::uintptr_t>(tensor.data) % size_of(tensor.type) != 0) {
    return fmt::format("the pointer to {} is not aligned for one {}", name, name_of(tensor.type));
  }
  return {};
}

std::string why_shapes_invalid(const GemmProblem& problem) {
  if (problem.a.empty() || problem.b.empty() || problem.a.size() > 2 || problem.b.size() > 2) {
    return "a GEMM takes one A and one B, or two of either";
  }
  for (const std::string& why :
       {why_tensor_invalid(problem.a[0], "A"), why_tensor_invalid(problem.b[0], "B"),
        why_tensor_invalid(problem.c, "C")}) {
    if (!why.empty()) return why;
  }
  const auto& a = problem.a[0].lengths;
  const auto& b = problem.b[0].lengths;
  const auto& c = problem.c.lengths;
  const std::size_t rank = c.size();
  if ((rank != 2 && rank != 3) || a.size() != rank || b.size() != rank ||
      a[rank - 2] != c[rank - 2] || b[rank - 1] != c[rank - 1] || a[rank - 1] != b[rank - 2] ||
      (rank == 3 && (a[0] != c[0] || b[0] != c[0]))) {
    return fmt::format("A is {}, B is {} and C is {}, which is not M x K, K x N and M x N",
                       fmt::join(a, " x "), fmt::join(b, " x "), fmt::join(c, " x "));
  }
  if (problem.a[0].packing != Packing::strided || problem.c.packing != Packing::strided) {
    return "only B can be preshuffled";
  }
  return gemm::why_fusion_invalid(problem);
}

std::string why_shapes_invalid(const GroupedGemmProblem& problem) {
  for (std::size_t i = 0; i < problem.groups.size(); ++i) {
    const GemmProblem& group = problem.groups[i];
    const GemmProblem& first = problem.groups[0];
    std::string why = why_shapes_invalid(group);
    if (why.empty() && group.c.lengths.size() != 2) why = "a group has no batch dimension";
    if (why.empty() && (group.a[0].type != first.a[0].type || group.b[0].type != first.b[0].type ||
                        group.c.type != first.c.type || group.compute_type != first.compute_type)) {
      why = "its types differ from those of group 0";
    }
    if (why.empty() && (gemm::is_fused(group) || gemm::is_fused(first))) {
      if (!gemm::fuses_alike(group, first)) why = "its epilogue differs from that of group 0";
      if (!gemm::follow_ups(group).empty()) why = "a group has no norm or means";
    }
    if (!why.empty()) return fmt::format("group {}: {}", i, why);
  }
  return {};
}

std::string why_shapes_invalid(const IndirectGemmProblem& problem) {
  if (problem.group_count < 0 || problem.group_count > ck_tile::TilePartition::kCountLimit) {
    return fmt::format("the group count {} is negative or overflows 2^30", problem.group_count);
  }
  if (reinterpret_cast<std::uintptr_t>(problem.groups) % alignof(GemmGroup) != 0) {
    return "the table of groups is not aligned to 8 bytes";
  }
  return gemm::is_fused(problem) ? gemm::why_fusion_invalid(gemm::model_group(problem)) : "";
}

std::string why_shapes_invalid(const sweep::HasFields auto& problem) {
  std::string why;
  sweep::for_each_tensor(problem, [&](std::string_view name, const auto& tensor) {
    if (why.empty()) why = why_tensor_invalid(tensor, name);
    if (why.empty())
      why = sweep::why_not_plain(name, tensor.type, tensor.packing, tensor.lengths.size());
  });
  return why;
}

/// Which of a problem's pointers are set.
struct Pointers {
  bool any_set = false;
  /// The first tensor that has elements and no pointer.
  std::string_view missing = {};

  void add(const void* pointer, bool needed, std::string_view name) {
    any_set = any_set || pointer != nullptr;
    if (pointer == nullptr && needed && missing.empty()) missing = name;
  }
  void add(const GemmProblem& problem) {
    for (const InputTensor& a : problem.a) add(a.data, !is_empty(a), "A");
    for (const InputTensor& b : problem.b) add(b.data, !is_empty(b), "B");
    add(problem.c.data, !is_empty(problem.c), "C");
    for (const InputTensor& d : problem.ds) add(d.data, !is_empty(problem.c), "a D");
    for (const Problem& next : gemm::follow_ups(problem)) {
      if (const auto* norm = std::get_if<NormProblem>(&next)) add(*norm);
      if (const auto* mean = std::get_if<ReduceProblem>(&next)) add(*mean);
    }
  }
  void add(const GroupedGemmProblem& problem) {
    for (const GemmProblem& group : problem.groups) add(group);
  }
  void add(const IndirectGemmProblem& problem) {
    add(problem.groups, problem.group_count > 0, "the table of groups");
  }
  void add(const sweep::HasFields auto& problem) {
    sweep::for_each_tensor(problem, [&](std::string_view name, const auto& tensor) {
      add(tensor.data, !is_empty(tensor), name);
    });
  }
};

Pointers pointers_of(const Problem& problem) {
  Pointers pointers;
  std::visit([&](const auto& family) { pointers.add(family); }, problem);
  return pointers;
}

}  // namespace

std::string why_invalid(const InputTensor& tensor, const char* name) {
  return why_tensor_invalid(tensor, name);
}

std::string why_not_runnable(const Problem& problem) {
  const std::string_view missing = pointers_of(problem).missing;
  return missing.empty() ? "" : fmt::format("the pointer to {} is null", missing);
}

std::string why_invalid(const Problem& problem) {
  std::string why =
      std::visit([](const auto& family) { return why_shapes_invalid(family); }, problem);
  if (why.empty()) why = sweep::why_inconsistent(problem);
  if (why.empty() && pointers_of(problem).any_set) return why_not_runnable(problem);
  return why;
}

}  // namespace ck
