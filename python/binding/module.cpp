// The module `ck_device_ops._core`, which `_core.pyi` describes.
#include <nanobind/stl/string.h>

#include "ck/instance.hpp"
#include "families.hpp"
#include "platform/cache_size.hpp"
#include "tuning.hpp"

namespace nb = nanobind;

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro decides the signature.
NB_MODULE(_core, module) {
  module.def("build_info", [] {
    const ck::BuildInfo info = ck::build_info();
    return nb::make_tuple(info.version, info.platform, info.targets);
  });
  module.def("cache_bytes", ck::cache_bytes);
  module.def("instances", [] {
    nb::list list;
    for (const ck::Instance* instance : ck::all_instances()) {
      list.append(nb::make_tuple(instance->name(), instance->operation()));
    }
    return list;
  });
  ck::python::bind_tuning(module);
  ck::python::bind_attention(module);
  ck::python::bind_channel_norms(module);
  ck::python::bind_conv(module);
  ck::python::bind_gemm(module);
  ck::python::bind_gradients(module);
  ck::python::bind_interception(module);
  ck::python::bind_loss(module);
  ck::python::bind_maps(module);
  ck::python::bind_pools(module);
  ck::python::bind_quant(module);
  ck::python::bind_experts(module);
  ck::python::bind_rehearsal(module);
  ck::python::bind_routing(module);
  ck::python::bind_rows(module);
  ck::python::bind_signature(module);
}
