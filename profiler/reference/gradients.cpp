// The gradients of norms, softmax and activations.
#include <numbers>

#include "profiler/reference/rows.hpp"

namespace ck::profiler {
namespace {

using std::abs;
using std::size_t;

/// Sums values of the lengths `whole` into a tensor whose lengths are those or 1.
std::vector<Expected> summed_to(const Lengths& lengths, const Lengths& whole,
                                const std::vector<Expected>& terms, DataType type) {
  std::vector<Expected> sums(count_of(lengths), {0, 0});
  const double slack = slack_of(type, terms.size() / std::max<size_t>(sums.size(), 1));
  for (size_t i = 0; i < terms.size(); ++i) {
    size_t place = 0;
    for (size_t d = whole.size(), rest = i, step = 1; d-- > 0; rest /= whole[d]) {
      place += rest % whole[d] % lengths[d] * step;
      step *= lengths[d];
    }
    sums[place] = near(sums[place].value + terms[i].value,
                       sums[place].tolerance + terms[i].tolerance + slack * abs(terms[i].value));
  }
  return sums;
}

/// The mean of `term(row, column)` over each row.
std::vector<Expected> row_means(const Rows& rows, auto term) {
  const auto length = static_cast<double>(rows.length);
  return tabulate(
      rows.count,
      [&](size_t row) {
        Expected sum{0, 0};
        for (size_t column = 0; column < rows.length; ++column) {
          const Expected each = term(row, column);
          sum = {sum.value + each.value, sum.tolerance + each.tolerance};
        }
        return Expected{sum.value / length, sum.tolerance / length};
      },
      rows.length);
}

/// An activation's value and its derivative.
std::pair<double, double> activation_at(ElementwiseOp op, double x) {
  using std::numbers::pi;
  const double sigmoid = 1 / (1 + std::exp(-x));
  switch (op) {
    case ElementwiseOp::copy:
      return {x, 1};
    case ElementwiseOp::relu:
      return x <= 0 ? std::pair(0.0, 0.0) : std::pair(x, 1.0);
    case ElementwiseOp::gelu: {
      const double share = std::erfc(-x / std::numbers::sqrt2) / 2;
      return {x * share, share + x * std::exp(-x * x / 2) / std::sqrt(2 * pi)};
    }
    case ElementwiseOp::fast_gelu: {
      const double tanh = std::tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x));
      const double inner_slope = std::sqrt(2 / pi) * (1 + 3 * 0.044715 * x * x);
      return {x * (1 + tanh) / 2, (1 + tanh) / 2 + x * (1 - tanh * tanh) * inner_slope / 2};
    }
    case ElementwiseOp::sigmoid:
      return {sigmoid, sigmoid * (1 - sigmoid)};
    case ElementwiseOp::silu:
      return {x * sigmoid, sigmoid * (1 + x * (1 - sigmoid))};
    default:
      return {std::tanh(x), std::pow(std::cosh(x), -2)};
  }
}

}  // namespace

