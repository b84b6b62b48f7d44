// The process's tuning file, and the calls inside `ck_device_ops.tune`. The GIL guards the state.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <functional>

#include "ck/plan.hpp"
#include "ck/select.hpp"

namespace ck::python {

/// Device memory from a framework's allocator.
struct Scratch {
  nanobind::object owner = {};
  void* data = nullptr;
};
using Allocator = std::function<Scratch(std::size_t bytes)>;

const PrepareOptions& prepare_options();
bool is_tuning();

/// Finds and stores a winner, unless the tuning file has one.
void tune(const Problem& problem, hipStream_t stream, const Allocator& allocate);

void bind_tuning(nanobind::module_& module);

}  // namespace ck::python
