// What makes a problem invalid in every family.
#include "runtime/validate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "ck/plan.hpp"
#include "runtime/family.hpp"
#include "runtime/fields.hpp"
#include "runtime/require.hpp"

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

template <class P>
constexpr bool kHasWeights =
    std::is_same_v<P, ScaledGemmProblem> || std::is_same_v<P, PackWeightsProblem> ||
    std::is_same_v<P, UnpackWeightsProblem> || std::is_same_v<P, ExpertsProblem>;

template <HasOperation P>
void check_fields(const P& problem) {
  for_each_tensor(problem, [](std::string_view name, const auto& tensor) {
    if (const std::string why = why_tensor_invalid(tensor, name); !why.empty())
      throw Inconsistency(why);
    require(kHasWeights<P> || !is_only_for_weights(tensor.type),
            "{} holds {}, which is only for weights", name, name_of(tensor.type));
    require((is_stored(tensor.type) || is_only_for_weights(tensor.type)) &&
                tensor.packing == Packing::strided,
            "{} is not a strided tensor of a stored type", name);
    require(tensor.lengths.size() <= kMaxTensorRank, "{} has {} dimensions, and the limit is {}",
            name, tensor.lengths.size(), kMaxTensorRank);
  });
  for_each_field(problem, []<class Field>(std::string_view name, const Field& field) {
    if constexpr (std::is_enum_v<Field>) {
      require(!enumerator_name(field).empty(), "{} has an unknown value", name);
    }
  });
}

}  // namespace

std::string why_invalid(const InputTensor& tensor, const char* name) {
  return why_tensor_invalid(tensor, name);
}

std::string why_invalid(const OutputTensor& tensor, const char* name) {
  return why_tensor_invalid(tensor, name);
}

std::string why_not_runnable(const Problem& problem) {
  std::string why;
  for_each_pointer(problem, [&](const void* pointer, bool is_needed, const auto& name) {
    if (pointer == nullptr && is_needed && why.empty())
      why = fmt::format("the pointer to {} is null", name());
  });
  return why;
}

std::string why_invalid(const Problem& problem) {
  try {
    with_fields(problem, [](const auto& alternative) { check_fields(alternative); });
    family_of(problem).check(problem);
  } catch (const Inconsistency& inconsistency) {
    return inconsistency.what();
  }
  const auto is_null = [](const void* pointer) { return pointer == nullptr; };
  return std::ranges::all_of(pointers_of(problem), is_null) ? "" : why_not_runnable(problem);
}

}  // namespace ck
