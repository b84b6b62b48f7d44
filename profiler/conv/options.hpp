// What the arguments of convolutions and contractions have in common.
#pragma once

#include <vector>

#include "profiler/gemm/fusion.hpp"
#include "profiler/sweep/parameters.hpp"
#include "profiler/sweep/recipe.hpp"

namespace ck::profiler {

/// CK's positional type, where it stands for more than one. Its operation reads it.
inline constexpr Parameter kTypesCode{"type", "", ""};
inline constexpr Parameter kSplits{
    "splitK", "--split-k", "Parts to cut each sum into; 0 sweeps (default: the instance chooses)"};

Types read_types(const Arguments& arguments, const TypeCodes& codes);

/// A D of the shape "n" runs along `column_dims` of the output, and one of "m" along the others.
ProductOptions read_options(const Arguments& arguments, const Types& types,
                            const FixedFusion& fixed, const OutputTensor& output,
                            const std::vector<int>& column_dims);

/// Adds the flags that those functions read, and the sweep of splits.
Recipe with_options(Recipe recipe, const FixedFusion& fixed);

}  // namespace ck::profiler
