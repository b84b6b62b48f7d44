#pragma once

#include <cstddef>
#include <stdexcept>
#include <utility>
#include <vector>

#include "ck_tile/host/hip_check_error.hpp"
#include "ck_tile/host/host_tensor.hpp"

namespace ck_tile {

/// Owns device memory; an empty buffer is null. Every copy and fill is complete on return.
class DeviceMem {
 public:
  DeviceMem() = default;

  explicit DeviceMem(std::size_t bytes) : bytes_(bytes) {
    if (bytes != 0) HIP_CHECK_ERROR(hipMalloc(&data_, bytes));
  }

  /// A copy of the tensor's storage.
  template <class T>
  explicit DeviceMem(const HostTensor<T>& tensor)
      : DeviceMem(tensor.get_element_space_size_in_bytes()) {
    ToDevice(tensor.data());
  }

  DeviceMem(DeviceMem&& other) noexcept { *this = std::move(other); }
  DeviceMem& operator=(DeviceMem&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~DeviceMem() {
    if (data_ != nullptr) static_cast<void>(hipFree(data_));
  }

  void* GetDeviceBuffer() const { return data_; }
  std::size_t GetBufferSize() const { return bytes_; }

  /// Discards the contents.
  void Realloc(std::size_t bytes) {
    *this = DeviceMem();
    *this = DeviceMem(bytes);
  }

  void ToDevice(const void* source) const { copy(data_, source, hipMemcpyHostToDevice); }
  void FromDevice(void* destination) const { copy(destination, data_, hipMemcpyDeviceToHost); }

  void SetZero() const {
    if (bytes_ == 0) return;
    HIP_CHECK_ERROR(hipMemset(data_, 0, bytes_));
    HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
  }

  template <class T>
  void SetValue(T value) const {
    if (bytes_ % sizeof(T) != 0) {
      throw std::invalid_argument("SetValue: the buffer does not hold a whole number of values");
    }
    ToDevice(std::vector<T>(bytes_ / sizeof(T), value).data());
  }

 private:
  void copy(void* destination, const void* source, hipMemcpyKind direction) const {
    if (bytes_ == 0) return;
    HIP_CHECK_ERROR(hipMemcpy(destination, source, bytes_, direction));
    // An upload from pageable memory may still be under way, unseen by non-blocking streams.
    HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
  }

  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace ck_tile
