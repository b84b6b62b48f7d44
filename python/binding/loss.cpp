// The functions of `_loss.py`, and the gradient.
#include <functional>
#include <numeric>
#include <utility>

#include "arguments.hpp"
#include "families.hpp"
#include "runtime/tensors.hpp"

namespace ck::python {
namespace {

using enum DataType;

enum class Reduction : std::uint8_t { none, sum, mean };

Reduction reduction_of(nb::handle name) {
  if (name.equal(nb::str("mean"))) return Reduction::mean;
  if (name.equal(nb::str("sum"))) return Reduction::sum;
  if (name.equal(nb::str("none"))) return Reduction::none;
  raise_value_error("reduction is ", nb::repr(name).c_str(),
                    ", and must be 'mean', 'sum' or 'none'");
}

/// The arguments that both passes have. The forward pass leaves one vector of statistics for the
/// backward pass: each row's largest logit, each row's log-sum, and for a mean the count.
struct Arguments {
  Arguments(Call& call, nb::handle logits_array, nb::handle target_array, nb::handle ignore_index,
            nb::handle reduction_name, nb::handle label_smoothing)
      : logits(float_input(call, logits_array, "logits")),
        dim(std::min(last_dim(logits, "logits"), 1)),
        rows(logits.lengths),
        reduction(reduction_of(reduction_name)) {
    rows.erase(rows.begin() + dim);
    count = std::reduce(rows.begin(), rows.end(), std::int64_t{1}, std::multiplies{});
    auto [low, high] = call.integer_input(target_array, "target");
    if (low.lengths != rows) {
      raise_wrong_shape("target", low.lengths, ", and logits of ", shape_text(logits.lengths),
                        " need a class for each of ", shape_text(rows));
    }
    targets = {per_row(std::move(low)),
               {},
               whole_number(ignore_index, "ignore_index"),
               real_number(label_smoothing, "label_smoothing")};
    if (high) targets.target_high = per_row(*std::move(high));
  }

  /// From the shape of the target, or from none, to the rank of the logits.
  template <class Tensor>
  Tensor per_row(Tensor tensor) const {
    tensor = with_rank(rows.size(), std::move(tensor));
    tensor.lengths.insert(tensor.lengths.begin() + dim, 1);
    tensor.strides.insert(tensor.strides.begin() + dim, 0);
    return tensor;
  }

  Lengths statistics_lengths() const {
    return {2 * count + (reduction == Reduction::mean ? 1 : 0)};
  }
  template <class Tensor>
  Tensor statistic(const Tensor& all, int which) const {
    return per_row(make_packed(moved(all.data, all.type, which * count), all.type,
                               which < 2 ? rows : Lengths{}));
  }

  InputTensor logits;
  int dim;
  Lengths rows;
  Reduction reduction;
  std::int64_t count = 0;
  Targets targets;
};

/// Returns the loss and the statistics. `dtype` is None, or the name of the loss's type.
nb::tuple cross_entropy(nb::handle logits, nb::handle target, nb::handle ignore_index,
                        nb::handle reduction, nb::handle label_smoothing, nb::handle dtype,
                        nb::handle instance) {
  Call call;
  const Arguments given(call, logits, target, ignore_index, reduction, label_smoothing);
  const std::optional<DataType> type =
      dtype.is_none() ? given.logits.type : find_type(text_of(dtype, "dtype"));
  if (!type || *type == i8 || *type == i32)
    raise_type_error("dtype is ", nb::str(dtype).c_str(), ", and must be a float type");
  const DataType wide = given.logits.type == f64 ? f64 : f32;
  const bool reduces = given.reduction != Reduction::none;
  const Result statistics = call.output(wide, given.statistics_lengths());
  const Result loss = call.output(*type, reduces ? Lengths{} : given.rows);
  CrossEntropyProblem p{given.logits,
                        given.dim,
                        given.targets,
                        given.per_row(reduces ? call.temporary(wide, given.rows) : loss.tensor),
                        given.statistic(statistics.tensor, 0),
                        given.statistic(statistics.tensor, 1)};
  if (reduces) p.total = given.per_row(loss.tensor);
  p.averages = given.reduction == Reduction::mean;
  if (p.averages) p.count = given.statistic(statistics.tensor, 2);
  call.run(std::move(p), instance);
  return nb::make_tuple(loss.array, statistics.array);
}

void cross_entropy_backward(nb::handle logits, nb::handle target, nb::handle ignore_index,
                            nb::handle reduction, nb::handle label_smoothing,
                            nb::handle statistics_array, nb::handle dloss, nb::handle dlogits) {
  Call call;
  const Arguments given(call, logits, target, ignore_index, reduction, label_smoothing);
  const InputTensor statistics = call.input(statistics_array, "statistics");
  if (statistics.lengths != given.statistics_lengths() ||
      (given.count > 0 && statistics.strides[0] != 1))
    raise_value_error("statistics is not what cross_entropy returned");
  CrossEntropyBackwardProblem p{given.logits,
                                given.dim,
                                given.targets,
                                given.statistic(statistics, 0),
                                given.statistic(statistics, 1),
                                given.per_row(call.input(dloss, "dloss")),
                                {},
                                call.output(dlogits, "dlogits")};
  if (given.reduction == Reduction::mean) p.count = given.statistic(statistics, 2);
  call.run(std::move(p), nb::none());
}

}  // namespace

void bind_loss(nb::module_& module) {
  define(module, "cross_entropy", cross_entropy);
  define(module, "cross_entropy_backward", cross_entropy_backward);
}

}  // namespace ck::python
