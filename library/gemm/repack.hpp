// Copying an operand that a fast kernel cannot read where it lies.
#pragma once

#include <cstddef>

#include "ck/ck.hpp"
#include "gemm/matrices.hpp"

namespace ck::gemm {

/// A copy that is planned before its memory is known.
class Repacking {
 public:
  /// The copy has elements of `type`, and rows padded with zeros to whole cache lines.
  Repacking(const Operand& operand, std::int64_t batches, Access access, DataType type);

  /// With a null pointer until `launch`.
  const Operand& copy() const { return copy_; }
  std::size_t bytes() const;
  /// Enqueues the copy, and returns it.
  Operand launch(void* destination, hipStream_t stream) const;

 private:
  Operand original_;
  Operand copy_;
  std::int64_t batches_;
  bool across_rows_;
};

}  // namespace ck::gemm
