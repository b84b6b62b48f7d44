#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>

#include "ck/config.h"

namespace ck {

using index_t = std::int32_t;
using long_index_t = std::int64_t;

}  // namespace ck
