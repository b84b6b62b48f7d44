#include "rehearsal.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "families.hpp"
#include "platform/device_scope.hpp"

namespace ck::python {
namespace {

namespace nb = nanobind;

/// A plan with a number for each pointer: its address, or in a replay the index of its tensor.
using Step = std::pair<Plan, std::vector<std::int64_t>>;

struct Rehearsal {
  std::vector<Step> steps;
  nb::list arrays;
};
thread_local Rehearsal* current = nullptr;

nb::tuple rehearse(const nb::callable& function) {
  Rehearsal rehearsal;
  struct Restore {
    Rehearsal* outer;
    ~Restore() { current = outer; }
  } const restore{std::exchange(current, &rehearsal)};
  const nb::object result = function();
  return nb::make_tuple(result, rehearsal.steps);
}

class Replay {
 public:
  Replay(std::vector<Step> steps, int device) : steps_(std::move(steps)), device_(device) {}

  /// The workspace is the last of the tensors, or None. A negative index stands for a null pointer.
  void run(const nb::tuple& tensors, std::uintptr_t stream) const {
    std::optional<DeviceScope> scope;
    enter_device(scope, device_);
    void* workspace = address_of(tensors[tensors.size() - 1]);
    std::vector<const void*> pointers;
    for (const auto& [plan, indices] : steps_) {
      pointers.resize(indices.size());
      for (std::size_t i = 0; i < indices.size(); ++i)
        pointers[i] = indices[i] < 0 ? nullptr : address_of(tensors[indices[i]]);
      const nb::gil_scoped_release unlocked;
      plan.run(pointers, std::bit_cast<hipStream_t>(stream), workspace);
    }
  }

 private:
  void* address_of(nb::handle tensor) const {
    if (tensor.is_none()) return nullptr;
    return std::bit_cast<void*>(nb::cast<std::uintptr_t>(tensor.attr(data_ptr_)()));
  }

  std::vector<Step> steps_;
  int device_;
  nb::object data_ptr_ = nb::steal(PyUnicode_InternFromString("data_ptr"));
};

}  // namespace

bool is_rehearsing() { return current != nullptr; }

void note_step(const Plan& plan, const Problem& problem) {
  auto& addresses = current->steps.emplace_back(plan, std::vector<std::int64_t>()).second;
  for (const void* pointer : pointers_of(problem))
    addresses.push_back(std::bit_cast<std::int64_t>(pointer));
}

void note_array(nb::handle array) {
  if (current != nullptr) current->arrays.append(array);
}

void bind_rehearsal(nb::module_& module) {
  nb::class_<Plan>(module, "Plan")
      .def_prop_ro("instance", [](const Plan& plan) { return plan.instance().name(); })
      .def_prop_ro("is_general", [](const Plan& plan) { return plan.instance().traits().general; })
      .def_prop_ro("workspace_bytes", &Plan::workspace_bytes);
  nb::class_<Replay>(module, "Replay")
      .def(nb::init<std::vector<Step>, int>())
      .def("run", &Replay::run);
  module.def("rehearse", rehearse);
}

}  // namespace ck::python
