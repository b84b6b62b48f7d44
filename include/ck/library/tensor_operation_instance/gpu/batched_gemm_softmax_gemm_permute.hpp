// The factory for attention, with or without a bias.
#pragma once

#include "ck/library/tensor_operation_instance/listed_factory.hpp"
#include "ck/tensor_operation/gpu/device/device_batched_gemm_softmax_gemm_permute.hpp"
