// Prints the host time of `ck::select`. Set CK_TUNING_FILE to include a tuning file's cost.
#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <random>

#include "ck/select.hpp"

namespace {

double microseconds_each(const std::vector<ck::Problem>& problems, int passes) {
  const auto start = std::chrono::steady_clock::now();
  for (int pass = 0; pass < passes; ++pass) {
    for (const ck::Problem& problem : problems) ck::select(problem);
  }
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / passes / static_cast<double>(problems.size());
}

std::vector<ck::Problem> random_gemms(std::mt19937& random) {
  const auto size = [&](std::int64_t unit) {
    return unit * std::llround(std::pow(16384.0 / unit, std::uniform_real_distribution()(random)));
  };
  constexpr auto kType = ck::DataType::f16;
  std::vector<ck::Problem> problems(1000);
  for (ck::Problem& problem : problems) {
    const std::int64_t m = size(1);
    const std::int64_t n = size(8);
    const std::int64_t k = size(8);
    problem = ck::GemmProblem{.a = {{nullptr, kType, {m, k}, {k, 1}}},
                              .b = {{nullptr, kType, {k, n}, {1, k}}},
                              .c = {nullptr, kType, {m, n}, {n, 1}}};
  }
  return problems;
}

}  // namespace

int main() {
  std::mt19937 random(1);
  // The first use of each instance loads its kernel.
  microseconds_each(random_gemms(random), 1);
  const std::vector<ck::Problem> problems = random_gemms(random);
  fmt::print("new shape:      {:.3f} us\n", microseconds_each(problems, 1));
  fmt::print("repeated shape: {:.3f} us\n", microseconds_each(problems, 200));
}
