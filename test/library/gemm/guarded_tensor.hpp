// A tensor of any type on the host and the device, whose gaps and surroundings hold poison.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ck/tensor.hpp"
#include "ck_tile/host/device_memory.hpp"

namespace ck::test {

using std::int64_t;

/// `value` as `type` holds it. An integer wraps.
double rounded_to(DataType type, double value);

class GuardedTensor {
 public:
  /// Rank 3. It starts `misalignment` elements past an aligned address.
  GuardedTensor(DataType type, std::vector<int64_t> lengths, std::vector<int64_t> strides,
                int misalignment);

  /// On the host.
  double get(int64_t batch, int64_t row, int64_t col) const;
  void set(int64_t batch, int64_t row, int64_t col, double value);

  void upload() const { device_.ToDevice(host_.data()); }
  void poison_device() const;
  /// Where the device's copy, gaps and guards included, differs from the host's, or nothing.
  std::string first_difference() const;
  std::vector<std::uint8_t> device_bytes() const;

  const OutputTensor& output() const { return tensor_; }
  InputTensor input() const {
    return {tensor_.data, tensor_.type, tensor_.lengths, tensor_.strides};
  }

 private:
  int64_t byte_of(int64_t batch, int64_t row, int64_t col) const;

  OutputTensor tensor_;
  int64_t first_element_;
  std::vector<std::uint8_t> host_;
  ck_tile::DeviceMem device_;
};

}  // namespace ck::test
