// The vocabulary of `DeviceReduce`.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>

#include "ck/problems/rows.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "ck/utility/numeric_limits.hpp"

namespace ck {

enum class ReduceTensorOp { ADD, MUL, MIN, MAX, AMAX, AVG, NORM1, NORM2 };
enum class NanPropagation { NOT_PROPAGATE_NAN, PROPAGATE_NAN };
enum class ReduceTensorIndices { NO_INDICES, FLATTENED_INDICES };
enum class InMemoryDataOperationEnum { Set, AtomicAdd, AtomicMax, Add };

namespace reduce {

template <ReduceKind Kind>
struct Tag {
  static constexpr ReduceKind kKind = Kind;

  template <class T>
  static constexpr T GetIdentityValue() {
    if constexpr (Kind == ReduceKind::min) return NumericLimits<T>::Max();
    if constexpr (Kind == ReduceKind::max) return NumericLimits<T>::Lowest();
    return type_convert<T>(Kind == ReduceKind::product ? 1 : 0);
  }

  template <class T>
  constexpr void operator()(T& total, T value) const {
    if constexpr (Kind == ReduceKind::sum) {
      total = total + value;
    } else if constexpr (Kind == ReduceKind::product) {
      total = total * value;
    } else {
      bool changed = false;
      (*this)(total, value, changed);
    }
  }

  /// Sets `changed` if `value` replaces `extreme`, and never clears it.
  template <class T>
  constexpr void operator()(T& extreme, T value, bool& changed) const {
    static_assert(Kind >= ReduceKind::min, "only a minimum or a maximum has a winner");
    if (Kind == ReduceKind::min ? value < extreme : value > extreme) {
      extreme = value;
      changed = true;
    }
  }
};

using Add = Tag<ReduceKind::sum>;
using Mul = Tag<ReduceKind::product>;
using Min = Tag<ReduceKind::min>;
using Max = Tag<ReduceKind::max>;
using AMax = Tag<ReduceKind::max_from_zero>;

}  // namespace reduce

template <ReduceTensorOp Op>
struct reduce_binary_operator {
  // The first five codes of both enumerations agree, and the others are sums.
  using opType =
      reduce::Tag<(Op <= ReduceTensorOp::AMAX ? static_cast<ReduceKind>(Op) : ReduceKind::sum)>;
  static constexpr bool indexable = opType::kKind >= ReduceKind::min;
};

template <ReduceTensorOp Op, bool IsFirstReduce, bool IsLastReduce>
struct reduce_unary_operator {
 private:
  template <bool Condition, class Then, class Else = tensor_operation::element_wise::PassThrough>
  using If = std::conditional_t<Condition, Then, Else>;
  static constexpr bool kAverages = IsLastReduce && Op == ReduceTensorOp::AVG;

 public:
  using InElementwiseOperation =
      If<IsFirstReduce && (Op == ReduceTensorOp::AMAX || Op == ReduceTensorOp::NORM1),
         tensor_operation::element_wise::UnaryAbs,
         If<IsFirstReduce && Op == ReduceTensorOp::NORM2,
            tensor_operation::element_wise::UnarySquare>>;
  using AccElementwiseOperation = If<
      kAverages, tensor_operation::element_wise::UnaryDivide,
      If<IsLastReduce && Op == ReduceTensorOp::NORM2, tensor_operation::element_wise::UnarySqrt>>;

  static std::tuple<InElementwiseOperation, AccElementwiseOperation> GetElementwiseOperator(
      [[maybe_unused]] std::int32_t reduce_length) {
    if constexpr (kAverages) {
      return {InElementwiseOperation{}, AccElementwiseOperation{reduce_length}};
    } else {
      return {};
    }
  }
};

}  // namespace ck
