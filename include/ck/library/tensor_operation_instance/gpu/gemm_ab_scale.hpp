// The factory for GEMMs with scales for blocks.
#pragma once

#include "ck/library/tensor_operation_instance/listed_factory.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm_b_scale.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm_multiple_d_ab_scale.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm_mx.hpp"
