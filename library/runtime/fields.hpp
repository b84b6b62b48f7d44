// Walks over the fields that `CK_FIELDS` lists.
#pragma once

#include <optional>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "ck/device_f8.hpp"
#include "ck/problem.hpp"
#include "runtime/mixed.hpp"
#include "runtime/tensors.hpp"

namespace ck {

template <class Struct>
concept HasFields = requires { Fields<std::remove_const_t<Struct>>::kOperation; };

/// Every problem but the GEMMs. Its fields have a text form, which names it in a tuning file.
template <class Struct>
concept HasOperation = HasFields<Struct> && *Fields<std::remove_const_t<Struct>>::kOperation != 0;

/// Takes the first name off a list such as "x, y".
constexpr std::string_view take_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(','));
  names.remove_prefix(name.size() == names.size() ? name.size() : name.size() + 2);
  return name;
}

/// Each enumerator's name, in order.
constexpr std::string_view names_of(DataType /*any*/) {
  return "f64, f32, tf32, f16, bf16, i32, i8, f8_ocp, bf8_ocp, f8_fnuz, bf8_fnuz, i4, e2m1, e8m0";
}
constexpr std::string_view names_of(NormKind /*any*/) { return "standard, rms, rms_t5"; }
constexpr std::string_view names_of(ReduceKind /*any*/) {
  return "sum, product, min, max, max_from_zero";
}
constexpr std::string_view names_of(ReduceInput /*any*/) { return "plain, abs, square"; }
constexpr std::string_view names_of(PoolOp /*any*/) { return "max, average"; }
constexpr std::string_view names_of(ElementwiseOp /*any*/) {
  return "copy, abs, square, sqrt, relu, gelu, fast_gelu, sigmoid, silu, tanh, add, subtract, "
         "multiply, min, max, normalize, normalize_by_squares";
}
constexpr std::string_view names_of(SagePrecision /*any*/) { return "int8, f8, int4, unquantized"; }
constexpr std::string_view names_of(SageScaleMode /*any*/) {
  return "none, per_tensor, per_block, per_warp, per_thread";
}
constexpr std::string_view names_of(WeightFormat /*any*/) {
  return "plain, int4, int4_interleaved";
}

constexpr std::string_view names_of(Gate /*any*/) { return "silu, gelu, fast_gelu, clamped"; }
constexpr std::string_view names_of(ExpertScore /*any*/) { return "softmax, sigmoid"; }

/// Empty for a value that is no enumerator.
template <class Enum>
constexpr std::string_view enumerator_name(Enum value) {
  std::string_view names = names_of(value);
  for (int i = 0; i < static_cast<int>(value); ++i) take_name(names);
  return take_name(names);
}

/// Calls `visit(name, field)`. The fields of a struct within it, except a window, count as its own.
template <HasFields Struct>
void for_each_field(Struct& fields, const auto& visit) {
  const auto visit_one = [&]<class Field>(std::string_view name, Field& field) {
    if constexpr (HasFields<Field> && !std::is_same_v<const Field, const Window>) {
      for_each_field(field, visit);
    } else {
      visit(name, field);
    }
  };
  Fields<std::remove_const_t<Struct>>::unpack(fields, [&](std::string_view names, auto&... all) {
    (visit_one(take_name(names), all), ...);
  });
}

/// Calls `visit(leaf, name)` for each tensor and each bare pointer in `value`, at any depth. `name`
/// is a function, because warm calls have no time to cut names out of lists.
template <class Value>
void for_each_leaf(Value& value, const auto& visit, const char* names = "", int index = 0) {
  if constexpr (std::is_pointer_v<Value> || requires { value.packing; }) {
    visit(value, [=] {
      std::string_view rest = names;
      for (int i = 0; i < index; ++i) take_name(rest);
      return take_name(rest);
    });
  } else if constexpr (HasFields<Value>) {
    Fields<std::remove_const_t<Value>>::unpack(value, [&](const char* its_names, auto&... all) {
      int next = 0;
      (for_each_leaf(all, visit, its_names, next++), ...);
    });
  } else if constexpr (requires { value.has_value(); }) {
    if (value) for_each_leaf(*value, visit, names, index);
  } else if constexpr (requires { value.begin(); }) {
    for (auto& item : value) for_each_leaf(item, visit, names, index);
  } else if constexpr (std::is_same_v<const Value, const Problem>) {
    std::visit([&](auto& alternative) { for_each_leaf(alternative, visit); }, value);
  }
}

/// Calls `visit(name, tensor)` for those of a problem that are present.
void for_each_tensor(auto& problem, const auto& visit) {
  for_each_leaf(problem, [&]<class Leaf>(Leaf& leaf, const auto& name) {
    if constexpr (!std::is_pointer_v<Leaf>) visit(name(), leaf);
  });
}

/// Calls `visit(pointer, is_needed, name)`. One that leads to no element is not needed.
void for_each_pointer(const Problem& problem, const auto& visit) {
  for_each_leaf(problem, [&]<class Leaf>(const Leaf& leaf, const auto& name) {
    if constexpr (std::is_pointer_v<Leaf>) {
      visit(leaf, std::get<IndirectGemmProblem>(problem).group_count > 0, name);
    } else {
      visit(leaf.data, !is_empty(leaf), name);
    }
  });
}

/// Calls `visit` with the alternative that `problem` holds, unless that is a GEMM.
template <class Variant>
void with_fields(Variant& problem, auto visit) {
  std::visit(
      [&]<class Alternative>(Alternative& alternative) {
        if constexpr (HasOperation<Alternative>) visit(alternative);
      },
      problem);
}

/// Empty for a GEMM.
inline std::string_view operation_of(const Problem& problem) {
  return std::visit([]<class P>(const P& /*any*/) { return Fields<P>::kOperation; }, problem);
}

/// What `instances_for` asks of a valid problem.
struct ListKey {
  std::string_view operation;
  DataType type = DataType::f32;
  std::optional<DataType> quantized = {};
};

inline ListKey list_key_of(const Problem& problem) {
  ListKey key{operation_of(problem)};
  bool is_first = true;
  with_fields(problem, [&](const auto& alternative) {
    for_each_tensor(alternative, [&](std::string_view name, const auto& tensor) {
      if (is_first) key.type = tensor.type;
      if (name == "q" || (name == "gate" && size_of(tensor.type) == 1)) key.quantized = tensor.type;
      is_first = false;
    });
  });
  if (const auto* sage = std::get_if<SageAttentionProblem>(&problem)) {
    const DataType f8 = size_of(key.type) == 1 ? key.type : device_f8();
    key.type = sage->precision == SagePrecision::f8 ? f8 : DataType::i8;
  }
  const auto* attention = std::get_if<AttentionProblem>(&problem);
  if (attention != nullptr && is_float8(attention->key.type)) key.quantized = attention->key.type;
  const auto* scaled = std::get_if<ScaledGemmProblem>(&problem);
  if (scaled != nullptr && size_of(key.type) == 1 && is_mixed(*scaled)) key.type = DataType::bf16;
  const auto* experts = std::get_if<ExpertsProblem>(&problem);
  if (experts != nullptr && quantizes_tokens(*experts)) key.quantized = experts->w1.type;
  return key;
}

}  // namespace ck
