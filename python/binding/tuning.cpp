#include "tuning.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "capture.hpp"
#include "errors.hpp"

namespace ck::python {
namespace {

namespace nb = nanobind;

/// Each call's problem, and the name and microseconds of its winner.
using Log = std::vector<std::tuple<std::string, std::string, double>>;

PrepareOptions options;
/// Present while tuning.
std::optional<Log> tuning_log;

thread_local bool is_paused = false;

void without_tuning(const nb::callable& function) {
  struct Restore {
    bool was_paused;
    ~Restore() { is_paused = was_paused; }
  } const restore{std::exchange(is_paused, true)};
  function();
}

/// Empty if there is none.
std::string tuning_file_if_any() {
  if (!options.tuning_file.empty()) return options.tuning_file;
  const char* path = std::getenv("CK_TUNING_FILE");
  return path == nullptr ? "" : path;
}

std::string tuning_file() {
  std::string path = tuning_file_if_any();
  if (path.empty()) {
    raise_value_error("there is no tuning file: call set_tuning_file, or set CK_TUNING_FILE");
  }
  return path;
}

Winner race(const Problem& problem, hipStream_t stream, const Allocator& allocate) {
  if (is_capturing(stream)) {
    throw std::runtime_error("tune cannot time instances while a graph is being captured");
  }
  std::vector<Scratch> memory;
  const TuneOptions how{stream,
                        [&](std::size_t bytes) {
                          const nb::gil_scoped_acquire locked;
                          return memory.emplace_back(allocate(bytes)).data;
                        },
                        [] {
                          const nb::gil_scoped_acquire locked;
                          if (PyErr_CheckSignals() != 0) throw nb::python_error();
                        }};
  const nb::gil_scoped_release unlocked;
  return ck::tune(problem, how);
}

void start_tuning() {
  if (tuning_log) throw std::runtime_error("tune is already running");
  store_tuning(tuning_file(), {});
  tuning_log.emplace();
}

Log stop_tuning() { return std::exchange(tuning_log, std::nullopt).value_or(Log{}); }

}  // namespace

const PrepareOptions& prepare_options() { return options; }

bool is_tuning() { return tuning_log.has_value() && !is_paused; }

void tune(const Problem& problem, hipStream_t stream, const Allocator& allocate) {
  const std::string file = tuning_file();
  const Verdict known = explain(problem, {.tuning_file = file}).at(0);
  Winner winner{problem, known.instance, known.microseconds};
  if (!known.tuned) {
    winner = race(problem, stream, allocate);
    store_tuning(file, {winner});
  }
  // Another thread may have stopped the tuning meanwhile.
  if (tuning_log) {
    tuning_log->emplace_back(describe(problem), winner.instance->name(), winner.microseconds);
  }
}

void bind_tuning(nb::module_& module) {
  module.def("set_tuning_file", [](std::string path) {
    options.tuning_file = std::move(path);
    reload_tuning();
  });
  module.def("set_batch_invariant", [](bool is) { options.batch_invariant = is; });
  module.def("is_batch_invariant", [] { return options.batch_invariant; });
  module.def("tuning_file", [] { return nb::bytes(tuning_file_if_any().c_str()); });
  module.def("start_tuning", start_tuning);
  module.def("stop_tuning", stop_tuning);
  module.def("is_tuning", is_tuning);
  module.def("without_tuning", without_tuning);
}

}  // namespace ck::python
