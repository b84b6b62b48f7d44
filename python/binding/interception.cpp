// Whether PyTorch needs to see a call. Every call asks, so no Python code runs here.
#include <algorithm>
#include <cstdint>

#include "families.hpp"

namespace ck::python {
namespace {

namespace nb = nanobind;

/// How an operator's call runs. `_operators.py` has the same numbers.
enum Route : std::uint8_t { kDirect, kWithGradient, kDispatcher };

class PyTorchState {
 public:
  /// Whether these are the proxies of `torch.fx`, or tensors under a tracer, mode or transform.
  bool intercepts(const nb::args& operands) const {
    const auto has = [&](const nb::object& type) {
      return std::ranges::any_of(operands, [&](nb::handle each) { return has_type(each, type); });
    };
    return has(proxy_) || (has(tensor_) && is_watching());
  }

  Route route(const nb::tuple& arguments) const {
    bool requires_grad = false;
    for (const nb::handle each : arguments) {
      if (each.type().is(tensor_) || each.type().is(parameter_)) {
        requires_grad = requires_grad || nb::getattr(each, requires_grad_).is(Py_True);
      } else if (PyList_Check(each.ptr()) != 0
                     ? PyList_GET_SIZE(each.ptr()) > 0 &&
                           has_type(PyList_GET_ITEM(each.ptr(), 0), tensor_)
                     : has_type(each, tensor_) || has_type(each, proxy_)) {
        return kDispatcher;
      }
    }
    if (is_watching() || is_profiling_().is(Py_True)) return kDispatcher;
    return requires_grad && is_grad_enabled_().is(Py_True) ? kWithGradient : kDirect;
  }

 private:
  static bool has_type(nb::handle value, const nb::object& type) {
    return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
  }

  bool is_watching() const {
    return nb::cast<int>(dispatch_modes_()) > 0 || is_jit_tracing_().is(Py_True) ||
           has_transforms_().is(Py_True) || nb::cast<int>(forward_ad_.attr(dual_level_)) >= 0 ||
           // The modes of `pre_dispatch` have a stack of their own, and come with a function mode.
           (has_function_modes_().is(Py_True) && includes_key_(pre_dispatch_).is(Py_True));
  }

  nb::object tensor_ = nb::module_::import_("torch").attr("Tensor");
  nb::object parameter_ = nb::module_::import_("torch.nn").attr("Parameter");
  nb::object requires_grad_ = nb::steal(PyUnicode_InternFromString("requires_grad"));
  nb::object proxy_ = nb::module_::import_("torch.fx").attr("Proxy");
  nb::object forward_ad_ = nb::module_::import_("torch.autograd.forward_ad");
  nb::object dual_level_ = nb::steal(PyUnicode_InternFromString("_current_level"));
  nb::object core_ = nb::module_::import_("torch._C");
  nb::object dispatch_modes_ = core_.attr("_len_torch_dispatch_stack");
  nb::object is_jit_tracing_ = core_.attr("_is_tracing");
  nb::object has_transforms_ = core_.attr("_are_functorch_transforms_active");
  nb::object has_function_modes_ = core_.attr("_is_torch_function_mode_enabled");
  nb::object includes_key_ = core_.attr("_dispatch_tls_is_dispatch_key_included");
  nb::object is_grad_enabled_ = core_.attr("is_grad_enabled");
  nb::object is_profiling_ = core_.attr("_autograd").attr("_profiler_enabled");
  nb::object pre_dispatch_ = core_.attr("DispatchKey").attr("PreDispatch");
};

/// Null until the program has imported PyTorch.
const PyTorchState* pytorch_state() {
  // Never destroyed: statics outlive the interpreter. The GIL guards them.
  static const PyTorchState* state = nullptr;
  static PyObject* const torch_name = PyUnicode_InternFromString("torch");
  if (state == nullptr) {
    const nb::handle torch = PyDict_GetItem(PyImport_GetModuleDict(), torch_name);
    if (!torch.is_valid() || torch.is_none()) return nullptr;
    state = new PyTorchState;
  }
  return state;
}

bool is_intercepted(const nb::args& operands) {
  const PyTorchState* state = pytorch_state();
  return state != nullptr && state->intercepts(operands);
}

int route(const nb::tuple& arguments) {
  const PyTorchState* state = pytorch_state();
  return state == nullptr ? kDispatcher : state->route(arguments);
}

}  // namespace

void bind_interception(nb::module_& module) {
  module.def("is_intercepted", is_intercepted);
  module.def("route", route);
}

}  // namespace ck::python
