#include "runtime/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "ck_tile/core/with_type.hpp"
#include "ck_tile/host/hip_check_error.hpp"
#include "runtime/fields.hpp"
#include "runtime/span.hpp"

namespace ck {
namespace {

/// Kernels round at different points, so the narrowest float that a problem names decides.
double tolerance_of(const Problem& problem) {
  int narrowest = std::holds_alternative<SageAttentionProblem>(problem) ? 1 : 4;
  for_each_tensor(problem, [&](std::string_view /*name*/, const auto& tensor) {
    narrowest = std::min(narrowest, size_of(tensor.type));
  });
  // That of f32 covers tf32 too.
  return narrowest == 1 ? 0x1p-3 : (narrowest == 2 ? 0x1p-5 : 0x1p-8);
}

template <class T>
std::string first_difference(const std::vector<std::byte>& found,
                             const std::vector<std::byte>& expected, double tolerance) {
  const auto value = [](const std::vector<std::byte>& bytes, std::size_t i) {
    T element;
    std::memcpy(&element, &bytes[i * sizeof(T)], sizeof(T));
    return ck_tile::type_convert<double>(element);
  };
  const std::size_t count = expected.size() / sizeof(T);
  double largest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (const double each = value(expected, i); std::isfinite(each))
      largest = std::max(largest, std::abs(each));
  }
  // An i32 is an index or an exact sum, or else a rounded one.
  const double allowed = std::is_same_v<T, int> ? 1 : tolerance * largest;
  for (std::size_t i = 0; i < count; ++i) {
    const double is = value(found, i);
    const double should = value(expected, i);
    if (std::isfinite(should) ? !(std::abs(is - should) <= allowed) : std::isfinite(is))
      return fmt::format("the element at the offset {} is {}, and should be {}", i, is, should);
  }
  return {};
}

}  // namespace

void randomize_floats(const Problem& problem) {
  // A prime, so that rows differ although the values repeat.
  constexpr std::size_t kPeriod = 1000003;
  std::minstd_rand random;
  for_each_tensor(problem, [&]<class Tensor>(std::string_view /*name*/, const Tensor& tensor) {
    if (!std::is_same_v<Tensor, InputTensor> || tensor.type == DataType::i8 ||
        tensor.type == DataType::i32 || is_only_for_weights(tensor.type))
      return;
    ck_tile::with_type(tensor.type, [&]<class T>(T /*any*/) {
      const Span span = span_of(tensor);
      std::vector<T> values(std::min(kPeriod, span.bytes / sizeof(T)));
      std::uniform_real_distribution<float> uniform(-1, 1);
      std::ranges::generate(values, [&] { return ck_tile::type_convert<T>(uniform(random)); });
      char* first =
          static_cast<char*>(const_cast<void*>(static_cast<const void*>(tensor.data))) - span.below;
      for (std::size_t done = 0; done < span.bytes; done += kPeriod * sizeof(T)) {
        HIP_CHECK_ERROR(hipMemcpy(first + done, values.data(),
                                  std::min(span.bytes - done, kPeriod * sizeof(T)),
                                  hipMemcpyHostToDevice));
      }
    });
  });
  HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
}

Results::Results(const Problem& problem) : tolerance_(tolerance_of(problem)) {
  for_each_tensor(problem, [&]<class Tensor>(std::string_view name, const Tensor& tensor) {
    if constexpr (std::is_same_v<Tensor, OutputTensor>) {
      const auto [bytes, below] = span_of(tensor);
      Output& output = outputs_.emplace_back(
          Output{std::string(name), tensor.type, std::vector<std::byte>(bytes)});
      if (bytes == 0) return;
      HIP_CHECK_ERROR(hipMemcpy(output.bytes.data(), static_cast<char*>(tensor.data) - below, bytes,
                                hipMemcpyDeviceToHost));
    }
  });
}

std::string Results::why_unlike(const Results& reference) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    std::string why;
    ck_tile::with_type(output.type, [&]<class T>(T /*any*/) {
      why = first_difference<T>(output.bytes, reference.outputs_[i].bytes, tolerance_);
    });
    if (!why.empty()) return fmt::format("in {}, {}", output.name, why);
  }
  return {};
}

}  // namespace ck
