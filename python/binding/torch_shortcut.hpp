// PyTorch's common case without Python code, which would cost a small GEMM as much as its launch.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <span>

namespace ck::python {

namespace nb = nanobind;

class TorchShortcut {
 public:
  /// Nothing for a PyTorch that lacks version 1 of DLPack's C exchange API.
  static std::optional<TorchShortcut> find(nb::handle torch);

  /// Whether `PyTorch.to_dlpack` would raise no objection to the tensor's flags.
  bool is_plain(nb::handle tensor) const;
  /// Nothing if the tensor has no dense memory.
  std::optional<nb::dlpack::dltensor> view(nb::handle tensor) const;
  /// Takes from 1 to `kMostLengths` lengths.
  nb::object empty(nb::handle like, nb::handle dtype, std::span<const std::int64_t> lengths) const;

  static constexpr std::size_t kMostLengths = 6;

 private:
  using View = int (*)(void* tensor, nb::dlpack::dltensor* out);

  TorchShortcut(nb::handle torch, View view);

  View view_;
  nb::object requires_grad_;
  nb::object is_grad_enabled_;
  nb::object is_neg_;
  nb::object new_empty_;
  nb::object keywords_;
};

}  // namespace ck::python
