#include "dlpack.hpp"

#include <cstdint>
#include <utility>

#include "ck/instance.hpp"
#include "errors.hpp"

namespace ck::python {
namespace {

namespace nb = nanobind;
using nb::dlpack::dltensor;

/// DLPack's `DLManagedTensorVersioned`. The older `DLManagedTensor` starts with its tensor.
struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  dltensor tensor;
};

bool is_reachable(int device_type) {
#if defined(CK_PLATFORM_NVIDIA)
  return device_type == nb::device::cuda::value || device_type == nb::device::cuda_managed::value;
#elif defined(CK_PLATFORM_AMD)
  return device_type == nb::device::rocm::value;
#else
  return device_type == nb::device::cpu::value;
#endif
}

const char* place_name(int device_type) {
  if (device_type == nb::device::cpu::value) return "the CPU";
  if (device_type == nb::device::cuda::value) return "an NVIDIA GPU";
  return device_type == nb::device::rocm::value ? "an AMD GPU" : "an unknown kind of device";
}

}  // namespace

const dltensor& unwrap(nb::handle capsule) {
  const bool versioned = PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0;
  const void* content =
      PyCapsule_GetPointer(capsule.ptr(), versioned ? "dltensor_versioned" : "dltensor");
  if (content == nullptr) throw nb::python_error();
  return versioned ? static_cast<const VersionedTensor*>(content)->tensor
                   : *static_cast<const dltensor*>(content);
}

DeviceTensor from_dlpack(const dltensor& source, DataType type, const char* name) {
  if (!is_reachable(source.device.device_type)) {
    raise_value_error(name, " is on ", place_name(source.device.device_type),
                      ", and ck_device_ops was built for the platform ", build_info().platform);
  }
  OutputTensor tensor{.data = static_cast<char*>(source.data) + source.byte_offset,
                      .type = type,
                      .lengths = {source.shape, source.shape + source.ndim}};
  if (source.strides != nullptr) {
    tensor.strides.assign(source.strides, source.strides + source.ndim);
    // CuPy divides a negative count of bytes as if it had no sign. This restores the sign.
    for (std::int64_t& stride : tensor.strides) {
      stride = static_cast<std::int64_t>(static_cast<std::uint64_t>(stride) * size_of(type)) /
               size_of(type);
    }
  } else {
    tensor.strides.assign(source.ndim, 1);
    for (int i = source.ndim - 1; i > 0; --i) {
      tensor.strides[i - 1] = tensor.strides[i] * tensor.lengths[i];
    }
  }
  return {std::move(tensor), source.device.device_id};
}

}  // namespace ck::python
