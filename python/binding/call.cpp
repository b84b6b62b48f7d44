#include "call.hpp"

#include <nanobind/stl/string_view.h>

#include <array>
#include <stdexcept>
#include <utility>
#include <variant>

#include "capture.hpp"
#include "ck/select.hpp"
#include "errors.hpp"
#include "graph_memory.hpp"
#include "overlap.hpp"
#include "rehearsal.hpp"
#include "runtime/tensors.hpp"

namespace ck::python {
namespace {

const Instance& named_instance(nb::handle name) {
  const std::string text = text_of(name, "instance");
  const Instance* instance = find_instance(text);
  if (instance == nullptr) raise_value_error("no instance is named '", text, "'; see instances()");
  return *instance;
}

}  // namespace

std::string text_of(nb::handle text, const char* name) {
  if (!nb::isinstance<nb::str>(text))
    raise_type_error(name, " must be a str or None, not ", nb::inst_name(text).c_str());
  std::string_view view;
  if (!nb::try_cast(text, view)) raise_value_error(name, " is not valid Unicode");
  return std::string(view);
}

OutputTensor Call::view(nb::handle array, const char* name, std::optional<DataType> as) {
  const Framework& framework = Framework::of(array, name);
  if (framework_ != nullptr && framework != *framework_) {
    raise_type_error(name, " is a ", framework.name(), " array, and ", first_name_, " is a ",
                     framework_->name(), " array");
  }
  auto [tensor, device] = as ? framework.view_as(*as, array, name) : framework.view(array, name);
  if (framework_ == nullptr) {
    framework_ = &framework;
    first_ = array;
    first_name_ = name;
    device_ = device;
    enter_device(other_device_, device);
  } else if (device != device_) {
    raise_value_error(name, " is on GPU ", device, ", and ", first_name_, " is on GPU ", device_);
  }
  return std::move(tensor);
}

InputTensor Call::input(nb::handle array, const char* name) {
  OutputTensor seen = view(array, name);
  inputs_.push_back(
      {{seen.data, seen.type, std::move(seen.lengths), std::move(seen.strides)}, name});
  return inputs_.back().tensor;
}

std::optional<InputTensor> Call::optional_input(nb::handle array, const char* name) {
  if (array.is_none()) return {};
  return input(array, name);
}

std::optional<InputTensor> Call::boolean_input(nb::handle array, const char* name) {
  // A view keeps the memory, which the caller's array owns.
  const nb::object bytes = Framework::of(array, name).as_bytes(array);
  return optional_input(bytes, name);
}

InputTensor Call::byte_input(nb::handle array, const char* name, DataType type) {
  const Framework& framework = Framework::of(array, name);
  if (nb::cast<int>(array.attr("itemsize")) != 1)
    raise_type_error(name, " has the type ", framework.type_name(array), ", and must hold bytes");
  inputs_.push_back({as_input(view(array, name, type)), name});
  return inputs_.back().tensor;
}

std::pair<InputTensor, std::optional<InputTensor>> Call::integer_input(nb::handle array,
                                                                       const char* name) {
  const std::string_view type = Framework::of(array, name).type_name(array);
  if (type == "int32") return {input(array, name), std::nullopt};
  if (type != "int64")
    raise_type_error(name, " has the type ", type, ", and must have int64 or int32");
  InputTensor low = as_input(view(array, name, DataType::f64));
  low.type = DataType::i32;
  for (std::int64_t& stride : low.strides) stride *= 2;
  InputTensor high = low;
  high.data = moved(low.data, low.type, 1);
  return {std::move(low), std::move(high)};
}

InputTensor Call::constant(double value) {
  const Result result = temporary_array(DataType::f32, {});
  framework_->fill(result.array, value);
  return as_input(result.tensor);
}

InputTensor Call::random_seed() {
  return input(temporaries_.emplace_back(framework_->random_seed(first_)), "seed");
}

Result Call::output(DataType type, const std::vector<std::int64_t>& lengths,
                    const std::vector<std::int64_t>& strides) {
  output_type_ = type;
  return framework_->empty(first_, type, lengths, strides);
}

Result Call::temporary_array(DataType type, const std::vector<std::int64_t>& lengths,
                             const std::vector<std::int64_t>& strides) {
  Result result = framework_->empty(first_, type, lengths, strides);
  temporaries_.push_back(result.array);
  return result;
}

Result Call::filled(DataType type, const std::vector<std::int64_t>& lengths, double value) {
  Result result = output(type, lengths);
  framework_->fill(result.array, value);
  return result;
}

OutputTensor Call::output(nb::handle array, const char* name) {
  OutputTensor tensor = view(array, name);
  if (may_overlap_itself(tensor)) raise_value_error("the elements of ", name, " may overlap");
  for (const Input& input : inputs_) {
    if (may_overlap(tensor, input.tensor)) raise_value_error(name, " may overlap ", input.name);
  }
  framework_->prepare_write(array, name);
  output_type_ = tensor.type;
  return tensor;
}

Result Call::output(nb::handle array, const char* name, const std::vector<std::int64_t>& lengths) {
  OutputTensor tensor = output(array, name);
  if (tensor.lengths != lengths) {
    raise_wrong_shape(name, tensor.lengths, ", and the result has ", shape_text(lengths));
  }
  return {nb::borrow(array), std::move(tensor)};
}

Result Call::result(nb::handle out, DataType type, const std::vector<std::int64_t>& lengths) {
  return out.is_none() ? output(type, lengths) : output(out, "out", lengths);
}

void Call::refuse(const Problem& problem, const std::string& why) const {
  const nb::module_ messages = nb::module_::import_("ck_device_ops._messages");
  nb::dict types;
  for (const Input& input : inputs_) types[input.name] = dtype_name(input.tensor.type);
  nb::object error;
  if (const std::string invalid = why_invalid(problem); !invalid.empty()) {
    error = messages.attr("invalid_problem")(invalid.c_str(), types);
  } else if (explain(problem, {prepare_options().tuning_file}).empty()) {
    // `explain` throws where the device or the tuning file is at fault.
    const auto* gemm = std::get_if<GemmProblem>(&problem);
    error = messages.attr("no_instance")(
        types, dtype_name(output_type_),
        gemm != nullptr || std::holds_alternative<GroupedGemmProblem>(problem) ||
            std::holds_alternative<RaggedGemmProblem>(problem),
        gemm != nullptr && !gemm->epilogue.empty(), gemm != nullptr && gemm->gate);
  } else {
    error = messages.attr("declined")(why.c_str());
  }
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

Plan Call::plan_for(const Problem& problem, nb::handle instance_name) const {
  if (!instance_name.is_none()) {
    const Instance& instance = named_instance(instance_name);
    const std::string why = instance.why_unsupported(problem);
    if (!why.empty()) refuse(problem, concatenate(instance.name(), " declines: ", why));
    return prepare(problem,
                   {.instance = &instance, .batch_invariant = prepare_options().batch_invariant});
  }
  try {
    return prepare(problem, prepare_options());
  } catch (const std::runtime_error& error) {
    refuse(problem, error.what());
  }
}

Scratch Call::scratch(std::size_t bytes) const {
  if (bytes == 0) return {};
  Result result =
      framework_->empty(first_, DataType::i8, std::array{static_cast<std::int64_t>(bytes)});
  return {std::move(result.array), result.tensor.data};
}

void Call::run(const Problem& problem, nb::handle instance_name) {
  hipStream_t stream = framework_->stream(device_);
  Plan plan = plan_for(problem, instance_name);
  if (is_rehearsing()) {
    note_step(plan, problem);
    return;
  }
  if (is_tuning() && instance_name.is_none()) {
    tune(problem, stream, [&](std::size_t bytes) { return scratch(bytes); });
    plan = plan_for(problem, instance_name);
  }
  // The frameworks reuse freed memory in stream order, so it need not outlive the launch.
  const Scratch workspace = scratch(plan.workspace_bytes());
  if (workspace.data != nullptr) temporaries_.push_back(workspace.owner);
  if (!framework_->graphs_keep_memory()) {
    free_arrays_of_destroyed_graphs();
    if (!temporaries_.empty() && is_capturing(stream)) give_to_graph(stream, temporaries_);
  }
  const nb::gil_scoped_release unlocked;
  plan.run(pointers_of(problem), stream, workspace.data);
}

}  // namespace ck::python
