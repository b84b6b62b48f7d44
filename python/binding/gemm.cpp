// `gemm` and `grouped_gemm`, whose public faces are in `_gemm.py`.
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "arguments.hpp"
#include "batches.hpp"
#include "families.hpp"

namespace ck::python {
namespace {

using std::int64_t;

const char* product_dtype_name(std::string_view a, std::string_view b) {
  const auto known = [](std::string_view name) {
    const std::optional<DataType> type = find_type(name);
    if (!type) raise_type_error("no kernel takes the type ", name);
    return *type;
  };
  return dtype_name(product_type(known(a), known(b)));
}

/// The shapes of `a @ b`, by the rules of `torch.matmul`.
class Product {
 public:
  Product(const InputTensor& a, const char* a_name, const InputTensor& b, const char* b_name)
      : a_is_vector_(a.lengths.size() == 1), b_is_vector_(b.lengths.size() == 1) {
    const auto require = [&](bool holds, const char* otherwise) {
      if (holds) return;
      raise_wrong_shape(a_name, a.lengths, " and ", b_name, " has ", shape_text(b.lengths), ": ",
                        otherwise);
    };
    require(!a.lengths.empty() && !b.lengths.empty(), "each needs at least 1 dimension");
    require(a.lengths.back() == b.lengths.end()[b_is_vector_ ? -1 : -2],
            "the inner lengths differ");
    rank_ = std::max({a.lengths.size(), b.lengths.size(), std::size_t{2}});
    lengths_.reserve(rank_);
    for (std::size_t from_end = rank_; from_end > 2; --from_end) {
      const auto length = [&](const Lengths& all) {
        return from_end > all.size() ? 1 : all[all.size() - from_end];
      };
      const int64_t of_a = length(a.lengths);
      const int64_t of_b = length(b.lengths);
      require(of_a == of_b || of_a == 1 || of_b == 1, "the batches do not broadcast");
      lengths_.push_back(of_a == 1 ? of_b : of_a);
    }
    if (!a_is_vector_) lengths_.push_back(a.lengths.end()[-2]);
    if (!b_is_vector_) lengths_.push_back(b.lengths.back());
  }

  /// A vector adds no dimension.
  const Lengths& lengths() const { return lengths_; }

  // As a batch of matrices, of one rank.
  InputTensor a(InputTensor tensor) const { return with_rank(rank_, std::move(tensor)); }
  InputTensor b(InputTensor tensor) const {
    if (b_is_vector_) insert_dimension(tensor, 0);
    return with_rank(rank_, std::move(tensor));
  }
  template <class Tensor>
  Tensor result(Tensor tensor) const {
    if (b_is_vector_) insert_dimension(tensor, 0);
    if (a_is_vector_) insert_dimension(tensor, 1);
    return tensor;
  }

 private:
  static void insert_dimension(auto& tensor, int from_end) {
    tensor.lengths.insert(tensor.lengths.end() - from_end, 1);
    tensor.strides.insert(tensor.strides.end() - from_end, 1);
  }

