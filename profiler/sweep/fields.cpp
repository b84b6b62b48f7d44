#include "profiler/sweep/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "profiler/gemm/fusion.hpp"
#include "profiler/sweep/parameters.hpp"
#include "runtime/fields.hpp"

namespace ck::profiler {
namespace {

void expect(bool holds, std::string_view what) {
  if (!holds) throw std::invalid_argument(fmt::format("expected {}", what));
}

template <class Number>
void read(const std::string& text, std::vector<Number>& values, char separator = ',') {
  values = parse_list<Number>(text, separator);
  expect(values.empty() == text.empty(),
         fmt::format("whole numbers, separated by '{}'", separator));
}

template <class Number>
  requires std::is_arithmetic_v<Number>
void read(const std::string& text, Number& value) {
  const auto values =
      parse_list<std::conditional_t<std::is_same_v<Number, bool>, int, Number>>(text);
  expect(values.size() == 1 && static_cast<Number>(values[0]) == values[0],
         std::is_same_v<Number, bool> ? "0 or 1" : "a number");
  value = values[0];
}

template <class Enum>
  requires std::is_enum_v<Enum>
void read(const std::string& text, Enum& value) {
  const std::vector<std::string> names = names_in(names_of(value));
  const auto found = std::ranges::find(names, text);
  expect(found != names.end(), fmt::format("one of {}", names_of(value)));
  value = static_cast<Enum>(found - names.begin());
}

template <class Pointee>
void read(const std::string& text, BasicTensor<Pointee>& tensor) {
  const std::vector<std::string> parts = split(text, ':');
  expect(parts.size() == 2 || parts.size() == 3, "TYPE:LENGTHS[:STRIDES], such as f16:4x100:128,1");
  Lengths lengths;
  read(parts[1], lengths, 'x');
  tensor = make_packed<Pointee>(nullptr, type_named(parts[0]), lengths);
  if (parts.size() == 3) read(parts[2], tensor.strides);
}

void read(const std::string& text, std::vector<InputTensor>& tensors) {
  read(text, tensors.emplace_back());
}

void read(const std::string& text, std::vector<EpilogueStep>& steps) {
  int next_d = 0;
  for (const std::string& step : split(text, ',')) steps.push_back(read_step(step, next_d));
}

void read(const std::string& text, EpilogueStep& step) {
  int next_d = 0;
  step = read_step(text, next_d);
}

void read(const std::string& text, Window& window) {
  const std::vector<std::string> parts = split(text, ':');
  expect(parts.size() == 4, "LENGTHS:STRIDES:DILATIONS:PADS, such as 3x3:2,2:1,1:1,1");
  read(parts[0], window.lengths, 'x');
  read(parts[1], window.strides);
  read(parts[2], window.dilations);
  read(parts[3], window.left_pads);
}

template <class Field>
void read(const std::string& text, std::optional<Field>& field) {
  field.reset();
  if (text != "none") read(text, field.emplace());
}

}  // namespace

void assign_fields(const std::string& text, Problem& problem) {
  for (const std::string& assignment : split(text, '/')) {
    const std::vector<std::string> sides = split(assignment, '=');
    std::vector<std::string_view> names;
    try {
      expect(sides.size() == 2, "NAME=VALUE");
      with_fields(problem, [&](auto& alternative) {
        for_each_field(alternative, [&](std::string_view name, auto& field) {
          names.push_back(name);
          if (name == sides[0]) read(sides[1], field);
        });
      });
      expect(std::ranges::count(names, sides[0]) > 0,
             fmt::format("one of the fields {}", fmt::join(names, ", ")));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("in '{}', {}", assignment, error.what()));
    }
  }
}

}  // namespace ck::profiler
