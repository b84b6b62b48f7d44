// What the tests of GEMMs share.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "profiler/options.hpp"
#include "profiler/selftest/fused_case.hpp"
#include "profiler/selftest/gemm_case.hpp"
#include "profiler/selftest/selftest.hpp"

namespace ck::test {

using profiler::kEmulated;
using selftest::all_kinds;
using selftest::CaseShape;
using selftest::FusedCase;
using selftest::GemmCase;
using selftest::GuardedBytes;
using selftest::usable;
using std::int64_t;

class OnDevice : public testing::Test {
  void SetUp() override {
    if (const std::string why = why_device_unusable(); !why.empty()) GTEST_SKIP() << why;
  }
};

/// A few kinds with a row-major A, for tests that are too slow for all: f16, which has the most
/// pipelines, and the build's widest type, whose results show the order of a sum.
std::vector<GemmKind> sample_kinds(MatrixLayout b_layout = MatrixLayout::column_major);
std::string describe(const GemmKind& kind);

}  // namespace ck::test
