// Takes the maximum of each 2x2 window, then applies ReLU to it in place, and checks the result.
#include <algorithm>
#include <array>
#include <iostream>
#include <string>
#include <vector>

#include "ck/library/tensor_operation_instance/gpu/permute_scale.hpp"
#include "ck/library/tensor_operation_instance/gpu/pool2d_fwd.hpp"
#include "ck_tile/host.hpp"

using namespace ck::tensor_operation::device;
using namespace ck::tensor_operation::device::instance;
using Sizes = std::vector<ck::index_t>;

using MaxPool =
    DevicePoolFwd<4, 2, F32, F32, I32, NHWC, NHWC, ck::ReduceTensorOp::MAX, /*OutputIndex=*/false>;
using Activation = DeviceElementwise<F32_Tuple, F32_Tuple, Relu, 1>;

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  // The order is N, C, H, W, and the strides put the channels last in memory.
  const Sizes x_lengths{2, 16, 12, 10}, x_strides{1920, 1, 160, 16};
  const Sizes y_lengths{2, 16, 6, 5}, y_strides{480, 1, 80, 16};
  ck_tile::HostTensor<float> x(x_lengths, x_strides), y(y_lengths, y_strides);
  ck_tile::FillUniformDistribution<float>{-3, 1}(x);
  const ck_tile::DeviceMem x_device(x), y_device(y);
  void* const out = y_device.GetDeviceBuffer();

  const auto pools = DeviceOperationInstanceFactory<MaxPool>::GetInstances();
  const auto pooling = pools.at(0)->MakeArgumentPointer(
      x_device.GetDeviceBuffer(), out, /*indices=*/nullptr, x_lengths, /*window=*/{2, 2}, y_lengths,
      x_strides, y_strides, /*index_strides=*/{}, /*window_strides=*/{2, 2}, /*dilations=*/{1, 1},
      /*left_pads=*/{0, 0}, /*right_pads=*/{0, 0}, /*pooling_dims=*/{2, 3});
  pools[0]->MakeInvokerPointer()->Run(pooling.get());

  const auto activations = DeviceOperationInstanceFactory<Activation>::GetInstances();
  const std::array count{static_cast<ck::index_t>(y.size())}, stride{1};
  const auto activation =
      activations.at(0)->MakeArgumentPointer(count, {stride}, {stride}, {out}, {out}, {});
  activations[0]->MakeInvokerPointer()->Run(activation.get());
  y_device.FromDevice(y.data());

  ck_tile::HostTensor<float> expected(y.mDesc);  // It starts as zeros, which is the ReLU.
  x.ForEach([&](const auto& self, const auto& at) {
    float& largest = expected(at[0], at[1], at[2] / 2, at[3] / 2);
    largest = std::max(largest, self(at));
  });
  const bool correct = ck_tile::check_err(y, expected);
  std::cout << (correct ? "Correct\n" : "WRONG\n");
  return correct ? 0 : 1;
}
