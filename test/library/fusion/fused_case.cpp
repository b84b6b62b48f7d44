#include "library/fusion/fused_case.hpp"

#include <array>

#include "profiler/reference/fused_gemm.hpp"

namespace ck::test {
namespace {

void for_each_index(const std::vector<int64_t>& lengths, const auto& visit) {
  for (int64_t i = 0; i < lengths[0] * lengths[1] * lengths[2]; ++i) {
    visit(i / lengths[2] / lengths[1], i / lengths[2] % lengths[1], i % lengths[2]);
  }
}

}  // namespace

std::vector<GemmKind> fused_kinds() {
  std::vector<GemmKind> kinds = all_kinds();
  std::erase_if(kinds, [](const GemmKind& kind) { return fused_gemm_instances(kind).empty(); });
  return kinds;
}

FusedCase::FusedCase(const GemmKind& kind, const Shape& shape, std::vector<EpilogueStep> steps)
    : kind_(kind), plain_(kind, shape) {
  problem = plain_.problem;
  problem.epilogue = std::move(steps);
  for_reference = problem;
  for_reference.b = {in_rank_of_c(plain_.b)};
  if (kind.b_packing == Packing::preshuffled && shape.batch > 1) for_reference.b[0].strides[0] = 0;
}

GuardedTensor& FusedCase::add_tensor(DataType type, std::vector<int64_t> lengths,
                                     bool is_column_major, int misalignment) {
  const int64_t leading = ck_tile::round_up(std::max(lengths[1], lengths[2]), 16) + 16;
  const std::vector strides{leading * leading, is_column_major ? 1 : leading,
                            is_column_major ? leading : 1};
  GuardedTensor& tensor = others_.emplace_back(type, lengths, strides, misalignment);
  std::mt19937 random(others_.size());
  for_each_index(lengths,
                 [&](auto... at) { tensor.set(at..., static_cast<int>(random() % 7) - 3); });
  tensor.upload();
  return tensor;
}

InputTensor FusedCase::in_rank_of_c(const GuardedTensor& tensor) const {
  InputTensor input = tensor.input();
  if (plain_.problem.c.lengths.size() == 3) return input;
  input.lengths.erase(input.lengths.begin());
  input.strides.erase(input.strides.begin());
  return input;
}

FusedCase& FusedCase::add_d(std::string_view form, std::optional<DataType> type, int misalignment) {
  std::vector<int64_t> lengths = plain_.c.output().lengths;
  if (form.size() == 1) lengths[0] = 1;
  if (form.find('m') == std::string_view::npos) lengths[1] = 1;
  if (form.find('n') == std::string_view::npos) lengths[2] = 1;
  problem.ds.push_back(in_rank_of_c(
      add_tensor(type.value_or(kind_.c), lengths, form == "nm" || form == "m", misalignment)));
  for_reference.ds = problem.ds;
  return *this;
}

FusedCase& FusedCase::add_second(bool of_b, OperandOp op) {
  const GuardedTensor& first = of_b ? plain_.b : plain_.a;
  const std::vector<int64_t>& lengths = first.output().lengths;
  const DataType compute = kind_.compute_type.value_or(kind_.a);
  const GuardedTensor& second = add_tensor(compute, lengths, false, 1);
  GuardedTensor& merged = add_tensor(compute, lengths, false, 0);
  for_each_index(lengths, [&](auto... at) {
    const double x = first.get(at...);
    merged.set(at..., op == OperandOp::add ? x + second.get(at...) : x * second.get(at...));
  });
  merged.upload();
  (of_b ? problem.b : problem.a).push_back(in_rank_of_c(second));
  (of_b ? problem.b_op : problem.a_op) = op;
  (of_b ? for_reference.b : for_reference.a).assign(1, in_rank_of_c(merged));
  return *this;
}

std::string FusedCase::why_output_wrong() {
  const std::vector<double> found = profiler::download(problem.c);
  if (expected_.GetBufferSize() == 0) {
    expected_.Realloc((found.size() + 1) * sizeof(profiler::Expected));
    profiler::reference_fused_gemm(
        for_reference, std::array{static_cast<profiler::Expected*>(expected_.GetDeviceBuffer())});
  }
  std::string why =
      profiler::why_wrong(problem.c, static_cast<profiler::Expected*>(expected_.GetDeviceBuffer()),
                          profiler::Overflow::saturates);
  if (!why.empty()) return why;
  // With the elements copied, only a gap or a guard can differ.
  auto next = found.begin();
  for_each_index(plain_.c.output().lengths, [&](auto... at) { plain_.c.set(at..., *next++); });
  return plain_.c.first_difference();
}

std::string FusedCase::fault(const Instance& instance, GemmHints hints, bool with_workspace) {
  problem.hints = hints;
  std::string why = instance.why_unsupported(problem);
  if (why.empty()) {
    const Workspace workspace(instance, problem, 1);
    poison_output();
    instance.launch(problem, nullptr, with_workspace ? workspace.get() : nullptr);
    why = workspace.guards_are_intact() ? why_output_wrong() : "it wrote outside its workspace";
  }
  return why.empty() ? why : instance.name() + ": " + why;
}

}  // namespace ck::test
