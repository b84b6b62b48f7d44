// The steps and operands that ckProfiler selftest does not try on every instance.
#include "ck/select.hpp"
#include "library/gemm/gemm_case.hpp"

namespace ck::test {
namespace {

using enum StepKind;
using FusedGemm = OnDevice;

TEST_F(FusedGemm, HasEveryStepAndReadsEveryType) {
  for (const GemmKind& kind : sample_kinds()) {
    for (int code = 0; code < static_cast<int>(expression); ++code) {
      const auto step = static_cast<StepKind>(code);
      FusedCase gemm(kind, {9, 43, 16},
                     {{scale, 0, 0.25}, {step == sqrt ? abs : scale}, {step, 0, 0.5, 1.5, 3}});
      gemm.add_d("mn");
      for (const Instance* instance : usable(fused_gemm_instances(kind))) {
        if (instance->name().find("_add") == std::string::npos) {
          EXPECT_EQ(gemm.fault(*instance), "") << instance->name() << ", step " << code;
        }
      }
    }
    for (int code = 0; code <= static_cast<int>(DataType::bf8_fnuz); ++code) {
      if (static_cast<DataType>(code) == DataType::tf32) continue;
      FusedCase gemm(kind, {9, 43, 16}, {{add, 0}, {multiply, 1}});
      gemm.add_d("mn", static_cast<DataType>(code)).add_d("1", static_cast<DataType>(code));
      EXPECT_EQ(gemm.fault(select(gemm.problem)), "") << "type " << code;
    }
  }
}

TEST_F(FusedGemm, MergesTwoAsOrTwoBs) {
  for (const GemmKind& kind : all_kinds()) {
    if (fused_gemm_instances(kind).empty() || !selftest::takes_second_operands(kind)) continue;
    for (const int which : {1, 2, 3}) {
      FusedCase gemm(kind, {.m = 19, .n = 70, .k = 75, .batch = 2}, {{scale, 0, 0.0625}});
      if ((which & 1) != 0) gemm.add_second(false, OperandOp::add);
      if ((which & 2) != 0) gemm.add_second(true, OperandOp::multiply);
      EXPECT_EQ(gemm.fault(*fused_gemm_instances(kind)[0], {.split_k = which}), "")
          << describe(kind);
    }
  }
}

}  // namespace
}  // namespace ck::test
