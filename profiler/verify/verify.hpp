// Fills and checks tensors of any type on the device, so that large problems cost the host nothing.
// Everything runs on the null stream, which blocking streams wait for.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "ck/problem.hpp"

namespace ck::profiler {

enum class Distribution : std::uint8_t {
  ones,
  integers,  ///< From -5 to 5.
  uniform,   ///< From -1 to 1; in an integer tensor, from -127 to 127.
  normal,    ///< Of deviation 1; in an integer tensor, 32.
  poison,    ///< NaN; in an integer tensor, its lowest value.
};

/// Writes the elements and leaves the gaps. A value depends only on the seed and its offset.
void fill(const OutputTensor& tensor, Distribution distribution, std::uint64_t seed = 0);

/// An element of an output before it is rounded to the output's type, and how far a correct kernel
/// may be from it at that point.
struct Expected {
  double value;
  double tolerance;
};

inline constexpr Expected kAnything{0, HUGE_VAL};

/// What happens to an integer that its type cannot hold.
enum class Overflow : std::uint8_t { wraps, saturates };

/// Why `output` is wrong, or nothing if each element is the rounding of a value within its
/// tolerance. `expected` is device memory, packed with the last dimension fastest.
std::string why_wrong(const OutputTensor& output, const Expected* expected,
                      Overflow overflow = Overflow::wraps);

/// The elements, with the last dimension fastest.
std::vector<double> download(const InputTensor& tensor);
inline std::vector<double> download(const OutputTensor& tensor) {
  return download(as_input(tensor));
}
/// The reverse, for a tensor that the caller owns. Integers must be in range.
void upload(const std::vector<double>& values, const InputTensor& tensor);

/// Computes what C should hold, in f64, from operands that are not preshuffled. `expected` is
/// device memory for one entry per element of C. It allocates a double for each element of A and
/// of B while it runs.
void reference_gemm(const GemmProblem& problem, Expected* expected);

}  // namespace ck::profiler
