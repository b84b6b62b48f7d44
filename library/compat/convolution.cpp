#include "ck/library/tensor_operation_instance/gpu/convolution.hpp"

#include <utility>

namespace ck::tensor_operation::device::instance {

void add_device_conv2d_fwd_xdl_c_shuffle_bias_relu_nhwc_kyxc_nhwk_f16_instances(
    std::vector<DeviceConvFwdBiasActivationPtr<PassThrough, PassThrough, AddRelu>>& operators) {
  using Operation = DeviceConvFwdBiasActivation<PassThrough, PassThrough, AddRelu>;
  for (auto& each : DeviceOperationInstanceFactory<Operation>::GetInstances()) {
    operators.push_back(std::move(each));
  }
}

}  // namespace ck::tensor_operation::device::instance
