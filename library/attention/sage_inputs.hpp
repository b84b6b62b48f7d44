// SageAttention's inputs, as they are prepared in the workspace.
#pragma once

#include <cstddef>

#include "attention/call.hpp"
#include "ck/ck.hpp"

namespace ck::attention {

class SageInputs {
 public:
  /// With a null `workspace` it only measures.
  SageInputs(const Call& given, SagePrecision precision, bool for_hopper, char* workspace);

  /// The same call, on the prepared inputs.
  const Call& call() const { return call_; }
  /// A multiple of 16.
  std::size_t bytes() const { return bytes_; }
  double microseconds() const;

  void prepare(hipStream_t stream) const;

 private:
  /// A packed tensor in the workspace.
  HeadTensor allocate(int batch, int heads, std::int64_t tokens, std::int64_t features, int size);
  ck_tile::SageOperand operand(ck_tile::SageOperand::Role role, const Call& given);
  ck_tile::BlockScales allocate_scales(const ck_tile::SageOperand& operand, int shift);

  Call call_;
  ck_tile::SagePrepareArgs args_{};
  bool quantizes_;
  std::uintptr_t workspace_;
  std::size_t bytes_ = 0;
};

}  // namespace ck::attention
