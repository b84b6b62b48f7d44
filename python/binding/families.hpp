// Each family of operations adds its functions to the module.
#pragma once

#include <nanobind/nanobind.h>

#include <type_traits>

namespace ck::python {

template <class Parameter>
auto annotation_of() {
  if constexpr (std::is_same_v<Parameter, nanobind::handle>) {
    return nanobind::arg().none();
  } else {
    return nanobind::arg();
  }
}

/// Lets None reach each parameter that can hold it, for the function to read or refuse.
template <class Returned, class... Parameters>
void define(nanobind::module_& module, const char* name, Returned (*function)(Parameters...)) {
  module.def(name, function, annotation_of<Parameters>()...);
}

void bind_attention(nanobind::module_& module);
void bind_channel_norms(nanobind::module_& module);
void bind_conv(nanobind::module_& module);
void bind_experts(nanobind::module_& module);
void bind_gemm(nanobind::module_& module);
void bind_gradients(nanobind::module_& module);
void bind_interception(nanobind::module_& module);
void bind_loss(nanobind::module_& module);
void bind_maps(nanobind::module_& module);
void bind_pools(nanobind::module_& module);
void bind_quant(nanobind::module_& module);
void bind_rehearsal(nanobind::module_& module);
void bind_routing(nanobind::module_& module);
void bind_rows(nanobind::module_& module);
void bind_signature(nanobind::module_& module);

}  // namespace ck::python
