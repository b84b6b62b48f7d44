// Problems that are too large for a reference on the host, or whose offsets pass 32 bits.
#include "library/gemm/gemm_case.hpp"
#include "profiler/verify/verify.hpp"

namespace ck::test {
namespace {

using profiler::Distribution;

/// Random real values, and a reference computed on the device. Gaps are never touched.
class LargeGemm {
 public:
  LargeGemm(const GemmKind& kind, int64_t m, int64_t n, int64_t k, int64_t stride_a = 0,
            int64_t stride_c = 0)
      : expected_(m * n * sizeof(profiler::Expected)) {
    problem = {.a = {input(a_, kind.a, m, k, kind.a_layout, stride_a)},
               .b = {input(b_, kind.b, k, n, kind.b_layout, 0)},
               .c = allocate(c_, kind.c, m, n, MatrixLayout::row_major, stride_c),
               .compute_type = kind.compute_type};
    profiler::reference_gemm(problem,
                             static_cast<profiler::Expected*>(expected_.GetDeviceBuffer()));
  }

  /// Of the instances that accept it, which include the first.
  void expect_right(const std::vector<const Instance*>& instances, int launches = 1) const {
    for (const Instance* instance : instances) {
      if (instance != instances[0] && !instance->why_unsupported(problem).empty()) continue;
      const GuardedBytes workspace(instance->workspace_bytes(problem));
      profiler::fill(problem.c, Distribution::poison);
      for (int i = 0; i < launches; ++i) instance->launch(problem, nullptr, workspace.get());
      EXPECT_EQ(profiler::why_wrong(problem.c,
                                    static_cast<profiler::Expected*>(expected_.GetDeviceBuffer())),
                "")
          << instance->name();
    }
  }

  GemmProblem problem;

 private:
  static OutputTensor allocate(ck_tile::DeviceMem& memory, DataType type, int64_t rows,
                               int64_t cols, MatrixLayout layout, int64_t leading) {
    const bool row_major = layout == MatrixLayout::row_major;
    const int64_t length = row_major ? cols : rows;
    if (leading == 0) leading = length;
    memory.Realloc((((row_major ? rows : cols) - 1) * leading + length) * size_of(type));
    return make_matrix(memory.GetDeviceBuffer(), type, rows, cols, layout, leading);
  }
  static InputTensor input(ck_tile::DeviceMem& memory, DataType type, int64_t rows, int64_t cols,
                           MatrixLayout layout, int64_t leading) {
    const OutputTensor tensor = allocate(memory, type, rows, cols, layout, leading);
    profiler::fill(tensor, Distribution::normal, rows);
    return {tensor.data, type, tensor.lengths, tensor.strides};
  }

  ck_tile::DeviceMem a_;
  ck_tile::DeviceMem b_;
  ck_tile::DeviceMem c_;
  ck_tile::DeviceMem expected_;
};

using LargeGemms = OnDevice;

TEST_F(LargeGemms, GiveEachBlockSeveralTiles) {
  if (kEmulated) GTEST_SKIP() << "only Hopper's blocks take several tiles";
  for (const GemmKind& kind : all_kinds()) {
    if (kind.b_packing != Packing::strided) continue;
    LargeGemm(kind, 4112, 4880, 336).expect_right(gemm_instances(kind));
  }
}

// Blocks keep their B, and some of each cluster lie outside the last row of tiles. Stores hold up
// their signals to the others, which once in a thousand launches may be about to end.
TEST_F(LargeGemms, RunAShortKManyTimes) {
  if (kEmulated) GTEST_SKIP() << "only Hopper's blocks signal each other";
  for (const GemmKind& kind : sample_kinds()) {
    LargeGemm(kind, 7200, 3328, 128)
        .expect_right(gemm_instances(kind), kind.a == DataType::f16 ? 3000 : 1);
  }
}

TEST_F(LargeGemms, SplitAnUnevenK) {
  for (const GemmKind& kind : sample_kinds(MatrixLayout::row_major)) {
    LargeGemm gemm(kind, 1, kEmulated ? 24 : 5120, kEmulated ? 1001 : 10001);
    gemm.problem.hints.split_k = 16;
    for (const Instance* instance : usable(gemm_instances(kind)))
      EXPECT_EQ(instance->why_unsupported(gemm.problem), "");
    gemm.expect_right(gemm_instances(kind));
  }
}

TEST_F(LargeGemms, ReachRowsBeyond32BitOffsets) {
  for (const GemmKind& kind : sample_kinds()) {
    LargeGemm(kind, 3, 64, 64, int64_t{1} << 30).expect_right(gemm_instances(kind));
    LargeGemm(kind, 3, 64, 64, 0, int64_t{1} << 30).expect_right(gemm_instances(kind));
    // The largest stride that the portable loaders take in place.
    LargeGemm(kind, 530, 16, 32, ((1 << 23) - 16) / size_of(kind.a))
        .expect_right(gemm_instances(kind));
    if (!kEmulated) LargeGemm(kind, 175000, 64, 12288).expect_right(gemm_instances(kind));
  }
}

}  // namespace
}  // namespace ck::test
