// An array library, as `_frameworks.py` describes it.
#pragma once

#include <hip/hip_runtime_api.h>
#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ck/tensor.hpp"
#include "dlpack.hpp"
#include "torch_shortcut.hpp"

namespace ck::python {

/// The name that NumPy, CuPy and PyTorch all give the type.
const char* dtype_name(DataType type);
std::optional<DataType> find_type(std::string_view dtype_name);

/// An array to return, and its memory.
struct Result {
  nb::object array;
  OutputTensor tensor;
};

/// It holds bound methods, so that a call looks nothing up by name.
class Framework {
 public:
  /// Raises `TypeError` if `array`, which the caller knows as `name`, is not an array.
  static const Framework& of(nb::handle array, const char* name);

  explicit Framework(nb::handle description);

  bool operator==(const Framework& other) const { return description_.is(other.description_); }

  std::string name() const;
  /// Raises unless the kernels can read the array as it is.
  DeviceTensor view(nb::handle array, const char* name) const;
  /// The same, as if its elements had this type of their size.
  DeviceTensor view_as(DataType type, nb::handle array, const char* name,
                       bool is_new = false) const;
  std::string_view type_name(nb::handle array) const;
  void prepare_write(nb::handle array, const char* name) const;
  /// A new array on the device of `like`, which is current. It is packed, or has these strides,
  /// which leave no gaps.
  Result empty(nb::handle like, DataType type, std::span<const std::int64_t> lengths,
               std::span<const std::int64_t> strides = {}) const;
  void fill(nb::handle array, double value) const { description_.attr("fill")(array, value); }
  /// A copy in the same layout. No kernel of ours writes this type.
  nb::object to_int64(nb::handle array) const { return description_.attr("to_int64")(array); }
  nb::object as_bytes(nb::handle mask) const;
  nb::object random_seed(nb::handle like) const;
  hipStream_t stream(int device) const;
  bool graphs_keep_memory() const { return graphs_keep_memory_; }

 private:
  nb::object description_;
  nb::object to_dlpack_;
  nb::object prepare_write_;
  nb::object empty_;
  nb::object empty_permuted_;
  nb::object stream_;
  bool graphs_keep_memory_;
  std::optional<TorchShortcut> shortcut_;
  nb::str dtype_attribute_;
  /// Memos: from a dtype to its name, and from a `DataType` to a dtype.
  nb::dict type_names_;
  nb::dict dtypes_;
};

}  // namespace ck::python
