#include "profiler/gemm/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ck/gemm.hpp"
#include "ck_tile/host/hip_check_error.hpp"
#include "profiler/storage.hpp"

namespace ck::profiler {
namespace {

/// The operands are A, B and C of each GEMM in turn, then the derived ones.
constexpr std::size_t kMatrices = 3;

InputTensor as_input(const OutputTensor& tensor, DataType type) {
  return {tensor.data, type, tensor.lengths, tensor.strides};
}

OutputTensor raw_bytes(std::size_t count) {
  return {nullptr, DataType::i8, {static_cast<std::int64_t>(count)}, {1}};
}

const char* ck_name_of(DataType type) {
  if (type == DataType::i8) return "int8";
  if (type == DataType::i32) return "int32";
  if (type == DataType::f8_ocp || type == DataType::f8_fnuz) return "fp8";
  return ck_tile::is_float8(type) ? "bf8" : name_of(type);
}

const char* ck_name_of(MatrixLayout layout) {
  return layout == MatrixLayout::row_major ? "RowMajor" : "ColumnMajor";
}

class GemmWorkload : public Workload {
 public:
  explicit GemmWorkload(GemmRequest request) : request_(std::move(request)) {
    for (const GemmShape& shape : request_.shapes) add_operands(shape);
    if (is_preshuffled()) {
      const std::size_t bytes = preshuffled_bytes(as_input(operands[1].shape, kind().b));
      operands.push_back({"preshuffled B", Role::derived, raw_bytes(bytes)});
    }
    if (request_.grouping == Grouping::on_device) {
      operands.push_back({"groups", Role::derived, raw_bytes(count() * sizeof(GemmGroup))});
    }
    instances = is_grouped() ? grouped_gemm_instances(kind()) : gemm_instances(kind());
    for (const GemmHints& hints : request_.hints) variants.push_back(variant_of(hints));
  }

  void prepare(const Tensors& tensors) const override {
    if (is_preshuffled()) preshuffle_weights(as_input(tensors[1], kind().b), tensors.back().data);
    if (request_.grouping != Grouping::on_device) return;
    std::vector<GemmGroup> table;
    for (const GemmShape& shape : request_.shapes) {
      const OutputTensor* matrices = &tensors[table.size() * kMatrices];
      table.push_back({.a = matrices[0].data,
                       .b = matrices[1].data,
                       .c = matrices[2].data,
                       .m = static_cast<std::int32_t>(shape.m),
                       .n = static_cast<std::int32_t>(shape.n),
                       .k = static_cast<std::int32_t>(shape.k),
                       .stride_a = static_cast<std::int32_t>(shape.leading.a),
                       .stride_b = static_cast<std::int32_t>(shape.leading.b),
                       .stride_c = static_cast<std::int32_t>(shape.leading.c)});
    }
    HIP_CHECK_ERROR(hipMemcpy(tensors.back().data, table.data(), table.size() * sizeof(GemmGroup),
                              hipMemcpyHostToDevice));
  }

  Problem problem(const Tensors& tensors, std::size_t variant) const override {
    if (request_.grouping == Grouping::on_device) {
      return IndirectGemmProblem{kind(), static_cast<const GemmGroup*>(tensors.back().data),
                                 static_cast<std::int64_t>(count())};
    }
    Problem problem = host_problem(tensors, request_.hints[variant]);
    if (is_preshuffled()) {
      InputTensor& b = std::get<GemmProblem>(problem).b[0];
      b.data = tensors.back().data;
      b.packing = Packing::preshuffled;
    }
    return problem;
  }

  Problem problem_for_peer(const Tensors& tensors) const override {
    return host_problem(tensors, {});
  }

  void reference(const Tensors& tensors, const std::vector<Expected*>& expected) const override {
    for (std::size_t i = 0; i < count(); ++i) reference_gemm(gemm(tensors, i, {}), expected[i]);
  }

