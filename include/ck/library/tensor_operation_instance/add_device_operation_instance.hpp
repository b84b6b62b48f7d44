#pragma once

#include <memory>
#include <tuple>
#include <type_traits>
#include <vector>

namespace ck::tensor_operation::device::instance {

/// Appends a copy of each of `operators` to `list`.
template <class Base, class... Operators>
void add_device_operation_instances(std::vector<std::unique_ptr<Base>>& list,
                                    const std::tuple<Operators...>& operators) {
  static_assert((std::is_base_of_v<Base, Operators> && ...),
                "every operator must derive from the list's element type");
  std::apply(
      [&](const Operators&... each) { (list.push_back(std::make_unique<Operators>(each)), ...); },
      operators);
}

}  // namespace ck::tensor_operation::device::instance
