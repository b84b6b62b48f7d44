// What tells one call of a PyTorch operator from another. The switch asks in every call.
#include <cstdint>
#include <optional>
#include <vector>

#include "families.hpp"
#include "torch_shortcut.hpp"

namespace ck::python {
namespace {

class Signatures {
 public:
  /// A hashable tuple, which holds no tensor.
  nb::tuple of(const nb::tuple& args, const nb::dict& kwargs) const {
    nb::list parts;
    for (const nb::handle each : args) parts.append(traits_of(each));
    for (const auto [name, each] : kwargs) {
      parts.append(name);
      parts.append(traits_of(each));
    }
    return nb::tuple(parts);
  }

 private:
  nb::object traits_of(nb::handle x) const {
    if (nb::isinstance<nb::list>(x)) return nb::tuple(x);
    if (PyObject_TypeCheck(x.ptr(), reinterpret_cast<PyTypeObject*>(tensor_.ptr())) == 0)
      return nb::borrow(x);
    // We take no call with a subclass or with names, whatever its shapes.
    const bool is_plain = x.type().is(tensor_) || x.type().is(parameter_);
    if (!is_plain || (!has_names_.is_none() && has_names_(x).is(Py_True)))
      return nb::borrow(x.type());

    const auto viewed = shortcut_ ? shortcut_->view(x) : std::nullopt;
    if (!viewed) {
      return nb::make_tuple(x.attr("dtype"), x.attr("device"), x.attr("shape"), x.attr("stride")(),
                            nb::cast<std::uintptr_t>(x.attr("data_ptr")()) % kLineBytes);
    }
    const auto address = reinterpret_cast<std::uintptr_t>(viewed->data) + viewed->byte_offset;
    std::vector<std::int64_t> numbers{
        viewed->dtype.code,       viewed->dtype.bits,
        viewed->dtype.lanes,      viewed->device.device_type,
        viewed->device.device_id, static_cast<std::int64_t>(address % kLineBytes)};
    numbers.insert(numbers.end(), viewed->shape, viewed->shape + viewed->ndim);
    if (viewed->strides != nullptr)
      numbers.insert(numbers.end(), viewed->strides, viewed->strides + viewed->ndim);
    return nb::bytes(numbers.data(), numbers.size() * sizeof(numbers[0]));
  }

  static constexpr int kLineBytes = 16;

  nb::object torch_ = nb::module_::import_("torch");
  nb::object tensor_ = torch_.attr("Tensor");
  nb::object parameter_ = torch_.attr("nn").attr("Parameter");
  nb::object has_names_ = nb::getattr(tensor_, "has_names", nb::none());
  std::optional<TorchShortcut> shortcut_ = TorchShortcut::find(torch_);
};

nb::tuple signature(const nb::tuple& args, const nb::dict& kwargs) {
  // Never destroyed: statics outlive the interpreter. The GIL guards it.
  static const Signatures* signatures = nullptr;
  if (signatures == nullptr) signatures = new Signatures;
  return signatures->of(args, kwargs);
}

}  // namespace

void bind_signature(nb::module_& module) { module.def("signature", signature); }

}  // namespace ck::python
