// Each family of operations adds its functions to the module.
#pragma once

#include <nanobind/nanobind.h>

namespace ck::python {

void bind_attention(nanobind::module_& module);
void bind_conv(nanobind::module_& module);
void bind_gemm(nanobind::module_& module);
void bind_quant(nanobind::module_& module);
void bind_sweeps(nanobind::module_& module);

}  // namespace ck::python
