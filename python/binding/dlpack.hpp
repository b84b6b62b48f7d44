// Arrays, as DLPack describes them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "ck/tensor.hpp"

namespace ck::python {

struct DeviceTensor {
  OutputTensor tensor;
  int device;
};

/// The content of a capsule of either version, valid as long as the capsule.
const nanobind::dlpack::dltensor& unwrap(nanobind::handle capsule);

/// Takes no ownership: the memory lives as long as the exported array. Raises `ValueError` unless
/// this build's kernels can reach that memory.
DeviceTensor from_dlpack(const nanobind::dlpack::dltensor& source, DataType type, const char* name);

}  // namespace ck::python
