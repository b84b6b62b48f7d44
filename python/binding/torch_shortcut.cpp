#include "torch_shortcut.hpp"

#include <array>

namespace ck::python {
namespace {

nb::object interned(const char* text) { return nb::steal(PyUnicode_InternFromString(text)); }

}  // namespace

std::optional<TorchShortcut> TorchShortcut::find(nb::handle torch) {
  // DLPack's `DLPackExchangeAPI`, up to `dltensor_from_py_object_no_sync`.
  struct ExchangeApi {
    std::uint32_t major;
    std::uint32_t minor;
    std::array<void*, 4> unused;
    View view;
  };
  const char* name = "dlpack_exchange_api";
  const nb::object capsule =
      nb::getattr(torch.attr("Tensor"), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return {};
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (api->major != 1 || api->view == nullptr) return {};
  return TorchShortcut(torch, api->view);
}

TorchShortcut::TorchShortcut(nb::handle torch, View view)
    : view_(view),
      requires_grad_(interned("requires_grad")),
      is_grad_enabled_(torch.attr("is_grad_enabled")),
      is_neg_(torch.attr("Tensor").attr("is_neg")),
      new_empty_(torch.attr("Tensor").attr("new_empty")),
      keywords_(nb::make_tuple(interned("dtype"))) {}

bool TorchShortcut::is_plain(nb::handle tensor) const {
  const auto is_false = [](const nb::object& flag) { return flag.is(Py_False); };
  return (is_false(nb::getattr(tensor, requires_grad_)) || is_false(is_grad_enabled_())) &&
         is_false(is_neg_(tensor));
}

std::optional<nb::dlpack::dltensor> TorchShortcut::view(nb::handle tensor) const {
  nb::dlpack::dltensor viewed;
  if (view_(tensor.ptr(), &viewed) == 0) return viewed;
  PyErr_Clear();
  return {};
}

nb::object TorchShortcut::empty(nb::handle like, nb::handle dtype,
                                std::span<const std::int64_t> lengths) const {
  // Lengths are parsed faster as arguments than as a sequence.
  std::array<nb::object, kMostLengths> numbers;
  std::array<PyObject*, kMostLengths + 2> arguments{like.ptr()};
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    numbers.at(i) = nb::int_(lengths[i]);
    arguments[i + 1] = numbers[i].ptr();
  }
  arguments[lengths.size() + 1] = dtype.ptr();
  PyObject* tensor =
      PyObject_Vectorcall(new_empty_.ptr(), arguments.data(), lengths.size() + 1, keywords_.ptr());
  if (tensor == nullptr) throw nb::python_error();
  return nb::steal(tensor);
}

}  // namespace ck::python
