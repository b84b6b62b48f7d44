// Convolutions whose channels are few, ragged or not last. In a copy with padded lines, the pixels
// under one line of the window are an aligned run. They serve as the channels of a window that is
// one pixel wide.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "conv/arguments.hpp"
#include "conv/cost.hpp"
#include "conv/kernels.hpp"
#include "conv/parts.hpp"
#include "conv/plan.hpp"
#include "gemm/repack.hpp"
#include "tensors.hpp"

namespace ck::conv {
namespace {

using ck_tile::ceil_div;
using ck_tile::Divisor;
using ck_tile::kChunkBytes;
using ck_tile::round_up;
using sweep::Kernel;

constexpr int kChannelDim = kLeadingDims - 1;

/// A tensor with packed lines of `pixels`, of which `runs` runs start `step` pixels apart.
struct Lines {
  int64_t padded_channels;
  int64_t run_pixels;
  int64_t runs = 1;
  int64_t step = 0;
  int64_t left_pad = 0;

  int64_t pixels() const { return (runs - 1) * step + run_pixels; }

  double bytes_for(const std::vector<int64_t>& lengths, DataType type) const {
    double bytes =
        static_cast<double>(pixels()) * static_cast<double>(padded_channels) * size_of(type) +
        kChunkBytes;
    for (std::size_t d = 0; d + 1 < lengths.size(); ++d)
      bytes *= d == kChannelDim ? 1 : static_cast<double>(lengths[d]);
    return bytes;
  }
};

/// A tensor in the workspace, whose channels are the runs of its lines.
class Copy {
 public:
  /// Each line is rounded up to a multiple of `unit` elements.
  Copy(const InputTensor& original, const Lines& lines, int unit)
      : view_{nullptr, original.type, original.lengths, original.strides} {
    args_.from = original.data;
    args_.padded_channels = Divisor::of(lines.padded_channels);
    args_.left_pad = static_cast<int>(lines.left_pad);
    args_.channels = static_cast<int>(original.lengths[kChannelDim]);
    args_.pixels = static_cast<int>(original.lengths.back());
    args_.channel_stride = stride_of(original, kChannelDim);
    args_.pixel_stride = stride_of(original, original.lengths.size() - 1);

    view_.lengths[kChannelDim] = lines.run_pixels * lines.padded_channels;
    view_.strides[kChannelDim] = 1;
    view_.lengths.back() = lines.runs;
    view_.strides.back() = lines.step * lines.padded_channels;
    elements_ = round_up<int64_t>(lines.pixels() * lines.padded_channels, unit);
    args_.line_chunks = Divisor::of(elements_ / unit);
    for (int i = 0, d = static_cast<int>(view_.lengths.size()) - 2; i < 4; ++i, --d) {
      if (d == kChannelDim) --d;
      args_.outer_lengths[i] = Divisor::of(d < 0 ? 1 : original.lengths[d]);
      if (d < 0) continue;
      args_.outer_strides[i] = original.strides[d];
      view_.strides[d] = std::exchange(elements_, elements_ * original.lengths[d]);
    }
    args_.items = static_cast<int>(elements_ / unit);
  }

  std::size_t bytes() const { return round_up<std::size_t>(elements_ * size_of(view_.type), 256); }
  OutputTensor at(char* workspace, std::size_t offset = 0) const {
    return {moved(workspace, DataType::i8, offset), view_.type, view_.lengths, view_.strides};
  }

  void fill(char* place, hipStream_t stream) const {
    ck_tile::PadLinesArgs args = args_;
    args.to = place;
    const ck_tile::KernelImage padder = line_padder(view_.type);
    launch_kernel(padder, &args, stream, ceil_div(args.items, padder.threads));
  }

 private:
  InputTensor view_;
  ck_tile::PadLinesArgs args_{};
  int64_t elements_;
};

Window one_pixel_wide(Window window) {
  window.lengths.back() = window.strides.back() = window.dilations.back() = 1;
  window.left_pads.back() = 0;
  return window;
}

int chunk_of(const InputTensor& tensor) { return kChunkBytes / size_of(tensor.type); }

/// A copy would gain nothing, and clients size one workspace for all instances that accept.
bool is_fit(const InputTensor& tensor) {
  const int64_t channels = tensor.lengths[kChannelDim];
  return tensor.strides[kChannelDim] == 1 && channels % chunk_of(tensor) == 0 && channels >= 32;
}

/// The workspace holds x and then w.
struct Forward {
  ConvProblem problem;
  Copy x;
  Copy w;

  Forward(const ConvProblem& p, const Lines& images, const Lines& filters)
      : problem(p), x(p.x, images, chunk_of(p.x)), w(p.w, filters, chunk_of(p.w)) {}

