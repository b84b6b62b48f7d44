#include "library/gemm/gemm_case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace ck::test {
namespace {

constexpr std::size_t kWorkspaceGuard = 512;

GuardedTensor make_tensor(DataType type, int which, const Shape& shape, int64_t rows, int64_t cols,
                          MatrixLayout layout, int misalignment) {
  const bool row_major = layout == MatrixLayout::row_major;
  const int64_t leading = ck_tile::round_up(row_major ? cols : rows, shape.pitch) + shape.pitch;
  std::vector<int64_t> strides{leading * (row_major ? rows : cols) + shape.pitch,
                               row_major ? leading : 1, row_major ? 1 : leading};
  if (shape.restride) shape.restride(which, strides);
  return {type, {shape.batch, rows, cols}, strides, misalignment};
}

/// Calls `visit(batch, row, col)`.
template <class Visit>
void for_each_element(const GuardedTensor& tensor, Visit visit) {
  const auto& lengths = tensor.output().lengths;
  for (int64_t batch = 0; batch < lengths[0]; ++batch) {
    for (int64_t row = 0; row < lengths[1]; ++row) {
      for (int64_t col = 0; col < lengths[2]; ++col) visit(batch, row, col);
    }
  }
}

template <class Tensor>
Tensor first_matrix(Tensor tensor) {
  tensor.lengths.erase(tensor.lengths.begin());
  tensor.strides.erase(tensor.strides.begin());
  return tensor;
}

std::vector<GemmKind> find_kinds() {
  constexpr int kTypes = static_cast<int>(DataType::bf8_fnuz) + 1;
  constexpr auto kRow = MatrixLayout::row_major;
  constexpr auto kColumn = MatrixLayout::column_major;
  std::vector<GemmKind> kinds;
  for (int code = 0; code < kTypes * kTypes * kTypes * kTypes; ++code) {
    const auto type = [&](int place) { return static_cast<DataType>(code / place % kTypes); };
    GemmKind kind{.a = type(1),
                  .b = type(kTypes),
                  .c = type(kTypes * kTypes),
                  .compute_type = type(kTypes * kTypes * kTypes)};
    if (gemm_instances(kind).empty()) continue;
    for (const MatrixLayout a : {kColumn, kRow}) {
      for (const MatrixLayout b : {kRow, kColumn}) {
        kind.a_layout = a;
        kind.b_layout = b;
        kinds.push_back(kind);
      }
    }
    kind.b_packing = Packing::preshuffled;
    kinds.push_back(kind);
  }
  return kinds;
}

}  // namespace

const std::vector<GemmKind>& all_kinds() {
  static const std::vector<GemmKind> kinds = find_kinds();
  return kinds;
}

std::vector<GemmKind> sample_kinds(MatrixLayout b_layout) {
  constexpr auto kF16 = DataType::f16;
  std::vector<GemmKind> kinds{all_kinds().at(0)};
  if (const GemmKind f16{kF16, kF16, kF16}; kinds[0].c != kF16 && !gemm_instances(f16).empty()) {
    kinds.push_back(f16);
  }
  for (GemmKind& kind : kinds) {
    kind.a_layout = MatrixLayout::row_major;
    kind.b_layout = b_layout;
  }
  return kinds;
}

std::string describe(const GemmKind& kind) {
  const auto letter = [](MatrixLayout layout) {
    return layout == MatrixLayout::row_major ? 't' : 'n';
  };
  return fmt::format("{} x {} to {}, {}{}{}", name_of(kind.a), name_of(kind.b), name_of(kind.c),
                     letter(kind.a_layout), letter(kind.b_layout),
                     kind.b_packing == Packing::preshuffled ? ", preshuffled" : "");
}

std::vector<const Instance*> usable(std::vector<const Instance*> instances) {
  std::erase_if(instances, [](const Instance* instance) {
    return instance->why_unsupported(GroupedGemmProblem{}).starts_with("it was built for");
  });
  return instances;
}

Workspace::Workspace(const Instance& instance, const Problem& problem, int misalignment)
    : bytes_(instance.workspace_bytes(problem)), start_(kWorkspaceGuard + misalignment) {
  if (bytes_ == 0) return;
  memory_.Realloc(start_ + bytes_ + kWorkspaceGuard);
  HIP_CHECK_ERROR(hipMemset(memory_.GetDeviceBuffer(), 0xff, memory_.GetBufferSize()));
  HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
}

