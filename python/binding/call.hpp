// What every operation does between its Python arguments and its `Problem`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ck/plan.hpp"
#include "framework.hpp"
#include "platform/device_scope.hpp"
#include "tuning.hpp"

namespace ck::python {

/// An optional `str` argument that is not None.
std::string text_of(nb::handle text, const char* name);

/// One call of an operation. Its first input decides the framework, the device and the stream; that
/// device is current until the call ends. Names are those of the Python arguments, for messages.
class Call {
 public:
  Call() { inputs_.reserve(4); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// `array` must outlive the call.
  InputTensor input(nb::handle array, const char* name);
  /// The same, or nothing for None.
  std::optional<InputTensor> optional_input(nb::handle array, const char* name);
  /// As i8, if the array is boolean. It is not the call's first.
  std::optional<InputTensor> boolean_input(nb::handle array, const char* name);
  /// An array of bytes, whatever its own type, that hold `type`.
  InputTensor byte_input(nb::handle array, const char* name, DataType type);
  /// An array of int32 or int64, as the i32 of its low words and of any high ones.
  std::pair<InputTensor, std::optional<InputTensor>> integer_input(nb::handle array,
                                                                   const char* name);
  /// One f32 on the device, without dimensions.
  InputTensor constant(double value);
  /// Two i32 that the framework's generator draws on the device.
  InputTensor random_seed();

  /// A new array. It is packed, or has these strides, which leave no gaps.
  Result output(DataType type, const std::vector<std::int64_t>& lengths,
                const std::vector<std::int64_t>& strides = {});
  /// As `output`, for an array that lives as long as the call's work.
  Result temporary_array(DataType type, const std::vector<std::int64_t>& lengths,
                         const std::vector<std::int64_t>& strides = {});
  OutputTensor temporary(DataType type, const std::vector<std::int64_t>& lengths) {
    return temporary_array(type, lengths).tensor;
  }
  /// As `output`, for a kernel that writes only some elements. The others hold `value`.
  Result filled(DataType type, const std::vector<std::int64_t>& lengths, double value);

  /// The caller's array, of any type, which must overlap no input so far.
  OutputTensor output(nb::handle array, const char* name);
  /// The same, with these lengths.
  Result output(nb::handle array, const char* name, const std::vector<std::int64_t>& lengths);

  /// The argument `out`, or given None a new array of this type.
  Result result(nb::handle out, DataType type, const std::vector<std::int64_t>& lengths);

  /// Makes that the problem's `field`, runs the problem, and returns the array.
  template <class P>
  nb::object run_into(P& problem, OutputTensor& field, nb::handle out, DataType type,
                      const std::vector<std::int64_t>& lengths, nb::handle instance_name) {
    Result made = result(out, type, lengths);
    field = std::move(made.tensor);
    run(std::move(problem), instance_name);
    return std::move(made.array);
  }

  /// Enqueues `problem` on the instance that `instance_name` names; given None, on the best one.
  void run(const Problem& problem, nb::handle instance_name);

 private:
  struct Input {
    InputTensor tensor;
    const char* name;
  };

  OutputTensor view(nb::handle array, const char* name, std::optional<DataType> as = {});
  Scratch scratch(std::size_t bytes) const;
  Plan plan_for(const Problem& problem, nb::handle instance_name) const;
  [[noreturn]] void refuse(const Problem& problem, const std::string& why) const;

  const Framework* framework_ = nullptr;
  nb::handle first_;
  const char* first_name_ = nullptr;
  int device_ = 0;
  std::optional<DeviceScope> other_device_;
  std::vector<Input> inputs_;
  /// The arrays that only this call refers to.
  std::vector<nb::object> temporaries_;
  DataType output_type_ = DataType::f32;
};

}  // namespace ck::python
