#include "framework.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "errors.hpp"
#include "rehearsal.hpp"

namespace ck::python {
namespace {

struct NamedType {
  DataType type;
  const char* name;
};

constexpr std::array<NamedType, 10> kTypes{{{DataType::f64, "float64"},
                                            {DataType::f32, "float32"},
                                            {DataType::f16, "float16"},
                                            {DataType::bf16, "bfloat16"},
                                            {DataType::i32, "int32"},
                                            {DataType::i8, "int8"},
                                            {DataType::f8_ocp, "float8_e4m3fn"},
                                            {DataType::bf8_ocp, "float8_e5m2"},
                                            {DataType::f8_fnuz, "float8_e4m3fnuz"},
                                            {DataType::bf8_fnuz, "float8_e5m2fnuz"}}};

template <class Compute>
nb::handle memoised(const nb::dict& memo, nb::handle key, Compute compute) {
  if (PyObject* found = PyDict_GetItem(memo.ptr(), key.ptr())) return found;
  PyObject* stored = PyDict_SetDefault(memo.ptr(), key.ptr(), compute().ptr());
  if (stored == nullptr) throw nb::python_error();
  return stored;
}

nb::list list_of(std::span<const std::int64_t> numbers) {
  nb::list list;
  for (const std::int64_t number : numbers) list.append(number);
  return list;
}

}  // namespace

const char* dtype_name(DataType type) {
  const auto* found = std::ranges::find(kTypes, type, &NamedType::type);
  return found == kTypes.end() ? name_of(type) : found->name;
}

std::optional<DataType> find_type(std::string_view dtype_name) {
  const auto* found = std::ranges::find(kTypes, dtype_name, &NamedType::name);
  return found == kTypes.end() ? std::nullopt : std::optional(found->type);
}

const Framework& Framework::of(nb::handle array, const char* name) {
  // Never destroyed: statics outlive the interpreter. The GIL guards it.
  static auto& by_class = *new std::unordered_map<PyObject*, Framework>;
  const nb::handle array_class = array.type();
  if (const auto found = by_class.find(array_class.ptr()); found != by_class.end()) {
    return found->second;
  }
  const nb::object describe = nb::module_::import_("ck_device_ops._frameworks").attr("describe");
  Framework framework(describe(array_class, name));
  // The reference keeps another class from taking this address.
  return by_class.emplace(array_class.inc_ref().ptr(), std::move(framework)).first->second;
}

Framework::Framework(nb::handle description)
    : description_(nb::borrow(description)),
      to_dlpack_(description.attr("to_dlpack")),
      prepare_write_(description.attr("prepare_write")),
      empty_(description.attr("empty")),
      empty_permuted_(description.attr("empty_permuted")),
      stream_(description.attr("stream")),
      graphs_keep_memory_(nb::cast<bool>(description.attr("graphs_keep_memory"))),
      dtype_attribute_(nb::steal<nb::str>(PyUnicode_InternFromString("dtype"))) {
  if (name() == "PyTorch") shortcut_ = TorchShortcut::find(description.attr("module"));
}

std::string Framework::name() const {
  return nb::str(description_.type().attr("__name__")).c_str();
}

std::string_view Framework::type_name(nb::handle array) const {
  const nb::object dtype = nb::getattr(array, dtype_attribute_);
  return nb::cast<std::string_view>(
      memoised(type_names_, dtype, [&] { return description_.attr("dtype_name")(dtype); }));
}

DeviceTensor Framework::view_as(DataType type, nb::handle array, const char* name,
                                bool is_new) const {
  note_array(array);
  if (shortcut_ && (is_new || shortcut_->is_plain(array))) {
    if (const auto viewed = shortcut_->view(array)) return from_dlpack(*viewed, type, name);
  }
  return from_dlpack(unwrap(to_dlpack_(array, name)), type, name);
}

DeviceTensor Framework::view(nb::handle array, const char* name) const {
  const std::optional<DataType> type = find_type(type_name(array));
  if (!type)
    raise_type_error(name, " has the type ", type_name(array),
                     ", which no kernel takes: convert it to a float type, int32 or int8");
  return view_as(*type, array, name);
}

void Framework::prepare_write(nb::handle array, const char* name) const {
  prepare_write_(array, name);
}

Result Framework::empty(nb::handle like, DataType type, std::span<const std::int64_t> lengths,
                        std::span<const std::int64_t> strides) const {
  const nb::handle dtype = memoised(dtypes_, nb::int_(static_cast<int>(type)),
                                    [&] { return description_.attr("dtype")(dtype_name(type)); });
  nb::object array;
  if (!strides.empty()) {
    array = empty_permuted_(like, dtype, list_of(lengths), list_of(strides));
  } else if (shortcut_ && !lengths.empty() && lengths.size() <= TorchShortcut::kMostLengths) {
    array = shortcut_->empty(like, dtype, lengths);
  } else {
    array = empty_(like, dtype, list_of(lengths));
  }
  OutputTensor tensor = view_as(type, array, "the result", true).tensor;
  return {std::move(array), std::move(tensor)};
}

nb::object Framework::as_bytes(nb::handle mask) const {
  return description_.attr("as_bytes")(mask);
}

nb::object Framework::random_seed(nb::handle like) const {
  return description_.attr("random_seed")(like);
}

hipStream_t Framework::stream(int device) const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks hand out streams as integers.
  return reinterpret_cast<hipStream_t>(nb::cast<std::uintptr_t>(stream_(device)));
}

}  // namespace ck::python
