#pragma once

#include <span>

#include "ck_emu/matrix.hpp"

namespace ck::emu {

/// Where one lane keeps its operands.
struct MatrixOperands {
  const void* a;
  const void* b;
  void* d;
};

/// Runs an instruction for a whole wave. Throws `std::runtime_error` on operands that it forbids.
void execute(const MatrixInstruction& instruction, std::span<const MatrixOperands> lanes);

}  // namespace ck::emu
