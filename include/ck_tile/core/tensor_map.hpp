#pragma once

#include "ck_tile/core/basics.hpp"

namespace ck_tile {

/// A tensor and the box in which TMA copies it, as the CUDA driver encodes them.
struct alignas(64) TensorMap {
  Bytes<128> opaque;
};

}  // namespace ck_tile
