// Softmax, reductions and top-k.
#include "ck_tile/host/reference/reference_batched_softmax.hpp"
#include "ck_tile/host/reference/reference_reduce.hpp"
#include "ck_tile/host/reference/reference_topk.hpp"
#include "profiler/reference/rows.hpp"

namespace ck::profiler {
namespace {

using std::abs;
using std::size_t;

/// The error of an exponential grows with its argument.
Expected probability(double p, double slack) {
  return near(p, p * slack * (1 - std::log(p + kSmallestF32) / 8) + kSmallestF32);
}

/// alpha * result + beta * addend.
Expected blended(Expected result, double alpha, double beta, double addend, double slack) {
  const double added = beta == 0 ? 0 : beta * addend;
  const double rounding =
      alpha == 1 && beta == 0 ? 0 : slack * (abs(alpha * result.value) + abs(added));
  return near(alpha * result.value + added, abs(alpha) * result.tolerance + rounding);
}

/// The position of the row's first winner, and its value.
std::pair<size_t, double> extreme(const ReduceProblem& p, const Values& x, size_t row) {
  const double sign = p.op == ReduceKind::min ? -1 : 1;
  size_t winner = 0;
  double best = -HUGE_VAL;
  for (size_t column = 0; column < x.get_lengths()[1] && !std::isnan(best); ++column) {
    const double value = sign * x(row, column);
    if (value > best || (std::isnan(value) && p.propagate_nan)) {
      best = value;
      winner = column;
    }
  }
  return {winner, p.op == ReduceKind::max_from_zero && best < 0 ? 0 : sign * best};
}

}  // namespace

Answers answers_to(const SoftmaxProblem& p) {
  const Rows rows(p.x.lengths, p.reduce_dims);
  const double slack = slack_of(p.x.type, rows.length);
  Values x = rows.matrix(p.x);
  x.mDesc = ck_tile::HostTensorDescriptor(Index{1, rows.count, rows.length});
  Values y(x.mDesc);
  Values logarithms(Index{1, rows.count});
  ck_tile::reference_batched_softmax<double, double, double>(x, y, {}, logarithms);
  const Values addend = rows.operand(p.addend, 0);
  Answers answers;
  answers["y"] = rows.each([&](size_t row, size_t column) {
    const bool is_nan = !p.masked_rows_are_zero && std::isinf(logarithms(0, row));
    return blended(probability(is_nan ? NAN : y(0, row, column), slack), p.alpha, p.beta,
                   Rows::at(addend, row, column), slack);
  });
  answers["log_sum_exp"] = tabulate(rows.count, [&](size_t row) {
    return near(logarithms(0, row), slack * (2 + abs(logarithms(0, row))));
  });
  return answers;
}

Answers answers_to(const ReduceProblem& p) {
  const Rows rows(p.x.lengths, p.reduce_dims);
  const double slack = slack_of(p.x.type);
  Values x = rows.matrix(p.x);
  if (p.input != ReduceInput::plain) {
    for (double& value : x.mData) value = p.input == ReduceInput::abs ? abs(value) : value * value;
  }
  Values results(Index{rows.count});
  Values errors(Index{rows.count});
  Values winners(Index{rows.count});
  if (p.op == ReduceKind::sum) {
    ck_tile::reference_reduce<double, double, double>(x, results);
    for (double& value : x.mData) value = abs(value) * slack_of(p.x.type, rows.length);
    ck_tile::reference_reduce<double, double, double>(x, errors);
  } else {
    ck_tile::detail::in_parallel(rows.count, x.mData.size(), [&](size_t row) {
      if (p.op == ReduceKind::product) {
        results(row) = 1;
        for (size_t column = 0; column < rows.length; ++column) results(row) *= x(row, column);
        errors(row) =
            abs(results(row)) * slack_of(p.x.type, rows.length * rows.length) + kSmallestF32;
      } else {
        std::tie(winners(row), results(row)) = extreme(p, x, row);
        errors(row) = p.input == ReduceInput::square ? slack * results(row) : 0;
      }
    });
  }

  const Values addend = p.addend ? rows.per_row(*p.addend) : Values(Index{rows.count});
  const auto y = [&](size_t row) {
    Expected result{results(row) / p.divisor, errors(row) / abs(p.divisor)};
    if (p.divisor != 1) result.tolerance += slack * abs(result.value);
    if (p.square_root) {
      const double root = std::sqrt(result.value);
      result = near(root, result.tolerance / root + slack * root);
    }
    return blended(result, p.alpha, p.beta, addend(row), slack);
  };
  return {{"y", tabulate(rows.count, y)}, {"indices", exactly(winners)}};
}

Answers answers_to(const TopkProblem& p) {
  const Rows rows(p.x.lengths, {p.dim});
  const Rows results(p.values.lengths, {p.dim});
  const Values x = rows.matrix(p.x);
  const auto top = ck_tile::reference_topk(x, static_cast<int>(results.length), 1, p.largest);
  const auto& indices = std::get<1>(top);
  const Values source = p.softmax ? ck_tile::reference_softmax<double, double>(x) : x;
  const auto value = [&](size_t row, size_t place) {
    const double chosen = source(row, indices(row, place));
    return p.softmax ? probability(chosen, slack_of(p.x.type, rows.length)) : near(chosen, 0);
  };
  return {{"values", results.each(value)}, {"indices", results.each([&](size_t row, size_t place) {
                                              return near(indices(row, place), 0);
                                            })}};
}

}  // namespace ck::profiler
