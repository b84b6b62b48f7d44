// Runs a grouped 3x3 convolution with a bias and ReLU6 through CK's interface, and checks it.
#include <algorithm>
#include <array>
#include <cstddef>
#include <iostream>
#include <vector>

#include "ck/library/tensor_operation_instance/gpu/grouped_convolution_forward_bias_clamp.hpp"
#include "ck_tile/host.hpp"

namespace device = ck::tensor_operation::device;
namespace layout = ck::tensor_layout::convolution;
using ck::half_t;
using ck::tensor_operation::element_wise::AddClamp;
using ck::tensor_operation::element_wise::PassThrough;
using Shape = std::array<ck::index_t, 5>;
using Tensor = ck_tile::HostTensor<half_t>;

using Conv =
    device::DeviceGroupedConvFwdMultipleABD<2, layout::NHWGC, layout::GKYXC, ck::Tuple<layout::G_K>,
                                            layout::NHWGK, half_t, half_t, ck::Tuple<half_t>,
                                            half_t, PassThrough, PassThrough, AddClamp>;

constexpr int kGroups = 2;
constexpr int kBatch = 2;
constexpr int kC = 16;
constexpr int kK = 32;
constexpr int kSide = 10;

Tensor reference(const Tensor& x, const Tensor& w, const Tensor& bias, Tensor y) {
  y.ForEach([&](Tensor& self, const std::vector<std::size_t>& at) {
    float sum = bias(at);
    for (int tap = 0; tap < 9; ++tap) {
      const int row = static_cast<int>(at[3]) + tap / 3 - 1;
      const int column = static_cast<int>(at[4]) + tap % 3 - 1;
      if (row < 0 || row >= kSide || column < 0 || column >= kSide) continue;
      for (int c = 0; c < kC; ++c)
        sum += x(at[0], at[1], c, row, column) * w(at[0], at[2], c, tap / 3, tap % 3);
    }
    self(at) = std::clamp(sum, 0.0F, 6.0F);
  });
  return y;
}

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  const auto instances = device::instance::DeviceOperationInstanceFactory<Conv>::GetInstances();
  if (instances.empty()) {
    std::cerr << "The library was built without f16 convolutions.\n";
    return 1;
  }

  // Lengths have the channels third. In memory they are last, which only the strides say.
  const auto image_strides = [](int channels) {
    const int pixel = kGroups * channels;
    return Shape{channels, kSide * kSide * pixel, 1, kSide * pixel, pixel};
  };
  const Shape x_lengths{kGroups, kBatch, kC, kSide, kSide}, x_strides = image_strides(kC);
  const Shape y_lengths{kGroups, kBatch, kK, kSide, kSide}, y_strides = image_strides(kK);
  const Shape w_lengths{kGroups, kK, kC, 3, 3}, w_strides{kK * 9 * kC, 9 * kC, 1, 3 * kC, kC};
  const Shape bias_strides{kK, 0, 1, 0, 0};
  Tensor x(x_lengths, x_strides), w(w_lengths, w_strides), y(y_lengths, y_strides);
  Tensor bias(y_lengths, bias_strides);
  unsigned seed = 0;
  for (Tensor* input : {&x, &w, &bias})
    ck_tile::FillUniformDistribution<half_t>{-1, 1, ++seed}(*input);
  const ck_tile::DeviceMem x_device(x), w_device(w), bias_device(bias), y_device(y);

  // The first instance runs the kernel that should be fastest.
  Conv& conv = *instances[0];
  const auto argument = conv.MakeArgumentPointer(
      x_device.GetDeviceBuffer(), w_device.GetDeviceBuffer(), {bias_device.GetDeviceBuffer()},
      y_device.GetDeviceBuffer(), x_lengths, x_strides, w_lengths, w_strides, {y_lengths},
      {bias_strides}, y_lengths, y_strides, /*filter_strides=*/{1, 1}, /*dilations=*/{1, 1},
      /*left_pads=*/{1, 1}, /*right_pads=*/{1, 1}, {}, {}, AddClamp{0, 6});
  conv.MakeInvokerPointer()->Run(argument.get());
  y_device.FromDevice(y.data());

  const bool correct = ck_tile::check_err(y, reference(x, w, bias, y));
  std::cout << conv.GetTypeString() << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
}
