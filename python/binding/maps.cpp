// The functions of `_maps.py`.
#include <algorithm>
#include <utility>

#include "arguments.hpp"
#include "families.hpp"

namespace ck::python {
namespace {

using std::int64_t;
using enum DataType;

nb::object permute(nb::handle x_array, const nb::tuple& dims, nb::handle instance) {
  Call call;
  const InputTensor x = call.input(x_array, "x");
  const int64_t rank = std::ssize(x.lengths);
  InputTensor view{x.data, x.type};
  std::vector<bool> is_named(rank);
  for (const nb::handle each : dims) {
    const int64_t dim = (count_between(-rank, rank - 1, each, "a dimension") + rank) % rank;
    is_named[dim] = true;
    view.lengths.push_back(x.lengths[dim]);
    view.strides.push_back(x.strides[dim]);
  }
  if (std::ssize(view.lengths) != rank || std::ranges::count(is_named, false) > 0) {
    raise_value_error("dims is ", nb::str(dims).c_str(), ", and must name each of ", rank,
                      " dimensions once");
  }
  Result y = call.output(x.type, view.lengths);
  // A conversion to an 8-bit float would saturate an infinity.
  if (size_of(x.type) == 1) view.type = y.tensor.type = i8;
  call.run(ElementwiseProblem{.inputs = {std::move(view)}, .y = std::move(y.tensor)}, instance);
  return std::move(y.array);
}

/// A table with a column for each pair. One as wide as x holds those columns twice.
InputTensor rotary_table(Call& call, const InputTensor& x, nb::handle array, const char* name,
                         bool interleaved) {
  InputTensor table = call.input(array, name);
  const int64_t features = x.lengths[last_dim(x, "x")];
  const int64_t width = table.lengths[last_dim(table, name)];
  if (width > features / 2) {
    if (width != features || width % 2 != 0) {
      raise_wrong_shape(name, table.lengths, ", and x has ", features,
                        " features: a table needs a column for each rotated pair, or for each "
                        "feature if all are rotated");
    }
    // Models differ in whether such a table repeats its halves or each of its columns.
    if (interleaved) {
      raise_wrong_shape(name, table.lengths,
                        ", and interleaved needs one column for each pair: pass its first half, or "
                        "every other column");
    }
    table.lengths.back() /= 2;
  }
  return with_rank(x.lengths.size(), std::move(table));
}

nb::object rope(nb::handle x_array, nb::handle cos, nb::handle sin, bool interleaved, bool inverse,
                nb::handle instance) {
  Call call;
  const InputTensor x = float_input(call, x_array, "x");
  RopeProblem problem{x,
                      rotary_table(call, x, cos, "cos", interleaved),
                      rotary_table(call, x, sin, "sin", interleaved),
                      {},
                      interleaved,
                      inverse};
  Result y = call.output(x.type, x.lengths);
  problem.y = std::move(y.tensor);
  call.run(std::move(problem), instance);
  return std::move(y.array);
}

}  // namespace

void bind_maps(nb::module_& module) {
  define(module, "permute", permute);
  define(module, "rope", rope);
}

}  // namespace ck::python
