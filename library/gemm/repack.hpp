// Copying an operand that a fast kernel cannot read where it lies.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "ck/ck.hpp"
#include "gemm/matrices.hpp"

namespace ck::gemm {

/// With two such copies and the partial sums, a workspace's size still fits the `int` in which some
/// clients keep it.
inline constexpr std::size_t kLargestCopy = 768 << 20;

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

/// An operand, and its copy in the workspace if the kernel cannot read it where it lies.
class Readable {
 public:
  Readable(const GemmSpec& computed, const Operand& operand, Access access,
           std::int64_t batches = 1);

  const char* name() const { return operand_.name; }
  /// Why not even a copy helps, or nothing.
  const std::string& refusal() const { return refusal_; }
  bool is_aligned() const { return copy_ || is_aligned_for(access_, operand_); }
  std::size_t copied_bytes() const { return copy_ ? copy_->bytes() : 0; }

  /// Enqueues the copy, if any, and moves `workspace` past it.
  Operand place(char*& workspace, hipStream_t stream) const;

 private:
  Operand operand_;
  Access access_;
  std::optional<Repacking> copy_;
  std::string refusal_;
};

}  // namespace ck::gemm