  std::string summary(const std::string& instance, std::size_t variant,
                      const Speed& speed) const override {
    const GemmHints& hints = request_.hints[variant];
    std::string shown;
    if (request_.shown_hints == ShownHints::split_k) {
      shown = fmt::format(" KBatch = {}", hints.split_k);
    } else if (request_.shown_hints == ShownHints::stream_k) {
      shown = fmt::format(" Grid_size = {} Stream-K selection strategy = {}", hints.stream_k_blocks,
                          hints.stream_k);
    }
    if (!request_.long_summary) {
      return fmt::format("Best Perf: {}, {}{}{}", to_string(speed), instance,
                         shown.empty() ? "" : ",", shown);
    }
    const GemmShape& shape = request_.shapes[0];
    return fmt::format(
        "Best Perf for datatype = {} ALayout =  {} BLayout =  {} M = {} N = {} K = {} "
        "StrideA = {} StrideB = {} StrideC = {}{} : {}, {}",
        ck_name_of(kind().c), ck_name_of(kind().a_layout), ck_name_of(kind().b_layout), shape.m,
        shape.n, shape.k, shape.leading.a, shape.leading.b, shape.leading.c, shown,
        to_string(speed), instance);
  }

 private:
  const GemmKind& kind() const { return request_.kind; }
  std::size_t count() const { return request_.shapes.size(); }
  bool is_grouped() const { return request_.grouping != Grouping::single; }
  bool is_preshuffled() const { return kind().b_packing == Packing::preshuffled; }

  void add_operands(const GemmShape& shape) {
    const std::string index = is_grouped() ? std::to_string(operands.size() / kMatrices) : "";
    const auto add = [&](const char* name, Role role, DataType type, std::int64_t rows,
                         std::int64_t columns, MatrixLayout layout,
                         std::int64_t PerMatrix::* matrix) {
      if (role == Role::input && request_.inputs_fit_tf32) type = DataType::tf32;
      OutputTensor tensor =
          make_matrix<void>(nullptr, type, rows, columns, layout, shape.leading.*matrix);
      if (shape.batch) tensor = make_batch(tensor, *shape.batch, shape.batch_strides.*matrix);
      operands.push_back({name + index, role, tensor});
      return element_count(tensor);
    };
    const double a =
        add("A", Role::input, kind().a, shape.m, shape.k, kind().a_layout, &PerMatrix::a);
    const double b =
        add("B", Role::input, kind().b, shape.k, shape.n, kind().b_layout, &PerMatrix::b);
    const double c =
        add("C", Role::output, kind().c, shape.m, shape.n, shape.c_layout, &PerMatrix::c);
    flop += 2 * c * static_cast<double>(shape.k);
    reference_bytes = std::max(reference_bytes, (a + b) * sizeof(double));
  }

  Variant variant_of(const GemmHints& hints) const {
    Variant variant{.settings = {{"split_k", hints.split_k},
                                 {"stream_k", hints.stream_k},
                                 {"stream_k_blocks", hints.stream_k_blocks}}};
    if (request_.shown_hints == ShownHints::split_k || hints.split_k > 0) {
      variant.suffix += fmt::format(", KBatch {}", hints.split_k);
    }
    if (request_.shown_hints == ShownHints::stream_k ||
        request_.hints.back().stream_k != request_.hints[0].stream_k) {
      variant.suffix += fmt::format(", Grid_size {}, Stream-K selection strategy {}",
                                    hints.stream_k_blocks, hints.stream_k);
    }
    return variant;
  }

  GemmProblem gemm(const Tensors& tensors, std::size_t index, const GemmHints& hints) const {
    const OutputTensor* matrices = &tensors[index * kMatrices];
    return {.a = {as_input(matrices[0], kind().a)},
            .b = {as_input(matrices[1], kind().b)},
            .c = matrices[2],
            .compute_type = kind().compute_type,
            .hints = hints};
  }

  Problem host_problem(const Tensors& tensors, const GemmHints& hints) const {
    if (!is_grouped()) return gemm(tensors, 0, hints);
    GroupedGemmProblem grouped;
    for (std::size_t i = 0; i < count(); ++i) grouped.groups.push_back(gemm(tensors, i, hints));
    return grouped;
  }

  GemmRequest request_;
};

}  // namespace

std::unique_ptr<Workload> make_gemm_workload(GemmRequest request) {
  return std::make_unique<GemmWorkload>(std::move(request));
}

}  // namespace ck::profiler
