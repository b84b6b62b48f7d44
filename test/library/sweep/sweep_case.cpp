#include "library/sweep/sweep_case.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "ck/select.hpp"
#include "profiler/reference/reference.hpp"
#include "profiler/sweep/fields.hpp"
#include "profiler/sweep/inputs.hpp"
#include "sweep/fields.hpp"

namespace ck::test {
namespace {

using profiler::Distribution;
using std::int64_t;

constexpr int64_t kGuard = 256;

std::vector<char> bytes_of(const ck_tile::DeviceMem& memory) {
  std::vector<char> bytes(memory.GetBufferSize());
  memory.FromDevice(bytes.data());
  return bytes;
}

}  // namespace

Problem problem_of(Problem blank, const std::string& fields) {
  profiler::assign_fields(fields, blank);
  return blank;
}

std::vector<const Instance*> takers_of(const Problem& problem) {
  EXPECT_EQ(why_invalid(problem), "");
  const auto [operation, type, quantized] = sweep::list_key_of(problem);
  std::vector<const Instance*> takers = instances_for(operation, type, quantized);
  std::erase_if(takers, [&](const Instance* instance) {
    return !instance->why_unsupported(problem).empty();
  });
  EXPECT_GE(takers.size(), 2) << "the automatic and the general instance take every problem";
  return takers;
}

bool is_attention(const Instance& instance) {
  const std::string& name = instance.operation();
  return name == "fmha_fwd" || name == "sageattn_fwd" || name == "batched_gemm_gemm" ||
         name == "append_kv";
}

bool is_quant(const Instance& instance) {
  const std::string& name = instance.operation();
  return name == "scaled_gemm" || name == "pack_weights" || name == "sparse_gemm" ||
         name == "compress_sparse" || name == "fused_moe";
}

bool is_conv(const Instance& instance) {
  return instance.operation().starts_with("conv_") || instance.operation() == "contraction";
}

std::vector<std::string> names_with_automatic(bool (*is_of_family)(const Instance&)) {
  std::vector<std::string> names;
  for (const Instance* instance : all_instances()) {
    if (!is_of_family(*instance)) continue;
    const std::string& name = instance->name();
    if (instance->traits().general) names.push_back(name.substr(0, name.rfind("general")) + "auto");
    names.push_back(name);
  }
  return names;
}

void expect_listed_and_described(const Problem& problem) {
  const std::string text = describe(problem);
  ASSERT_TRUE(takers_of(problem).at(1)->traits().general) << text;
  const Problem blank =
      std::visit([]<class P>(const P& /*alternative*/) { return Problem{P{}}; }, problem);
  const Problem again = problem_of(blank, text.substr(text.rfind(' ') + 1));
  ASSERT_EQ(describe(again), text);
  ASSERT_EQ(&select(again), &select(problem)) << text;

  alignas(256) static std::array<char, 1> memory;
  Problem placed = problem;
  sweep::with_fields(placed, [](auto& alternative) {
    sweep::for_each_tensor(alternative,
                           [](auto /*field*/, auto& tensor) { tensor.data = memory.data(); });
  });
  ASSERT_EQ(takers_of(placed), takers_of(problem)) << text;
  for (const Instance* instance : takers_of(problem))
    ASSERT_EQ(instance->workspace_bytes(placed), instance->workspace_bytes(problem)) << text;
}

std::string why_unlike(const OutputTensor& output, const std::vector<profiler::Expected>& answer) {
  const ck_tile::DeviceMem expected(answer.size() * sizeof(profiler::Expected));
  expected.ToDevice(answer.data());
  return profiler::why_wrong(output,
                             static_cast<const profiler::Expected*>(expected.GetDeviceBuffer()),
                             profiler::Overflow::saturates);
}

void expect_refused(const Problem& blank, const std::string& fields, const char* cause) {
  const Problem problem = problem_of(blank, fields);
  for (const Instance* instance : all_instances()) {
    ASSERT_THAT(instance->why_unsupported(problem), testing::HasSubstr(cause)) << fields;
    ASSERT_EQ(instance->workspace_bytes(problem), 0);
  }
}

void expect(const Problem& blank, const std::string& fields, const NamedValues& inputs,
            const NamedValues& outputs, double tolerance) {
  const SweepCase each(problem_of(blank, fields));
  for (const auto& [field, values] : inputs) each.set(field, values);
  for (const Instance* instance : takers_of(each.problem)) {
    each.run(*instance);
    for (const auto& [field, values] : outputs) {
      std::vector<double> found = each.get(field);
      found.resize(values.size());
      EXPECT_THAT(found, testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance), values))
          << instance->name() << ": " << field;
    }
  }
}

