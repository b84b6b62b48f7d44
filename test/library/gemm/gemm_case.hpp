// GEMMs with a reference in f64, on values whose sums f32 holds exactly. A result is therefore
// right only if it is the reference, rounded once.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "ck/gemm.hpp"
#include "library/gemm/guarded_tensor.hpp"

namespace ck::test {

#if defined(CK_PLATFORM_EMU)
inline constexpr bool kEmulated = true;
#else
inline constexpr bool kEmulated = false;
#endif

class OnDevice : public testing::Test {
  void SetUp() override {
    if (const std::string why = why_device_unusable(); !why.empty()) GTEST_SKIP() << why;
  }
};

/// Every combination of types, layouts and packing that the library has instances for.
const std::vector<GemmKind>& all_kinds();
/// A few kinds with a row-major A, for tests that are too slow for all: f16, which has the most
/// pipelines, and the build's widest type, whose results show the order of a sum.
std::vector<GemmKind> sample_kinds(MatrixLayout b_layout = MatrixLayout::column_major);
std::string describe(const GemmKind& kind);

/// Those of a list that were built for the current device.
std::vector<const Instance*> usable(std::vector<const Instance*> instances);

struct Shape {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batch = 1;
  /// Leading dimensions are rounded up to this many elements, and then get as many again.
  int pitch = 16;
  /// Elements by which A, B and C each miss an aligned address.
  int misaligned_a = 0;
  int misaligned_b = 0;
  int misaligned_c = 0;
  /// Changes the strides of A, B and C, given in that order.
  std::function<void(int, std::vector<int64_t>&)> restride = {};
};

/// Scratch memory full of poison, and guarded.
class Workspace {
 public:
  Workspace(const Instance& instance, const Problem& problem, int misalignment = 0);
  void* get() const;
  bool guards_are_intact() const;

 private:
  std::size_t bytes_;
  std::size_t start_;
  ck_tile::DeviceMem memory_;
};

class GemmCase {
 public:
  using Values = std::function<double(DataType, std::mt19937&)>;
  static double exact_value(DataType type, std::mt19937& random);

  GemmCase(const GemmKind& kind, const Shape& shape, const Values& a_values = exact_value,
           const Values& b_values = exact_value);

  /// Runs into a poisoned output, and says what is wrong with the result, or nothing.
  std::string fault(const Instance& instance, GemmHints hints = {},
                    bool with_workspace = true) const;

  GuardedTensor a;
  GuardedTensor b;
  GuardedTensor c;
  GemmProblem problem;

 private:
  ck_tile::DeviceMem preshuffled_;
};

}  // namespace ck::test
