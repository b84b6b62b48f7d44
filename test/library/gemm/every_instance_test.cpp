// Every instance, in every list that holds it.
#include <cmath>

#include "library/gemm/gemm_case.hpp"

namespace ck::test {
namespace {

class EveryGemm : public OnDevice {
 protected:
  static void expect_right(const Shape& shape, const std::vector<GemmHints>& hints = {{}},
                           bool with_workspace = true) {
    for (const GemmKind& kind : all_kinds()) {
      const GemmCase gemm(kind, shape);
      for (const Instance* instance : usable(gemm_instances(kind))) {
        for (const GemmHints& hint : hints) {
          EXPECT_EQ(gemm.fault(*instance, hint, with_workspace), "") << describe(kind);
        }
      }
    }
  }
};

TEST_F(EveryGemm, ReadsAlignedOperandsThatEndInsideATile) {
  expect_right(kEmulated ? Shape{272, 144, 80} : Shape{528, 560, 208}, {{.split_k = 1}}, false);
}

TEST_F(EveryGemm, WrapsAroundItsBuffersOnALongK) { expect_right({16, 48, 1552}, {{.split_k = 1}}); }

TEST_F(EveryGemm, TakesOddSizesInAlignedRows) { expect_right({45, 267, 133}); }

TEST_F(EveryGemm, TakesOddStridesWithAndWithoutAWorkspace) {
  expect_right({.m = 131, .n = 37, .k = 75, .pitch = 1});
  expect_right({.m = 19, .n = 37, .k = 75, .pitch = 1}, {{}}, false);
}

TEST_F(EveryGemm, CutsKAsHinted) {
  expect_right(kEmulated ? Shape{48, 144, 336} : Shape{272, 336, 1008},
               {{.split_k = 3}, {.stream_k = 1, .stream_k_blocks = 5}});
}

TEST_F(EveryGemm, RunsABatch) {
  expect_right({.m = 32, .n = 48, .k = 160, .batch = 3},
               {{}, {.stream_k = 1, .stream_k_blocks = 2}});
}

TEST_F(EveryGemm, BroadcastsAnOperandOverTheBatch) {
  for (const int shared : {0, 1}) {
    expect_right({.m = 16, .n = 32, .k = 48, .batch = 2, .restride = [=](int which, auto& strides) {
                    if (which == shared) strides[0] = 0;
                  }});
  }
}

TEST_F(EveryGemm, TakesPointersOneElementIntoTheirAllocation) {
  expect_right({.m = 32, .n = 32, .k = 32, .misaligned_a = 1});
  expect_right({.m = 32, .n = 32, .k = 32, .misaligned_b = 1});
  expect_right({.m = 32, .n = 32, .k = 32, .misaligned_c = 1});
}

TEST_F(EveryGemm, TakesSizesOfZeroAndOne) {
  for (const Shape& shape :
       std::vector<Shape>{{0, 5, 7}, {5, 0, 7}, {5, 7, 0}, {5, 7, 3, 0}, {1, 1, 1}, {1, 16, 32}}) {
    expect_right(shape, {{.split_k = 4}});
  }
}

// Each output is one value of A times one of B, which is a power of two. That shows how operands
// are converted and results rounded, ties included.
TEST_F(EveryGemm, RoundsToNearestEven) {
  const auto any_value = [](DataType type, std::mt19937& random) {
    if (type == DataType::i8) return GemmCase::exact_value(type, random);
    const int bits = std::uniform_int_distribution(1, 13)(random);
    const int mantissa = std::uniform_int_distribution(-(1 << bits), 1 << bits)(random);
    return std::ldexp(mantissa, std::uniform_int_distribution(-9, 6)(random) - bits);
  };
  const auto power_of_two = [](DataType /*type*/, std::mt19937& random) {
    return std::ldexp(1, static_cast<int>(random() % 4));
  };
  for (const GemmKind& kind : all_kinds()) {
    const GemmCase from_a(kind, {96, 16, 1}, any_value, power_of_two);
    const GemmCase from_b(kind, {16, 96, 1}, power_of_two, any_value);
    for (const Instance* instance : usable(gemm_instances(kind))) {
      EXPECT_EQ(from_a.fault(*instance), "") << describe(kind);
      EXPECT_EQ(from_b.fault(*instance), "") << describe(kind);
    }
  }
}

TEST_F(EveryGemm, IsRightOnRandomProblemsOrSaysWhyNot) {
  std::mt19937 random(2026);
  const auto below = [&](std::size_t bound) { return static_cast<int>(random() % bound); };
  const auto size = [&] { return below(2) == 0 ? 16 * (1 + below(12)) : 1 + below(200); };
  for (int trial = 0; trial < (kEmulated ? 300 : 1500); ++trial) {
    const GemmKind& kind = all_kinds()[below(all_kinds().size())];
    const int odd_tensor = below(6);
    const int oddity = below(4);
    const Shape shape{size(),
                      size(),
                      size(),
                      1 + below(2),
                      below(2) == 0 ? 16 : 1 + below(8),
                      below(8) / 7,
                      below(8) / 7,
                      below(8) / 7,
                      [=](int which, auto& strides) {
                        if (which != odd_tensor) return;
                        if (oddity == 0) strides[1] = -strides[1];
                        if (oddity == 1 && which != 2) strides[strides[1] == 1 ? 2 : 1] = 0;
                        if (oddity == 2)
                          for (auto& stride : strides) stride *= 3;
                        if (oddity == 3) strides = {256 * 256, 1, 256};
                      }};
    const GemmCase gemm(kind, shape);
    const GemmHints hints{below(8) - 2, below(5) - 1, below(12)};
    const auto instances = usable(gemm_instances(kind));
    const Instance& instance = *instances[below(instances.size())];
    const bool accepts = instance.why_unsupported(gemm.problem).empty();
    ASSERT_EQ(gemm.fault(accepts ? instance : *instances[0], hints, below(4) > 0), "")
        << "trial " << trial << ", " << describe(kind);
  }
}

}  // namespace
}  // namespace ck::test
