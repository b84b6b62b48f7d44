// The factory of every interface that has a `kList`.
#pragma once

#include <type_traits>

#include "ck/library/tensor_operation_instance/device_operation_instance_factory.hpp"
#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"

namespace ck::tensor_operation::device {
namespace detail {

/// These interfaces fill in their problems themselves, and name their list.
template <class Operation>
struct Listed final : Adapter<Operation> {
  using Adapter<Operation>::Adapter;

  static std::vector<const Instance*> instances() {
    constexpr List kList = Operation::kList;
    return kList.exists ? instances_for(kList.operation, kList.type)
                        : std::vector<const Instance*>{};
  }
};

}  // namespace detail

template <class Operation>
struct instance::DeviceOperationInstanceFactory<Operation, std::void_t<decltype(Operation::kList)>>
    : detail::Factory<Operation, detail::Listed<Operation>> {};

}  // namespace ck::tensor_operation::device
