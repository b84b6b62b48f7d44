#include "profiler/reference/formula.hpp"

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

namespace ck::profiler {
namespace {

double value_of(const std::string& text) {
  FormulaInputs in{.acc = 3, .d = {5}, .row = 7};
  return formula_of({.kind = StepKind::expression, .text = text})(in);
}

TEST(Formula, HasTheMeaningOfCpp) {
  EXPECT_EQ(value_of("d0 - acc - 2 * acc"), -4);
  EXPECT_EQ(value_of("- -acc"), 3);
  EXPECT_EQ(value_of("0 == 2 < 2"), 1);
  EXPECT_EQ(value_of("acc < 0 ? 1 : d0 > 0 ? 2 : 3"), 2);
  EXPECT_EQ(value_of("0.1f"), double{0.1F});
  EXPECT_EQ(value_of("010.5"), 10.5);
  EXPECT_EQ(value_of("max (acc, d0)"), 5);
}

TEST(Formula, TruncatesOnlyQuotientsOfIntegers) {
  EXPECT_EQ(value_of("-row / 2"), -3);
  EXPECT_EQ(value_of("row % 4"), 3);
  EXPECT_EQ(value_of("1 / 2 * acc"), 0);
  EXPECT_EQ(value_of("(acc > 0) / 2"), 0);
  EXPECT_EQ(value_of("row / 2.f"), 3.5);
  EXPECT_EQ(value_of("abs(row) / 2"), 3.5);
  EXPECT_EQ(value_of("(acc > 0 ? row : acc) / 2"), 3.5);
}

TEST(Formula, RejectsWhatItCannotFollow) {
  for (const char* text : {"", "010", "0x10", "--acc", "++acc", "acc = 1", "row ^ 2", "row << 1",
                           "acc, d0", "sin(acc)", "max(acc)", "d5"}) {
    EXPECT_THROW(value_of(text), std::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace ck::profiler
