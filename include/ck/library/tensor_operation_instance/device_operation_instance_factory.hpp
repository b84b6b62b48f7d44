// Where operators come from: by interface, by name, or all at once.
#pragma once

// CK's clients count on getting all of these headers from any factory's header.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <memory>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "ck/host_utility/device_prop.hpp"
#include "ck/host_utility/hip_check_error.hpp"
#include "ck/library/tensor_operation_instance/add_device_operation_instance.hpp"
#include "ck/tensor_operation/gpu/device/device_base.hpp"
#include "ck/tensor_operation/gpu/device/gemm_specialization.hpp"
#include "ck/tensor_operation/gpu/device/reduction_operator_mapping.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/utility/env.hpp"
#include "ck/utility/tuple.hpp"

namespace ck::tensor_operation::device::instance {

/// The headers in `gpu/` specialise it, with static `GetInstances()` and `FindInstance(name)`.
template <class DeviceOp, class Tag = void>
struct DeviceOperationInstanceFactory;

/// Appends an operator for every kernel in the library. To run one on a `ck::Problem`:
///
///     auto argument = op->MakeProblemArgument(problem);
///     if (op->IsSupportedArgument(argument.get())) op->MakeProblemInvoker()->Run(argument.get());
CK_API void add_all_instances(std::vector<std::unique_ptr<BaseOperator>>& operators);

/// The operator whose `GetTypeString` is `name`, or null.
CK_API std::unique_ptr<BaseOperator> find_operator(std::string_view name);

using F64 = double;
using F32 = float;
using F16 = half_t;
using BF16 = bhalf_t;
using I8 = std::int8_t;
using I32 = std::int32_t;
using F8 = f8_t;
using BF8 = bf8_t;
using TF32 = tf32_t;
using I4 = pk_i4_t;
using F4 = f4x2_pk_t;
using E8M0 = e8m0_bexp_t;
using E8M0PK = std::int32_t;

using Row = tensor_layout::gemm::RowMajor;
using Col = tensor_layout::gemm::ColumnMajor;
using tensor_layout::gemm::MFMA;
using PassThrough = element_wise::PassThrough;
using element_wise::Add, element_wise::AddAddFastGelu, element_wise::AddFastGelu,
    element_wise::AddMultiply, element_wise::AddRelu, element_wise::AddReluAdd,
    element_wise::AddSilu, element_wise::Multiply, element_wise::MultiplyAdd,
    element_wise::MultiplyAddFastGelu, element_wise::MultiplyFastGelu,
    element_wise::MultiplyMultiply, element_wise::ScaleAdd, element_wise::TanH;
using element_wise::Bilinear, element_wise::FastGelu, element_wise::Gelu, element_wise::Relu,
    element_wise::Scale, element_wise::Swish;

using tensor_layout::convolution::G_K;
using tensor_layout::convolution::GKXC, tensor_layout::convolution::GKYXC,
    tensor_layout::convolution::GKZYXC;
using tensor_layout::convolution::GNWC, tensor_layout::convolution::GNHWC,
    tensor_layout::convolution::GNDHWC;
using tensor_layout::convolution::GNWK, tensor_layout::convolution::GNHWK,
    tensor_layout::convolution::GNDHWK;
using tensor_layout::convolution::KXC, tensor_layout::convolution::KYXC,
    tensor_layout::convolution::KZYXC;
using tensor_layout::convolution::KXGC, tensor_layout::convolution::KYXGC,
    tensor_layout::convolution::KZYXGC;
using tensor_layout::convolution::NGCW, tensor_layout::convolution::NGCHW,
    tensor_layout::convolution::NGCDHW;
using tensor_layout::convolution::NGKW, tensor_layout::convolution::NGKHW,
    tensor_layout::convolution::NGKDHW;
using tensor_layout::convolution::NWC, tensor_layout::convolution::NHWC,
    tensor_layout::convolution::NDHWC;
using tensor_layout::convolution::NWGC, tensor_layout::convolution::NHWGC,
    tensor_layout::convolution::NDHWGC;
using tensor_layout::convolution::NWGK, tensor_layout::convolution::NHWGK,
    tensor_layout::convolution::NDHWGK;
using tensor_layout::convolution::NWK, tensor_layout::convolution::NHWK,
    tensor_layout::convolution::NDHWK;

using Empty_Tuple = Tuple<>;
using F64_Tuple = Tuple<F64>;
using F32_Tuple = Tuple<F32>;
using F16_Tuple = Tuple<F16>;
using BF16_Tuple = Tuple<BF16>;
using I32_Tuple = Tuple<I32>;
using I8_Tuple = Tuple<I8>;
using F32_F32_Tuple = Tuple<F32, F32>;
using F16_F16_Tuple = Tuple<F16, F16>;
using I32_F32_Tuple = Tuple<I32, F32>;
using Row_Tuple = Tuple<Row>;
using Row_Row_Tuple = Tuple<Row, Row>;
using GK_Tuple = Tuple<G_K>;
using GK_GK_Tuple = Tuple<G_K, G_K>;

}  // namespace ck::tensor_operation::device::instance
