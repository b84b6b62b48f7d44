#include "ops/gemm/common_epilogue.hpp"

#include <cstdlib>
#include <span>

#include "ck_tile/ops/gemm/hopper/layout.hpp"
namespace ck::gemm {
namespace {

using ck_tile::Activation;
using ck_tile::CommonEpilogueArgs;
using ck_tile::DAccess;
using ck_tile::DView;
using ck_tile::StepArgs;
using ck_tile::StepKind;

class Matcher {
 public:
  Matcher(std::int64_t cols, const ck_tile::GemmSpec& spec) : cols_(cols), spec_(spec) {}

  const CommonEpilogueArgs& args() const { return args_; }

  bool take(const StepArgs& step, const DView& d) {
    if (args_.activation != Activation::none) return false;
    args_.is_present = true;
    const auto alpha = static_cast<float>(step.alpha);
    switch (step.kind) {
      case StepKind::scale:
        args_.alpha *= alpha;
        if (args_.bias.data != nullptr) args_.bias_factor *= alpha;
        args_.beta *= alpha;
        return true;
      case StepKind::multiply:
        return take_scale(d);
      case StepKind::add:
        return take_addend(d, alpha);
      case StepKind::relu:
        args_.activation = step.gamma != 0 ? Activation::relu : Activation::relu_dropping_nan;
        return true;
      case StepKind::gelu:
        args_.activation = Activation::gelu;
        return true;
      case StepKind::silu:
        args_.activation = Activation::swish;
        args_.linear = alpha;
        return true;
      case StepKind::fast_gelu:
        args_.activation = Activation::swish;
        args_.linear = ck_tile::kFastGeluLinear;
        args_.cubic = ck_tile::kFastGeluCubic;
        return true;
      default:
        return false;
    }
  }

 private:
  DView oriented(const DView& d) const { return spec_.config.swap ? d.transposed() : d; }

  bool is_vector(const DView& d) const {
    constexpr std::int64_t kLongestStride = (1 << 29) - 1;
    return (d.row_stride == 0 || d.col_stride == 0) &&
           std::abs(d.row_stride + d.col_stride) <= kLongestStride &&
           (d.type == ck_tile::DataType::f32 || d.type == spec_.types.c);
  }

  bool take_scale(const DView& d) {
    if (has_addend_ || !is_vector(d)) return false;
    const DView vector = oriented(d);
    int slot = vector.col_stride != 0 ? CommonEpilogueArgs::kByColumn : CommonEpilogueArgs::kByRow;
    // A single number fits either slot.
    if (vector.row_stride == 0 && args_.scales[slot].data != nullptr)
      slot = CommonEpilogueArgs::kByColumn;
    if (args_.scales[slot].data != nullptr) return false;
    args_.scales[slot] = vector;
    return true;
  }

  bool take_addend(const DView& d, float factor) {
    has_addend_ = true;
    if (args_.bias.data == nullptr && is_vector(d)) {
      args_.bias = oriented(d);
      args_.bias_factor = factor;
      return true;
    }
    const bool needs_pairs = is_hopper(spec_.config) && !spec_.config.swap;
    if (args_.residual.data != nullptr || d.type != spec_.types.c ||
        !takes_residual(as_computed(spec_)) ||
        (needs_pairs && access_of(d, cols_, spec_) != DAccess::pairs)) {
      return false;
    }
    args_.residual = oriented(d);
    args_.beta = factor;
    return true;
  }

  std::int64_t cols_;
  const ck_tile::GemmSpec& spec_;
  CommonEpilogueArgs args_;
  bool has_addend_ = false;
};

}  // namespace

std::optional<CommonEpilogueArgs> as_common_epilogue(const ck_tile::FusionArgs& fusion,
                                                     std::int64_t cols,
                                                     const ck_tile::GemmSpec& spec) {
  const ck_tile::StepList& list = fusion.steps;
  if (list.has_second[0] || list.has_second[1]) return {};
  Matcher matcher(cols, spec);
  for (const StepArgs& step : std::span(&list.steps[0], list.count)) {
    if (!matcher.take(step, fusion.tensors.ds[reads_a_d(step.kind) ? step.d : 0])) return {};
  }
  return matcher.args();
}

DAccess access_of(const DView& d, std::int64_t cols, const ck_tile::GemmSpec& spec) {
  if ((spec.config.swap ? d.row_stride : d.col_stride) == 0) return DAccess::per_row;
  const bool is_even = (cols | d.row_stride | d.batch_stride) % 2 == 0;
  return !spec.config.swap && d.col_stride == 1 && is_even &&
                 ck_tile::is_aligned(d.data, 2 * size_of(d.type))
             ? DAccess::pairs
             : DAccess::any;
}

}  // namespace ck::gemm
