// Arrays, as their DLPack capsules describe them.
#pragma once

#include <nanobind/nanobind.h>

#include "ck/tensor.hpp"

namespace ck::python {

struct DeviceTensor {
  OutputTensor tensor;
  int device;
};

/// Takes no ownership: the memory lives as long as the exported array. Raises `ValueError` unless
/// this build's kernels can reach that memory.
DeviceTensor from_dlpack(nanobind::handle capsule, DataType type, const char* name);

}  // namespace ck::python
