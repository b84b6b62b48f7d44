// Norms and quantisation.
#include "ck_tile/host/reference/reference_layernorm2d_fwd.hpp"
#include "ck_tile/host/reference/reference_reduce.hpp"
#include "ck_tile/host/reference/reference_rmsnorm2d_fwd.hpp"
#include "profiler/reference/rows.hpp"

namespace ck::profiler {
namespace {

using std::abs;
using std::size_t;

struct Normalized {
  Values values;
  Values mean;
  Values inv_std;
};

Normalized normalize(const Rows& rows, const Values& x, bool centred, double epsilon) {
  Normalized n{rows.empty_matrix(), Values(Index{rows.count}), Values(Index{rows.count})};
  if (centred) {
    ck_tile::reference_layernorm2d_fwd(x, rows.operand({}, 1), rows.operand({}, 0), n.values,
                                       n.mean, n.inv_std, epsilon);
  } else {
    ck_tile::reference_rmsnorm2d_fwd(x, rows.operand({}, 1), n.values, n.inv_std, epsilon);
  }
  return n;
}

/// Quantises `source(row, column)`. Each quotient is taken in f32.
template <class Source>
void add_quantized(Answers& answers, const Rows& rows, DataType type, Source source,
                   const std::optional<InputTensor>& given_scale = {}) {
  const double largest = stored_as(type, 1e30);
  std::vector<Expected>& scales = answers["scale"];
  if (given_scale) {
    scales = exactly(rows.per_row(*given_scale));
  } else {
    scales.resize(rows.count);
    ck_tile::detail::in_parallel(rows.count, rows.count * rows.length, [&](size_t row) {
      const ck_tile::ReduceOp::Max larger;
      Expected most{0, 0};
      for (size_t column = 0; column < rows.length; ++column) {
        const Expected each = source(row, column);
        most = {larger(most.value, abs(each.value)), std::max(most.tolerance, each.tolerance)};
      }
      scales[row] = near(larger(kSmallestF32, most.value / largest),
                         (most.tolerance + 0x1p-22 * most.value) / largest);
    });
  }
  answers["q"] = rows.each([&](size_t row, size_t column) {
    const auto [value, tolerance] = source(row, column);
    const Expected scale = scales[row];
    const double q = value / scale.value;
    return near(q, (tolerance + abs(q) * scale.tolerance) / abs(scale.value) + 0x1p-22 * abs(q));
  });
}

}  // namespace

Answers answers_to(const QuantizeProblem& p) {
  const Rows rows(p.x.lengths, p.reduce_dims);
  const Values x = rows.matrix(p.x);
  const Values smooth = rows.operand(p.smooth, 1);
  Answers answers;
  const auto source = [&](size_t row, size_t column) {
    return near(x(row, column) * Rows::at(smooth, row, column), 0);
  };
  add_quantized(answers, rows, p.q.type, source, p.given_scale);
  return answers;
}

Answers answers_to(const NormProblem& p) {
  const Rows rows(p.x.lengths, p.reduce_dims);
  const double slack = slack_of(p.x.type, rows.length);
  Answers answers;
  Values x = rows.matrix(p.x);
  if (p.residual) {
    const Values residual = rows.matrix(*p.residual);
    ck_tile::detail::for_each_index({x.mData.size()}, [&](const Index& i) {
      x.mData[i[0]] = stored_as(p.x.type, x.mData[i[0]] + residual.mData[i[0]]);
    });
  }
  if (p.sum)
    answers["sum"] = rows.each([&](size_t row, size_t column) { return near(x(row, column), 0); });

  const Normalized n = normalize(rows, x, p.kind == NormKind::standard, p.epsilon);
  const auto mean = [&](size_t row) {
    // A row with an infinity has an infinite mean or a NaN, by the order of the sum.
    if (std::isinf(n.mean(row))) return kAnything;
    return near(n.mean(row), slack * (abs(n.mean(row)) + 1 / n.inv_std(row)));
  };
  answers["mean"] = tabulate(rows.count, mean);
  answers["inv_std"] = tabulate(
      rows.count, [&](size_t row) { return near(n.inv_std(row), slack * n.inv_std(row)); });
  if (p.old_mean && p.old_variance) {
    const auto blend = [&](const InputTensor& tensor, auto now) {
      const Values old = rows.per_row(tensor);
      return tabulate(rows.count, [&](size_t row) {
        if (std::isinf(now(row).tolerance)) return kAnything;
        return near((1 - p.momentum) * old(row) + p.momentum * now(row).value,
                    slack * abs(old(row)) + now(row).tolerance);
      });
    };
    answers["running_mean"] = blend(*p.old_mean, mean);
    const auto length = static_cast<double>(rows.length);
    const double correction = p.unbiased_running_variance ? length / (length - 1) : 1;
    answers["running_variance"] = blend(*p.old_variance, [&](size_t row) {
      const double padded = std::pow(n.inv_std(row), -2);
      return near((padded - p.epsilon) * correction, slack * padded * correction);
    });
  }

  const Values gamma = rows.operand(p.gamma, 1);
  const Values beta = rows.operand(p.beta, 0);
  const auto y = [&](size_t row, size_t column) {
    double value = n.values(row, column);
    double error = slack * (abs(value) + (p.kind == NormKind::standard ? 1 : 0));
    if (p.kind == NormKind::rms_t5) {
      error += stored_as(p.x.type, value + error) - stored_as(p.x.type, value - error);
      value = stored_as(p.x.type, value);
    }
    const double factor = Rows::at(gamma, row, column);
    const double shift = Rows::at(beta, row, column);
    value = value * factor + shift;
    error = error * abs(factor) + slack * abs(shift);
    if (p.swish_beta) return near(value / (1 + std::exp(-*p.swish_beta * value)), 2 * error);
    return near(value, error);
  };
  if (p.y) answers["y"] = rows.each(y);
  if (p.q) {
    const Values smooth = rows.operand(p.smooth, 1);
    add_quantized(answers, rows, p.q->type, [&](size_t row, size_t column) {
      const auto [value, tolerance] = y(row, column);
      const double factor = Rows::at(smooth, row, column);
      return near(value * factor, tolerance * abs(factor));
    });
  }
  return answers;
}

}  // namespace ck::profiler
