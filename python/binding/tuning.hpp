// The process's tuning file, and the timing of instances inside `ck_device_ops.tune`.
// The GIL guards the state.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <functional>

#include "ck/select.hpp"

namespace ck::python {

/// Device memory from a framework's allocator.
struct Scratch {
  nanobind::object owner = {};
  void* data = nullptr;
};
using Allocator = std::function<Scratch(std::size_t bytes)>;

const SelectOptions& select_options();
bool is_tuning();

/// The winner in the tuning file, which it first finds and stores if there is none.
const Instance& tune(const Problem& problem, hipStream_t stream, const Allocator& allocate);

void bind_tuning(nanobind::module_& module);

}  // namespace ck::python