  ConvProblem on(char* workspace) const {
    return {as_input(x.at(workspace)), as_input(w.at(workspace, x.bytes())), problem.y,
            one_pixel_wide(problem.window), problem.options};
  }
  void enqueue(const sweep::Plan& inner, hipStream_t stream, char* workspace) const {
    w.fill(workspace + x.bytes(), stream);
    x.fill(workspace, stream);
    inner.enqueue(stream, workspace + x.bytes() + w.bytes());
  }
};

/// The workspace holds x, and then the sums of dw with their channels padded.
struct BackwardWeight {
  ConvBackwardWeightProblem problem;
  Copy x;
  Copy w;
  int64_t padded_channels;

  BackwardWeight(const ConvBackwardWeightProblem& p, const Lines& images, const Lines& filters)
      : problem(p),
        x(p.x, images, chunk_of(p.x)),
        w({nullptr, DataType::f32, p.dw.lengths, p.dw.strides}, filters, 1),
        padded_channels(filters.padded_channels) {}

  ConvBackwardWeightProblem on(char* workspace) const {
    ProductOptions bare = problem.options;
    bare.ds.clear();
    bare.epilogue.clear();
    return {problem.dy, as_input(x.at(workspace)), w.at(workspace, x.bytes()),
            one_pixel_wide(problem.window), bare};
  }
  void enqueue(const sweep::Plan& inner, hipStream_t stream, char* workspace) const {
    x.fill(workspace, stream);
    inner.enqueue(stream, workspace + x.bytes() + w.bytes());

    // The columns are listed as the channels, if there are several, and then from the slowest on.
    const Lowered lowered = lower(problem);
    MappedGemm sums = lowered.gemms.front();
    std::vector<Dim>& cols = sums.dims[kCols];
    const int64_t channels = problem.dw.lengths[kChannelDim];
    if (channels == 1) cols.insert(cols.begin(), Dim{});
    std::reverse(cols.begin() + 1, cols.end());
    for (std::vector<Dim>& dims : sums.dims) dims.resize(std::max<std::size_t>(dims.size(), 1));
    ck_tile::ImplicitGemmArgs args = arguments_of(lowered, sums, false);
    args.part_padding = static_cast<int>(padded_channels - channels);
    add_parts(args, workspace + x.bytes(), DataType::f32, stream);
  }
};

template <class Pass, class P, class Weights>
sweep::Plan plan_pass(const P& p, const Weights& w, const std::vector<int64_t>& positions,
                      const Kernel& kernel) {
  const Window& window = p.window;
  const int64_t taps = window.lengths.back();
  if (taps > 1 && window.dilations.back() != 1) return {"it takes no dilation along the width"};
  for (const auto* lengths : {&p.x.lengths, &w.lengths, &positions}) {
    if (std::ranges::count(*lengths, 0) > 0) return {"it takes no empty tensor"};
  }

  // Each run starts at a chunk. Only TMA can end one elsewhere.
  const int64_t step = positions.back() == 1 ? 0 : window.strides.back();
  const int64_t chunk = chunk_of(p.x);
  const int64_t unit = chunk / std::gcd(chunk, std::gcd(step, kernel.is_for_hopper() ? 0 : taps));
  const Lines filters{round_up(p.x.lengths[kChannelDim], unit), taps};
  const Lines images{filters.padded_channels, taps, positions.back(), step,
                     window.left_pads.back()};
  const double bytes =
      images.bytes_for(p.x.lengths, p.x.type) + filters.bytes_for(w.lengths, DataType::f32);
  if (bytes > gemm::kLargestCopy)
    return {fmt::format("its copies would take more than {} MiB", gemm::kLargestCopy >> 20)};

  const Pass pass(p, images, filters);
  const auto plan_on = [pass, &kernel](char* workspace) {
    const P repacked = pass.on(workspace);
    return plan_in_place(lower(repacked), kernel, true);
  };
  sweep::Plan plan = plan_on(nullptr);
  if (!plan.refusal.empty()) return plan;
  plan.workspace_bytes += pass.x.bytes() + pass.w.bytes();
  plan.microseconds += padding_microseconds(bytes);
  plan.enqueue = [pass, plan_on](hipStream_t stream, char* workspace) {
    pass.enqueue(plan_on(workspace), stream, workspace);
  };
  return plan;
}

}  // namespace

sweep::Plan plan_repacked(const Problem& problem, const Kernel& kernel) {
  constexpr const char* kNeedless = "it is for channels that are few, ragged or not last";
  if (const auto* p = std::get_if<ConvProblem>(&problem)) {
    if (is_fit(p->x) && is_fit(p->w)) return {kNeedless};
    return plan_pass<Forward>(*p, p->w, p->y.lengths, kernel);
  }
  const auto& p = std::get<ConvBackwardWeightProblem>(problem);
  if (is_fit(p.x)) return {kNeedless};
  return plan_pass<BackwardWeight>(p, p.dw, p.dy.lengths, kernel);
}

}  // namespace ck::conv
