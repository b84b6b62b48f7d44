#pragma once

#include "ck_tile/host/device_memory.hpp"

using ck_tile::DeviceMem;

// Later CK has it here.
namespace ck {
using ::DeviceMem;
}  // namespace ck
