#include "library/gemm/guarded_tensor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "ck_tile/core/with_type.hpp"

namespace ck::test {
namespace {

using ck_tile::type_convert;

double decode(DataType type, const std::uint8_t* bytes) {
  return ck_tile::with_type(type, [&](auto element) {
    std::memcpy(&element, bytes, sizeof(element));
    return type_convert<double>(element);
  });
}

void encode(DataType type, double value, std::uint8_t* bytes) {
  ck_tile::with_type(type, [&]<class T>(T element) {
    element = ck_tile::accumulator_of(type) == DataType::i32
                  ? type_convert<T>(static_cast<int>(value))
                  : type_convert<T>(value);
    std::memcpy(bytes, &element, sizeof(element));
  });
}

/// NaN in every float type.
std::uint8_t poison_of(DataType type) {
  return type == DataType::f8_fnuz || type == DataType::bf8_fnuz || type == DataType::i8 ? 0x80
                                                                                         : 0xff;
}

}  // namespace

double rounded_to(DataType type, double value) {
  std::uint8_t bytes[sizeof(double)];
  encode(type, value, bytes);
  return decode(type, bytes);
}

GuardedTensor::GuardedTensor(DataType type, std::vector<int64_t> lengths,
                             std::vector<int64_t> strides, int misalignment)
    : tensor_{nullptr, type, std::move(lengths), std::move(strides)} {
  constexpr int64_t kGuard = 256;
  int64_t below = 0;
  int64_t above = 0;
  for (int i = 0; i < 3; ++i) {
    const int64_t reach = std::max<int64_t>(0, tensor_.lengths[i] - 1) * tensor_.strides[i];
    (reach < 0 ? below : above) += std::abs(reach);
  }
  first_element_ = ck_tile::round_up(below, kGuard) + kGuard + misalignment;
  host_.assign((first_element_ + above + kGuard) * size_of(type), poison_of(type));
  device_.Realloc(host_.size());
  tensor_.data = static_cast<char*>(device_.GetDeviceBuffer()) + byte_of(0, 0, 0);
}

int64_t GuardedTensor::byte_of(int64_t batch, int64_t row, int64_t col) const {
  const auto& strides = tensor_.strides;
  return (first_element_ + batch * strides[0] + row * strides[1] + col * strides[2]) *
         size_of(tensor_.type);
}

double GuardedTensor::get(int64_t batch, int64_t row, int64_t col) const {
  return decode(tensor_.type, &host_.at(byte_of(batch, row, col)));
}

void GuardedTensor::set(int64_t batch, int64_t row, int64_t col, double value) {
  encode(tensor_.type, value, &host_.at(byte_of(batch, row, col)));
}

void GuardedTensor::poison_device() const {
  HIP_CHECK_ERROR(hipMemset(device_.GetDeviceBuffer(), poison_of(tensor_.type), host_.size()));
  HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
}

std::vector<std::uint8_t> GuardedTensor::device_bytes() const {
  std::vector<std::uint8_t> bytes(host_.size());
  HIP_CHECK_ERROR(hipDeviceSynchronize());
  device_.FromDevice(bytes.data());
  return bytes;
}

std::string GuardedTensor::first_difference() const {
  const std::vector<std::uint8_t> found = device_bytes();
  if (found == host_) return {};
  const int size = size_of(tensor_.type);
  for (std::size_t byte = 0; byte < host_.size(); byte += size) {
    const double got = decode(tensor_.type, &found[byte]);
    const double want = decode(tensor_.type, &host_[byte]);
    // The sign of a zero and the payload of a NaN are free.
    if (got != want && !(std::isnan(got) && std::isnan(want))) {
      return fmt::format("offset {} holds {}, not {}",
                         static_cast<int64_t>(byte / size) - first_element_, got, want);
    }
  }
  return {};
}

}  // namespace ck::test
