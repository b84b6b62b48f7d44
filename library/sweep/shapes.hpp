// What makes a problem outside the GEMMs invalid, beyond what makes any tensor so.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "ck/problem.hpp"
#include "sweep/require.hpp"

namespace ck::sweep {

inline constexpr int kMaxTensorRank = 16;

std::string why_not_plain(std::string_view name, DataType type, Packing packing, std::size_t rank);

/// `windowed` has the image's leading lengths, then the positions, and then any taps.
/// Throws an `Inconsistency`.
void check_windows(const Window& window, const Lengths& image, const Lengths& windowed,
                   bool has_taps);

/// How the fields of a problem, whose tensors are each valid, disagree. Nothing for a GEMM.
std::string why_inconsistent(const Problem& problem);

}  // namespace ck::sweep