  bool a_is_vector_;
  bool b_is_vector_;
  std::size_t rank_ = 0;
  Lengths lengths_;
};

GemmProblem make_problem(InputTensor a, InputTensor b, OutputTensor c, bool tf32) {
  GemmProblem problem{.c = std::move(c), .compute_type = compute_type_of(a.type, b.type, tf32)};
  problem.a.push_back(std::move(a));
  problem.b.push_back(std::move(b));
  return problem;
}

nb::object gemm(nb::handle a_array, nb::handle b_array, bool tf32, nb::handle out,
                nb::handle instance) {
  Call call;
  InputTensor a = call.input(a_array, "a");
  InputTensor b = call.input(b_array, "b");
  const Product product(a, "a", b, "b");
  Result c = call.result(out, product_type(a.type, b.type), product.lengths());
  run_batches(call,
              make_problem(product.a(std::move(a)), product.b(std::move(b)),
                           product.result(std::move(c.tensor)), tf32),
              instance);
  return std::move(c.array);
}

/// Only the backend of `torch.compile` passes a residual, which is added after the bias.
nb::object fused_gemm(nb::handle a_array, nb::handle b_array, nb::handle bias, nb::handle residual,
                      nb::handle activation, nb::handle expression, const nb::tuple& d_arrays,
                      bool gated, bool tf32, nb::handle out, nb::handle instance) {
  constexpr std::array<const char*, ck_tile::kMaxDs> kNames{"ds[0]", "ds[1]", "ds[2]", "ds[3]"};
  if (d_arrays.size() + (bias.is_none() ? 0 : 1) + (residual.is_none() ? 0 : 1) > kNames.size()) {
    raise_value_error("ds and bias may hold ", kNames.size(), " arrays in all");
  }
  Call call;
  InputTensor a = call.input(a_array, "a");
  InputTensor b = call.input(b_array, "b");
  const Product product(a, "a", b, "b");
  Lengths lengths = product.lengths();
  if (gated && (b.lengths.size() < 2 || b.lengths.back() % 2 != 0))
    raise_wrong_shape("b", b.lengths, ", and a gated product needs an even number of columns");

  std::vector<InputTensor> ds;
  const auto add_d = [&](nb::handle array, const char* name) {
    ds.push_back(product.result(broadcastable(call.input(array, name), name, lengths)));
  };
  for (const nb::handle d : d_arrays) add_d(d, kNames.at(ds.size()));
  std::vector<EpilogueStep> steps;
  for (const auto& [array, name] : {std::pair{bias, "bias"}, {residual, "residual"}}) {
    if (array.is_none()) continue;
    steps.push_back({StepKind::add, static_cast<int>(ds.size())});
    add_d(array, name);
  }
  if (gated) lengths.back() /= 2;
  Result c = call.result(out, product_type(a.type, b.type), lengths);

  GemmProblem problem = make_problem(product.a(std::move(a)), product.b(std::move(b)),
                                     product.result(std::move(c.tensor)), tf32);
  problem.ds = std::move(ds);
  problem.epilogue = std::move(steps);
  add_last_steps(problem, activation, expression, d_arrays, gated);
  run_batches(call, std::move(problem), instance);
  return std::move(c.array);
}

nb::object ragged_gemm(nb::handle a_array, nb::handle b_array, nb::handle offsets_array,
                       nb::handle instance) {
  Call call;
  InputTensor a = call.input(a_array, "a");
  InputTensor b = call.input(b_array, "b");
  InputTensor offsets = input_of(DataType::i32, call, offsets_array, "offsets");
  const DataType type = product_type(a.type, b.type);
  if (type == DataType::i32) raise_wrong_type("a", a.type, ", and groups with offsets need floats");
  const auto require = [&](bool holds, const char* otherwise) {
    if (holds) return;
    raise_wrong_shape("a", a.lengths, ", b has ", shape_text(b.lengths), " and offsets has ",
                      shape_text(offsets.lengths), ": ", otherwise);
  };
  const auto [lower, higher] = std::minmax({a.lengths.size(), b.lengths.size()});
  require(lower == 2 && higher <= 3, "one of a and b needs 2 dimensions, and the other 2 or 3");
  require(a.lengths.back() == b.lengths.end()[-2], "the inner lengths differ");
  require(offsets.lengths.size() == 1 &&
              (higher == 2 || offsets.lengths[0] == (a.lengths.size() == 3 ? a : b).lengths[0]),
          "offsets needs one entry for each group");
  Lengths lengths{a.lengths.end()[-2], b.lengths.back()};
  if (higher == 2) lengths.insert(lengths.begin(), offsets.lengths[0]);
  Result c = call.output(type, lengths);
  call.run(RaggedGemmProblem{std::move(a), std::move(b), std::move(c.tensor), std::move(offsets)},
           instance);
  return std::move(c.array);
}

nb::list grouped_gemm(const nb::tuple& a_list, const nb::tuple& b_list, nb::handle instance) {
  const std::size_t count = a_list.size();
  if (b_list.size() != count) {
    raise_value_error("a_list has ", count, " arrays, and b_list has ", b_list.size());
  }
  nb::list results;
  if (count == 0) return results;

  // The call points to the names, so they must not move.
  std::vector<std::pair<std::string, std::string>> names(count);
  Call call;
  GroupedGemmProblem problem;
  for (std::size_t i = 0; i < count; ++i) {
    auto& [a_name, b_name] = names[i];
    a_name = "a_list[" + std::to_string(i) + "]";
    b_name = "b" + a_name.substr(1);
    InputTensor a = call.input(a_list[i], a_name.c_str());
    InputTensor b = call.input(b_list[i], b_name.c_str());
    if (i > 0 && (a.type != problem.groups[0].a[0].type || b.type != problem.groups[0].b[0].type)) {
      raise_type_error("the types of group ", i,
                       " differ from those of group 0: convert its arrays, or multiply them in a "
                       "call of their own");
    }
    if (a.lengths.size() != 2 || b.lengths.size() != 2) {
      raise_wrong_shape(a_name.c_str(), a.lengths, " and ", b_name, " has ", shape_text(b.lengths),
                        ": each needs 2 dimensions");
    }
    Result c = call.output(product_type(a.type, b.type),
                           Product(a, a_name.c_str(), b, b_name.c_str()).lengths());
    results.append(c.array);
    problem.groups.push_back(make_problem(std::move(a), std::move(b), std::move(c.tensor), false));
  }
  call.run(std::move(problem), instance);
  return results;
}

}  // namespace

void bind_gemm(nb::module_& module) {
  define(module, "gemm", gemm);
  define(module, "fused_gemm", fused_gemm);
  define(module, "grouped_gemm", grouped_gemm);
  define(module, "ragged_gemm", ragged_gemm);
  module.def("product_dtype_name", product_dtype_name);
}

}  // namespace ck::python
