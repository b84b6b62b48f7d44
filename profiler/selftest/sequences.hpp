// Changes to the plausible inputs of an attention problem.
#pragma once

#include <functional>
#include <random>

#include "profiler/selftest/sweep_case.hpp"

namespace ck::selftest {

/// Gives the sequences any starts and lengths, and puts a few entries out of range or of the bias
/// at -infinity. The contract defines the result of all that.
void make_ragged(const SweepCase& each, std::mt19937& random);

/// Puts any numbers in the starts, lengths and tables. Sequences may then overlap, so the result is
/// unspecified.
void scramble_indices(const SweepCase& each, std::mt19937& random);

/// Poisons the tokens, scales and biases that belong to no sequence.
void poison_unused(const SweepCase& each);

/// Calls `change(values)` for each of these inputs that is present and not empty.
void change_inputs(const SweepCase& each, const std::vector<std::string_view>& fields,
                   const std::function<void(std::vector<double>&)>& change);

}  // namespace ck::selftest
