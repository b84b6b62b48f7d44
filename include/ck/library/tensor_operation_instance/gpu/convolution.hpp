// The factory for every convolution.
#pragma once

#include "ck/library/tensor_operation_instance/listed_factory.hpp"
#include "ck/tensor_operation/gpu/device/device_conv_fwd.hpp"
#include "ck/tensor_operation/gpu/device/device_grouped_conv_fwd_multiple_abd.hpp"
#include "ck/utility/numeric_limits.hpp"

namespace ck::tensor_operation::device::instance {

using element_wise::AddClamp, element_wise::BiasNormalizeInInferClamp, element_wise::Clamp,
    element_wise::ConvInvscale, element_wise::ConvScale, element_wise::ConvScaleAdd,
    element_wise::ConvScaleRelu, element_wise::DynamicUnaryOp, element_wise::ScaleAddScaleAddRelu;

// Each appends the factory's list. MIOpen declares the first itself, so the library exports them.
CK_API void add_device_conv2d_fwd_xdl_c_shuffle_bias_relu_nhwc_kyxc_nhwk_f16_instances(
    std::vector<DeviceConvFwdBiasActivationPtr<PassThrough, PassThrough, AddRelu>>& operators);
CK_API void add_device_conv2d_fwd_xdl_c_shuffle_bias_relu_add_nhwc_kyxc_nhwk_f16_instances(
    std::vector<DeviceConvFwdBiasActivationAddPtr<PassThrough, PassThrough, AddReluAdd>>&
        operators);

}  // namespace ck::tensor_operation::device::instance
