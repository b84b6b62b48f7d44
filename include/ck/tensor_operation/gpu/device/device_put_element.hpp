// output[indices[i]] = input[i]. An index outside the output is skipped.
#pragma once

#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"
#include "ck/tensor_operation/gpu/device/reduction_operator_mapping.hpp"

namespace ck::tensor_operation::device {

/// With `Set`, no index may repeat, and the other elements keep their values. With `AtomicAdd`, the
/// whole output is overwritten with sums, and a run needs its workspace.
template <class In, class Index, class Out, class Op, InMemoryDataOperationEnum MemoryOp>
struct DevicePutElement : detail::Interface {
  static constexpr bool kSets = MemoryOp == InMemoryDataOperationEnum::Set;
  static constexpr detail::List kList{
      "scatter_add", data_type_v<In>,
      (detail::kPassThrough<Op> || is_same_v<Op, element_wise::UnaryConvert>) &&
          is_same_v<Index, std::int32_t> &&
          (kSets || MemoryOp == InMemoryDataOperationEnum::AtomicAdd)};

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* input, const void* indices,
                                                            void* output, index_t input_length,
                                                            index_t output_length, Op /*op*/) {
    ScatterAddProblem p{make_packed(input, data_type_v<In>, {input_length}),
                        make_packed(indices, DataType::i32, {input_length}),
                        make_packed(output, data_type_v<Out>, {output_length}), kSets, kSets};
    p.y.to_integer = ToInteger::wrapped;
    return MakeProblemArgument(p);
  }
};

}  // namespace ck::tensor_operation::device
