// Normalises each row of a matrix, and checks it. Softmax and reductions are called in the same
// way.
#include <iostream>
#include <string>

#include "ck/library/tensor_operation_instance/gpu/normalization_fwd.hpp"
#include "ck_tile/host.hpp"

using namespace ck::tensor_operation::device;
using namespace ck::tensor_operation::device::instance;

// Of two dimensions, it reduces one.
using Layernorm = DeviceNormalizationFwd<F16, F16, F16, F16, F32, PassThrough, 2, 1>;

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  const int m = 30;
  const int n = 200;
  const float epsilon = 1e-5F;
  ck_tile::HostTensor<F16> x({m, n}), gamma({n}), beta({n}), y({m, n});
  unsigned seed = 0;
  for (auto* input : {&x, &gamma, &beta})
    ck_tile::FillUniformDistribution<F16>{-1, 1, ++seed}(*input);
  const ck_tile::DeviceMem x_device(x), gamma_device(gamma), beta_device(beta), y_device(y);

  // Null pointers leave out the statistics, which only a backward pass would want.
  const auto instances = DeviceOperationInstanceFactory<Layernorm>::GetInstances();
  Layernorm& layernorm = *instances.at(0);
  const auto argument = layernorm.MakeArgumentPointer(
      {m, n}, /*x_strides=*/{n, 1}, /*gamma_strides=*/{0, 1}, /*beta_strides=*/{0, 1},
      /*y_strides=*/{n, 1}, /*mean_strides=*/{}, /*inv_std_strides=*/{}, /*reduce_dims=*/{1},
      epsilon, x_device.GetDeviceBuffer(), gamma_device.GetDeviceBuffer(),
      beta_device.GetDeviceBuffer(), y_device.GetDeviceBuffer(), /*mean=*/nullptr,
      /*inv_std=*/nullptr, {});
  layernorm.MakeInvokerPointer()->Run(argument.get());
  y_device.FromDevice(y.data());

  ck_tile::HostTensor<F16> expected(y.mDesc);
  ck_tile::HostTensor<float> mean({m}), inv_std({m});
  ck_tile::reference_layernorm2d_fwd<F16, F16, F16, float>(x, gamma, beta, expected, mean, inv_std,
                                                           epsilon);
  const bool correct = ck_tile::check_err(y, expected);
  std::cout << layernorm.GetTypeString() << (correct ? ": correct\n" : ": WRONG\n");
  return correct ? 0 : 1;
}
