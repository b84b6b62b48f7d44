// Cross entropy and its gradient.
#include "profiler/reference/rows.hpp"

namespace ck::profiler {
namespace {

using std::abs;
using std::size_t;

class RowTargets {
 public:
  RowTargets(const Rows& rows, const Targets& targets)
      : targets_(targets),
        classes_(rows.length),
        low_(rows.per_row(targets.target)),
        high_(rows.per_row(targets.target_high.value_or(targets.target))) {}

  bool is_ignored(size_t row) const { return number(row) == targets_.ignore_index; }
  bool is_valid(size_t row) const { return static_cast<size_t>(number(row)) < classes_; }
  bool is_target(size_t row, size_t column) const {
    return static_cast<size_t>(number(row)) == column;
  }
  /// The probability that a class should have.
  double wanted(size_t row, size_t column) const {
    const double smoothing = targets_.label_smoothing;
    return (is_target(row, column) ? 1 - smoothing : 0) + smoothing / static_cast<double>(classes_);
  }

 private:
  std::int64_t number(size_t row) const {
    const auto low = static_cast<std::int64_t>(low_(row));
    return targets_.target_high ? static_cast<std::int64_t>(high_(row)) << 32 | (low & 0xffffffff)
                                : low;
  }

  const Targets& targets_;
  size_t classes_;
  Values low_;
  Values high_;
};

}  // namespace

Answers answers_to(const CrossEntropyProblem& p) {
  const Rows rows(p.logits.lengths, {p.dim});
  const RowTargets targets(rows, p.targets);
  const Values x = rows.matrix(p.logits);
  const double slack = slack_of(p.logits.type, rows.length);
  std::vector<Expected> largest(rows.count, kAnything);
  std::vector<Expected> log_sum(rows.count, kAnything);
  Answers answers;
  answers["losses"] = tabulate(
      rows.count,
      [&](size_t row) {
        double top = -HUGE_VAL;
        for (size_t c = 0; c < rows.length; ++c) top = std::max(top, x(row, c));
        double sum = 0;
        for (size_t c = 0; c < rows.length; ++c) sum += std::exp(x(row, c) - top);
        if (std::isfinite(std::log(sum))) {
          largest[row] = near(top, 0);
          log_sum[row] = near(std::log(sum), slack * (2 + std::log(sum)));
        }
        if (targets.is_ignored(row)) return near(0, 0);
        double loss = targets.is_valid(row) ? 0 : NAN;
        double size = 2 + abs(top);
        for (size_t c = 0; c < rows.length; ++c) {
          if (p.targets.label_smoothing == 0 && !targets.is_target(row, c)) continue;
          loss += targets.wanted(row, c) * (top - x(row, c) + std::log(sum));
          size += targets.wanted(row, c) * abs(x(row, c));
        }
        return near(loss, slack * (size + abs(loss)));
      },
      rows.length);

  Expected total{0, 0};
  double count = 0;
  for (size_t row = 0; row < rows.count; ++row) {
    const auto [loss, error] = answers["losses"][row];
    // The total is that of the rounded losses.
    const double least = stored_as(p.losses.type, loss - error);
    const double most = stored_as(p.losses.type, loss + error);
    total = {total.value + least / 2 + most / 2,
             total.tolerance + (most - least) / 2 + slack * abs(loss)};
    count += targets.is_ignored(row) ? 0 : 1;
  }
  const double divisor = p.averages ? count : 1;
  answers["total"] = {near(total.value / divisor, total.tolerance / divisor)};
  answers["count"] = {near(count, 0)};
  answers["largest"] = std::move(largest);
  answers["log_sum"] = std::move(log_sum);
  return answers;
}

Answers answers_to(const CrossEntropyBackwardProblem& p) {
  const Rows rows(p.logits.lengths, {p.dim});
  const RowTargets targets(rows, p.targets);
  const Values x = rows.matrix(p.logits);
  const Values largest = rows.per_row(p.largest);
  const Values log_sum = rows.per_row(p.log_sum);
  const Values dloss = rows.per_row(p.dloss);
  const Values count = rows.per_row(p.count.value_or(p.dloss));
  return {{"dlogits", rows.each([&](size_t row, size_t column) {
             if (!targets.is_valid(row) || targets.is_ignored(row))
               return near(targets.is_ignored(row) ? 0 : NAN, 0);
             const double factor = dloss(row) / (p.count ? count(row) : 1);
             const double below = x(row, column) - largest(row);
             const double probability = std::exp(below - log_sum(row));
             const double size =
                 probability == 0 ? 0 : probability * (1 + (abs(below) + abs(log_sum(row))) / 8);
             const double wanted = targets.wanted(row, column);
             return near((probability - wanted) * factor,
                         (slack_of(p.logits.type) * (size + wanted) + kSmallestF32) * abs(factor));
           })}};
}

}  // namespace ck::profiler
