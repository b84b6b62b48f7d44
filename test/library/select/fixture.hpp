// What the tests of selection share. They use f16 alone.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "ck/select.hpp"
#include "library/gemm/gemm_case.hpp"

namespace ck::test {

using testing::HasSubstr;

inline constexpr GemmKind kHalf{DataType::f16, DataType::f16, DataType::f16,
                                MatrixLayout::row_major, MatrixLayout::column_major};

/// Packed, and without pointers.
inline GemmProblem half_gemm(int64_t m, int64_t n, int64_t k) {
  return {.a = {{nullptr, DataType::f16, {m, k}, {k, 1}}},
          .b = {{nullptr, DataType::f16, {k, n}, {1, k}}},
          .c = {nullptr, DataType::f16, {m, n}, {n, 1}}};
}

inline auto throws(const std::string& cause) {
  return testing::ThrowsMessage<std::runtime_error>(HasSubstr(cause));
}

inline std::string read_all(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

class Selection : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    file = folder + "/tuning.json";
    forget_variables();
    if (const std::string why = why_device_unusable(); !why.empty()) GTEST_SKIP() << why;
    if (gemm_instances(kHalf).empty()) GTEST_SKIP() << "built without f16";
  }
  void TearDown() override {
    forget_variables();
    std::filesystem::remove_all(folder);
  }

  static const Instance& automatic() { return *gemm_instances(kHalf)[0]; }
  static const Instance& general() { return *gemm_instances(kHalf)[1]; }

  std::string folder = testing::TempDir() + "ck_selection_XXXXXX";
  std::string file;

 private:
  static void forget_variables() {
    unsetenv("CK_TUNING_FILE");
    unsetenv("CK_LOG_PROBLEMS");
  }
};

}  // namespace ck::test