void* Workspace::get() const {
  return bytes_ == 0 ? nullptr : static_cast<char*>(memory_.GetDeviceBuffer()) + start_;
}

bool Workspace::guards_are_intact() const {
  if (bytes_ == 0) return true;
  const char* start = static_cast<char*>(get());
  return std::ranges::all_of(
      std::vector{start - kWorkspaceGuard, start + bytes_}, [](const char* at) {
        std::vector<std::uint8_t> guard(kWorkspaceGuard);
        HIP_CHECK_ERROR(hipMemcpy(guard.data(), at, guard.size(), hipMemcpyDeviceToHost));
        return guard == std::vector<std::uint8_t>(kWorkspaceGuard, 0xff);
      });
}

double GemmCase::exact_value(DataType type, std::mt19937& random) {
  const auto between = [&](int bound) {
    return std::uniform_int_distribution(-bound, bound)(random);
  };
  if (type == DataType::i8) return between(127);
  // Hopper sums 8-bit floats in 14 bits.
  return size_of(type) == 1 ? between(4) : between(16) / 8.0;
}

GemmCase::GemmCase(const GemmKind& kind, const Shape& shape, const Values& a_values,
                   const Values& b_values)
    : a(make_tensor(kind.a, 0, shape, shape.m, shape.k, kind.a_layout, shape.misaligned_a)),
      b(make_tensor(kind.b, 1, shape, shape.k, shape.n, kind.b_layout, shape.misaligned_b)),
      c(make_tensor(kind.c, 2, shape, shape.m, shape.n, MatrixLayout::row_major,
                    shape.misaligned_c)),
      problem{
          .a = {a.input()}, .b = {b.input()}, .c = c.output(), .compute_type = kind.compute_type} {
  std::mt19937 random(shape.m + 31 * shape.n + 961 * shape.k);
  const bool preshuffled = kind.b_packing == Packing::preshuffled;
  for_each_element(a, [&](auto... at) { a.set(at..., a_values(kind.a, random)); });
  for_each_element(b, [&](auto... at) { b.set(at..., b_values(kind.b, random)); });
  a.upload();
  b.upload();

  // Read back rather than remembered, because broadcast elements overwrite each other.
  const DataType compute =
      kind.compute_type.value_or(size_of(kind.a) < size_of(kind.b) ? kind.b : kind.a);
  std::vector<double> a_rows;
  std::vector<double> b_columns(shape.batch * shape.n * shape.k);
  for_each_element(a, [&](auto... at) { a_rows.push_back(rounded_to(compute, a.get(at...))); });
  for_each_element(b, [&](int64_t batch, int64_t k, int64_t n) {
    b_columns[(batch * shape.n + n) * shape.k + k] =
        rounded_to(compute, b.get(preshuffled ? 0 : batch, k, n));
  });
  for_each_element(c, [&](int64_t batch, int64_t m, int64_t n) {
    const double* row = a_rows.data() + (batch * shape.m + m) * shape.k;
    c.set(batch, m, n,
          std::transform_reduce(row, row + shape.k,
                                b_columns.data() + (batch * shape.n + n) * shape.k, 0.0));
  });

  if (shape.batch == 1) {
    problem.a = {first_matrix(a.input())};
    problem.b = {first_matrix(b.input())};
    problem.c = first_matrix(c.output());
  }
  if (preshuffled && shape.batch > 0) {
    const InputTensor weights = first_matrix(b.input());
    preshuffled_.Realloc(preshuffled_bytes(weights));
    problem.b[0].data = preshuffle_weights(weights, preshuffled_.GetDeviceBuffer()).data;
  }
  problem.b[0].packing = kind.b_packing;
}

std::string GemmCase::fault(const Instance& instance, GemmHints hints, bool with_workspace) const {
  GemmProblem hinted = problem;
  hinted.hints = hints;
  std::string why = instance.why_unsupported(hinted);
  if (why.empty()) {
    const Workspace workspace(instance, hinted, 1);
    c.poison_device();
    instance.launch(hinted, nullptr, with_workspace ? workspace.get() : nullptr);
    why = workspace.guards_are_intact() ? c.first_difference() : "it wrote outside its workspace";
  }
  return why.empty() ? why : instance.name() + ": " + why;
}

}  // namespace ck::test
