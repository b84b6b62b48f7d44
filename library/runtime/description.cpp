// A problem's fields as the text that names it in logs and tuning files.
#include <fmt/format.h>

#include "runtime/family.hpp"
#include "runtime/fields.hpp"
#include "runtime/step_names.hpp"

namespace ck {
namespace {

/// Writes fields as docs/profiler.md describes.
struct FieldWriter {
  std::vector<std::string> texts;

  void add(std::string_view name, const std::string& value) {
    texts.push_back(fmt::format("{}={}", name, value));
  }
  void write(std::string_view name, const InputTensor& tensor) {
    // In a key, the format says that bytes hold i4.
    const DataType type = tensor.type == DataType::i4 ? DataType::i8 : tensor.type;
    std::string text = fmt::format("{}:{}", name_of(type), fmt::join(tensor.lengths, "x"));
    const InputTensor packed = make_packed(tensor.data, tensor.type, tensor.lengths);
    for (std::size_t d = 0; d < packed.strides.size(); ++d) {
      if (tensor.lengths[d] <= 1 || tensor.strides[d] == packed.strides[d]) continue;
      text += fmt::format(":{}", fmt::join(tensor.strides, ","));
      break;
    }
    has_negative_stride = has_negative_stride || text.find('-') != std::string::npos;
    add(name, text);
  }
  void write(std::string_view name, const OutputTensor& tensor) { write(name, as_input(tensor)); }
  void write(std::string_view name, const std::vector<InputTensor>& tensors) {
    for (const InputTensor& tensor : tensors) write(name, tensor);
  }
  void write(std::string_view name, const std::vector<int>& dims) {
    if (!dims.empty()) add(name, fmt::format("{}", fmt::join(dims, ",")));
  }
  void write(std::string_view name, const std::vector<EpilogueStep>& steps) {
    std::vector<std::string> words;
    for (const EpilogueStep& step : steps) {
      std::string& word = words.emplace_back(kStepNames.at(fmt::underlying(step.kind)));
      if (reads_a_d(step.kind)) word += fmt::format(":d{}", step.d);
    }
    if (!steps.empty()) add(name, fmt::format("{}", fmt::join(words, ",")));
  }
  void write(std::string_view name, const EpilogueStep& step) { write(name, std::vector{step}); }
  void write(std::string_view name, const Window& window) {
    add(name,
        fmt::format("{}:{}:{}:{}", fmt::join(window.lengths, "x"), fmt::join(window.strides, ","),
                    fmt::join(window.dilations, ","), fmt::join(window.left_pads, ",")));
  }
  /// Real values do not change a speed, but whether a step is taken does.
  void write(std::string_view name, double value) {
    if (name == "swish_beta" || ((name == "beta" || name == "soft_cap") && value != 0))
      add(name, "1");
    if (name == "dropout" && value != 0) add(name, "0.5");
    if (name == "scale" && value <= 0) add(name, "0");
  }
  /// Nor does a seed.
  void write(std::string_view /*name*/, std::uint64_t /*seed*/) {}
  /// Nor do these two switches, so one winner serves both settings.
  void write(std::string_view name, std::integral auto value) {
    if (name != "relu_keeps_nan" && name != "clears_margins") add(name, std::to_string(value));
  }
  template <class Enum>
    requires std::is_enum_v<Enum>
  void write(std::string_view name, Enum value) {
    add(name, std::string(enumerator_name(value)));
  }
  template <class Field>
  void write(std::string_view name, const std::optional<Field>& field) {
    if (field) write(name, *field);
  }

  bool has_negative_stride = false;
};

template <class Alternative>
FieldWriter written(const Alternative& problem) {
  FieldWriter writer;
  for_each_field(problem,
                 [&](std::string_view name, const auto& field) { writer.write(name, field); });
  return writer;
}

}  // namespace

Description describe_fields(const Problem& problem) {
  FieldWriter given;
  FieldWriter defaults;
  with_fields(problem, [&]<class Alternative>(const Alternative& alternative) {
    given = written(alternative);
    defaults = written(Alternative{});
  });
  std::erase_if(given.texts, [&](const std::string& text) {
    return std::ranges::count(defaults.texts, text) > 0;
  });
  return {fmt::format("{} --fields {}", operation_of(problem), fmt::join(given.texts, "/")),
          !given.has_negative_stride};
}

}  // namespace ck
