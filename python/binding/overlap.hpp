// Quick tests for shared memory. They are exact for packed arrays, and see through the slices and
// transposes of one; when in doubt they say yes.
#pragma once

#include "ck/tensor.hpp"

namespace ck::python {

bool may_overlap_itself(const OutputTensor& tensor);
bool may_overlap(const OutputTensor& output, const InputTensor& input);

}  // namespace ck::python