Answers answers_to(const NormBackwardProblem& p) {
  const Rows rows(p.x.lengths, p.reduce_dims);
  const double slack = slack_of(p.x.type, rows.length);
  const bool centred = p.kind == NormKind::standard;
  const Values x = rows.matrix(p.x);
  const Values dy = rows.matrix(p.dy);
  const Values gamma = rows.operand(p.gamma, 1);
  const Values given_mean = rows.operand(p.mean, 0);
  const Values given_inv_std = rows.operand(p.inv_std, 0);
  const auto means = row_means(
      rows, [&](size_t row, size_t column) { return near(centred ? x(row, column) : 0, 0); });
  const auto variances = row_means(rows, [&](size_t row, size_t column) {
    return near(std::pow(x(row, column) - means[row].value, 2), 0);
  });
  const auto inv_std = [&](size_t row, size_t column) {
    return p.inv_std ? Rows::at(given_inv_std, row, column)
                     : 1 / std::sqrt(variances[row].value + p.epsilon);
  };
  const auto n = [&](size_t row, size_t column) {
    return (x(row, column) - (p.inv_std ? Rows::at(given_mean, row, column) : means[row].value)) *
           inv_std(row, column);
  };
  const auto g = [&](size_t row, size_t column) {
    return dy(row, column) * Rows::at(gamma, row, column);
  };
  const auto times = [&](double weight, double factor) {
    return near(weight * factor, slack * abs(weight) * (1 + abs(factor)));
  };

  Answers answers;
  const auto sum_into = [&](const char* name, const std::optional<OutputTensor>& sums,
                            bool slanted) {
    if (!sums) return;
    const auto terms = rows.each([&](size_t row, size_t column) {
      Expected term = times(dy(row, column), slanted ? n(row, column) : 1);
      // The mean may pass through memory.
      if (slanted && !p.inv_std)
        term.tolerance += slack_of(p.x.type) / 16 *
                          abs(dy(row, column) * means[row].value * inv_std(row, column));
      return term;
    });
    answers[name] = summed_to(sums->lengths, p.x.lengths, terms, p.x.type);
  };
  sum_into("dgamma", p.dgamma, true);
  sum_into("dbeta", p.dbeta, false);
  if (!p.dx) return answers;

  const auto plain = row_means(
      rows, [&](size_t row, size_t column) { return times(centred ? g(row, column) : 0, 1); });
  const auto slanted = row_means(
      rows, [&](size_t row, size_t column) { return times(g(row, column), n(row, column)); });
  const Values addend = rows.operand(p.addend, 0);
  answers["dx"] = rows.each([&](size_t row, size_t column) {
    const double own_n = n(row, column);
    const double added = Rows::at(addend, row, column);
    const double value = g(row, column) - plain[row].value - own_n * slanted[row].value;
    const double error = slack * abs(g(row, column)) + plain[row].tolerance +
                         (1 + abs(own_n)) * slanted[row].tolerance;
    return near(value * inv_std(row, column) + added,
                error * abs(inv_std(row, column)) + slack * abs(added));
  });
  return answers;
}

Answers answers_to(const SoftmaxBackwardProblem& p) {
  const Rows rows(p.y.lengths, p.reduce_dims);
  const double slack = slack_of(p.y.type, rows.length);
  const Values y = rows.matrix(p.y);
  const Values dy = rows.matrix(p.dy);
  const auto means = row_means(rows, [&](size_t row, size_t column) {
    const double term = y(row, column) * dy(row, column);
    return near(term, slack * abs(term));
  });
  const auto length = static_cast<double>(rows.length);
  return {{"dx", rows.each([&](size_t row, size_t column) {
             const double error = slack * abs(dy(row, column)) + length * means[row].tolerance;
             return near(y(row, column) * (dy(row, column) - length * means[row].value),
                         abs(y(row, column)) * error);
           })}};
}

Answers answers_to(const ActivationBackwardProblem& p) {
  const Values x = values_of(p.x);
  const Values dy = values_of(broadcast(p.dy, p.x.lengths));
  const Values up = values_of(broadcast(p.up.value_or(p.dy), p.x.lengths));
  const double slack = slack_of(p.x.type);
  Answers answers;
  answers["dx"] = tabulate(x.mData.size(), [&](size_t i) {
    const double g = dy.mData[i] * (p.up ? up.mData[i] : 1);
    return near(g * activation_at(p.op, x.mData[i]).second, slack * abs(g) * (1 + abs(x.mData[i])));
  });
  answers["dup"] = tabulate(x.mData.size(), [&](size_t i) {
    return near(dy.mData[i] * activation_at(p.op, x.mData[i]).first,
                slack * abs(dy.mData[i]) * (1 + abs(x.mData[i])));
  });
  if (p.dbias) answers["dbias"] = summed_to(p.dbias->lengths, p.x.lengths, answers["dx"], p.x.type);
  if (p.dup_bias)
    answers["dup_bias"] = summed_to(p.dup_bias->lengths, p.x.lengths, answers["dup"], p.x.type);
  return answers;
}

}  // namespace ck::profiler
