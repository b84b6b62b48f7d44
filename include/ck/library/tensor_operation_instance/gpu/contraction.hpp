// The factory for contractions, batched or not.
#pragma once

#include "ck/library/tensor_operation_instance/listed_factory.hpp"
#include "ck/tensor_operation/gpu/device/device_contraction_multiple_d.hpp"