SweepCase::SweepCase(Problem shapes, int misalignment, Distribution distribution)
    : problem(std::move(shapes)) {
  const auto allocate = [&]<class Pointee>(std::string_view field, BasicTensor<Pointee>& tensor) {
    int64_t below = 0;
    int64_t above = 0;
    for (std::size_t d = 0; d < tensor.lengths.size(); ++d) {
      const int64_t reach = std::max<int64_t>(0, tensor.lengths[d] - 1) * tensor.strides[d];
      (reach < 0 ? below : above) += std::abs(reach);
    }
    const int64_t first = ck_tile::round_up(below, kGuard) + kGuard + misalignment;
    const int64_t count = first + above + kGuard;
    Buffer& buffer = buffers_.emplace_back(field, !std::is_const_v<Pointee>);
    buffer.memory.Realloc(count * size_of(tensor.type));
    buffer.whole = make_packed(buffer.memory.GetDeviceBuffer(), tensor.type, {count});
    buffer.tensor = {static_cast<char*>(buffer.whole.data) + first * size_of(tensor.type),
                     tensor.type, tensor.lengths, tensor.strides};
    tensor.data = buffer.tensor.data;
    fill(buffer.whole, Distribution::poison);
    if (!buffer.is_output) fill(buffer.tensor, distribution, buffers_.size());
  };
  sweep::with_fields(problem,
                     [&](auto& alternative) { sweep::for_each_tensor(alternative, allocate); });
  profiler::make_inputs_plausible(problem);
}

const SweepCase::Buffer& SweepCase::find(std::string_view field) const {
  return buffers_.at(std::ranges::find(buffers_, field, &Buffer::field) - buffers_.begin());
}

std::vector<double> SweepCase::get(std::string_view field) const {
  return profiler::download(find(field).tensor);
}

void SweepCase::set(std::string_view field, const std::vector<double>& values) const {
  std::vector<double> all = get(field);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = values.at(i % values.size());
  profiler::upload(all, as_input(find(field).tensor));
}

void SweepCase::fill_outputs(Distribution distribution) const {
  for (const Buffer& buffer : buffers_) {
    if (buffer.is_output) fill(buffer.tensor, distribution);
  }
}

std::vector<std::vector<char>> SweepCase::snapshot() const {
  fill_outputs();
  std::vector<std::vector<char>> all;
  all.reserve(buffers_.size());
  for (const Buffer& buffer : buffers_) all.push_back(bytes_of(buffer.memory));
  return all;
}

void SweepCase::run(const Instance& instance, bool has_workspace, Distribution outputs) const {
  constexpr int kOffset = kGuard + 1;
  const std::size_t bytes = has_workspace ? instance.workspace_bytes(problem) : 0;
  const ck_tile::DeviceMem workspace(bytes + 2 * std::size_t{kOffset});
  HIP_CHECK_ERROR(hipMemset(workspace.GetDeviceBuffer(), -1, workspace.GetBufferSize()));
  fill_outputs(outputs);
  instance.launch(problem, nullptr,
                  bytes == 0 ? nullptr : static_cast<char*>(workspace.GetDeviceBuffer()) + kOffset);
  std::vector<char> guards = bytes_of(workspace);
  guards.erase(guards.begin() + kOffset, guards.end() - kOffset);
  EXPECT_THAT(guards, testing::Each(static_cast<char>(-1))) << "around the workspace";
}

std::string SweepCase::why_wrong(const Instance& instance, bool has_workspace) const {
  const profiler::Answers answers = profiler::reference_of(problem);
  const auto before = snapshot();
  run(instance, has_workspace);
  for (const Buffer& buffer : buffers_) {
    if (!buffer.is_output) continue;
    const std::string why = why_unlike(buffer.tensor, answers.at(buffer.field));
    if (!why.empty()) return "in " + std::string(buffer.field) + ", " + why;
  }
  return snapshot() == before ? "" : "it wrote outside its outputs";
}

void expect_captured(const SweepCase& each, std::string_view input, std::string_view output) {
  hipStream_t stream{};
  HIP_CHECK_ERROR(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  for (const Instance* instance : takers_of(each.problem)) {
    const ck_tile::DeviceMem workspace(instance->workspace_bytes(each.problem));
    hipGraph_t graph{};
    hipGraphExec_t replay{};
    HIP_CHECK_ERROR(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    instance->launch(each.problem, stream, workspace.GetDeviceBuffer());
    HIP_CHECK_ERROR(hipStreamEndCapture(stream, &graph));
    HIP_CHECK_ERROR(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
    for (int round = 0; round < 2; ++round) {
      std::vector<double> values = each.get(input);
      std::ranges::rotate(values, values.begin() + 1);
      each.set(input, values);
      each.run(*instance);
      const std::vector<double> direct = each.get(output);
      each.fill_outputs();
      HIP_CHECK_ERROR(hipDeviceSynchronize());
      HIP_CHECK_ERROR(hipGraphLaunch(replay, stream));
      HIP_CHECK_ERROR(hipStreamSynchronize(stream));
      EXPECT_TRUE(each.get(output) == direct) << instance->name();
    }
    HIP_CHECK_ERROR(hipGraphExecDestroy(replay));
    HIP_CHECK_ERROR(hipGraphDestroy(graph));
  }
  HIP_CHECK_ERROR(hipStreamDestroy(stream));
}

}  // namespace ck::test
