#include "profiler/reference/formula.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <numbers>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace ck::profiler {
namespace {

using Unary = double (*)(double);
using Binary = double (*)(double, double);

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

const std::map<std::string_view, Unary> kUnary{
    {"abs", std::fabs},
    {"sqrt", std::sqrt},
    {"exp", std::exp},
    {"log", std::log},
    {"erf", std::erf},
    {"tanh", std::tanh},
    {"sigmoid", logistic},
    {"relu", [](double x) { return x < 0 ? 0 : x; }},
    {"silu", [](double x) { return x * logistic(x); }},
    {"gelu", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
    {"fast_gelu",
     [](double x) {
       return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
     }},
};

const std::map<std::string_view, Binary> kBinary{
    {"pow", std::pow},
    {"max", [](double x, double y) { return std::isunordered(x, y) ? x + y : std::fmax(x, y); }},
    {"min", [](double x, double y) { return std::isunordered(x, y) ? x + y : std::fmin(x, y); }},
};

struct Operator {
  std::string_view sign;
  int precedence;
  Binary apply;
};

#define CK_OPERATOR(sign, precedence)                                        \
  Operator {                                                                 \
    #sign, precedence, [](double x, double y) -> double { return x sign y; } \
  }
constexpr int kAdditive = 3;
// A sign comes before those that it starts with.
const std::array kOperators{
    CK_OPERATOR(==, 1), CK_OPERATOR(!=, 1), CK_OPERATOR(<=, 2),         CK_OPERATOR(>=, 2),
    CK_OPERATOR(<, 2),  CK_OPERATOR(>, 2),  CK_OPERATOR(+, kAdditive),  CK_OPERATOR(-, kAdditive),
    CK_OPERATOR(*, 4),  CK_OPERATOR(/, 4),  Operator{"%", 4, std::fmod}};
#undef CK_OPERATOR

/// In the order of `StepKind`.
constexpr std::array kBuiltins{
    "acc + alpha * d{}",
    "acc * d{}",
    "acc / sqrt(d{} + alpha)",
    "max(acc, d{})",
    "min(acc, d{})",
    "alpha * acc",
    "acc / alpha",
    "abs(acc)",
    "acc * acc",
    "sqrt(acc)",
    "acc != acc ? (gamma ? acc : 0) : relu(acc)",
    "acc > 0 ? acc : alpha * acc",
    "acc > 0 ? acc : alpha * (exp(acc) - 1)",
    "alpha * acc > 40 ? acc : log(1 + exp(alpha * acc)) / alpha",
    "gelu(acc)",
    "fast_gelu(acc)",
    "acc > 0 ? alpha / (1 + alpha * exp(-acc)) : alpha * exp(acc) / (exp(acc) + alpha)",
    "acc * sigmoid(alpha * acc)",
    "tanh(acc)",
    "pow(alpha + beta * acc, gamma)",
    "min(beta, acc != acc ? (gamma ? acc : alpha) : max(acc, alpha))"};

// NOLINTBEGIN(misc-no-recursion): the text is short.
class Parser {
 public:
  Parser(std::string_view text, const EpilogueStep& step) : rest_(text), step_(step) {}

  Formula whole() {
    constexpr std::size_t kLongest = 2000;
    require(rest_.size() <= kLongest);
    require(rest_.find("++") == std::string_view::npos &&
            rest_.find("--") == std::string_view::npos);
    const Node node = conditional();
    require(take("") && rest_.empty());
    return node.value;
  }

 private:
  struct Node {
    Formula value;
    /// C++ truncates the quotient of two.
    bool is_integer = false;
  };

  void require(bool holds) const {
    if (holds) return;
    throw std::invalid_argument(fmt::format(
        "the reference cannot follow the epilogue from '{:.20}' on; pass --verify off", rest_));
  }

  bool take(std::string_view sign) {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0])) != 0)
      rest_.remove_prefix(1);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  Formula before(std::string_view sign) {
    const Node node = conditional();
    require(take(sign));
    return node.value;
  }

  static Node constant(double value, bool is_integer = false) {
    return {[value](FormulaInputs& /*in*/) { return value; }, is_integer};
  }

  Node conditional() {
    Node test = binary(1);
    if (!take("?")) return test;
    const Node then = conditional();
    require(take(":"));
    const Node otherwise = conditional();
    return {[=](FormulaInputs& in) {
              return test.value(in) != 0 ? then.value(in) : otherwise.value(in);
            },
            then.is_integer && otherwise.is_integer};
  }

  Node binary(int least_precedence) {
    Node left = primary();
    while (true) {
      const Operator* found = nullptr;
      for (const Operator& each : kOperators) {
        if (found == nullptr && each.precedence >= least_precedence && take(each.sign))
          found = &each;
      }
      if (found == nullptr) return left;
      const Node right = binary(found->precedence + 1);
      const bool is_integer =
          found->precedence < kAdditive || (left.is_integer && right.is_integer);
      left = {[x = left.value, y = right.value, found, is_integer](FormulaInputs& in) {
                const double result = found->apply(x(in), y(in));
                if (is_integer) return std::trunc(result);
                if (std::isfinite(result)) in.largest = std::fmax(in.largest, std::fabs(result));
                return result;
              },
              is_integer};
    }
  }

  Node primary() {
    if (take("+")) return primary();
    if (take("-")) {
      const Node node = primary();
      return {[x = node.value](FormulaInputs& in) { return -x(in); }, node.is_integer};
    }
    if (take("(")) {
      Node node = conditional();
      require(take(")"));
      return node;
    }
    double number = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error != std::errc{}) return named();
    const std::string_view digits(rest_.begin(), end);
    const bool is_integer = digits.find_first_of(".eE") == std::string_view::npos;
    require(!is_integer || digits == "0" || digits[0] != '0');  // C++ reads 010 as octal.
    rest_.remove_prefix(digits.size());
    if (take("f") || take("F")) number = static_cast<float>(number);
    return constant(number, is_integer);
  }

  Node named() {
    const std::string_view name =
        rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"));
    const std::map<std::string_view, Node> variables{
        {"acc", {&FormulaInputs::acc}},       {"row", {&FormulaInputs::row, true}},
        {"col", {&FormulaInputs::col, true}}, {"batch", {&FormulaInputs::batch, true}},
        {"alpha", constant(step_.alpha)},     {"beta", constant(step_.beta)},
        {"gamma", constant(step_.gamma)}};
    const bool is_d = name.size() == 2 && name[0] == 'd' && name[1] >= '0' &&
                      name[1] < '0' + ck_tile::kMaxProductDs;
    require(is_d || variables.contains(name) || kUnary.contains(name) || kBinary.contains(name));
    take(name);
    if (is_d) return {[i = name[1] - '0'](FormulaInputs& in) { return in.d.at(i); }};
    if (variables.contains(name)) return variables.at(name);
    require(take("("));
    if (kUnary.contains(name)) {
      return {[f = kUnary.at(name), x = before(")")](FormulaInputs& in) { return f(x(in)); }};
    }
    const Formula x = before(",");
    return {
        [f = kBinary.at(name), x, y = before(")")](FormulaInputs& in) { return f(x(in), y(in)); }};
  }

  std::string_view rest_;
  const EpilogueStep& step_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Formula formula_of(const EpilogueStep& step) {
  if (is_text(step.kind)) return Parser(step.text, step).whole();
  return Parser(
             fmt::format(fmt::runtime(kBuiltins.at(static_cast<std::size_t>(step.kind))), step.d),
             step)
      .whole();
}

}  // namespace ck::profiler
