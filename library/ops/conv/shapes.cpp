#include "ops/conv/shapes.hpp"

#include <fmt/format.h>

#include "ops/conv/lowering.hpp"
#include "ops/gemm/fusion.hpp"
#include "ops/windows.hpp"
#include "runtime/require.hpp"

namespace ck::conv {
namespace {

void check_operand(const char* name, const InputTensor& operand,
                   const std::optional<InputTensor>& addend, std::optional<DataType> compute) {
  require(
      !compute || compute == operand.type ||
          (compute <= DataType::bf8_fnuz && compute != DataType::i8 && compute != DataType::i32),
      "{}_compute must be a float type, or the operand's own", name);
  if (!addend) return;
  bool is_alike = addend->type == operand.type && addend->lengths == operand.lengths;
  for (std::size_t d = 0; d < operand.lengths.size() && is_alike; ++d)
    is_alike = operand.lengths[d] <= 1 || addend->strides[d] == operand.strides[d];
  require(is_alike, "{}_addend needs the operand's type, lengths and strides", name);
}

/// What all four problems share. Their shapes agree.
template <class P>
void check_product(const P& p, const OutputTensor& output) {
  const ProductOptions& options = p.options;
  require(
      options.ds.size() <= ck_tile::kMaxProductDs && options.epilogue.size() <= ck_tile::kMaxSteps,
      "an epilogue takes up to {} Ds and {} steps", ck_tile::kMaxProductDs, ck_tile::kMaxSteps);
  for (const InputTensor& d : options.ds) require_shape("a D", d, output.lengths);
  for (const EpilogueStep& step : options.epilogue) {
    const std::string why = gemm::why_step_invalid(step, std::ssize(options.ds));
    require(why.empty(), "step {}: {}", &step - options.epilogue.data(), why);
    require(!is_text(step.kind), "only a GEMM takes a step as text");
  }
  const Lowered lowered = lower(p);
  check_operand("a", *lowered.operands[kA], options.a_addend, options.a_compute);
  check_operand("b", *lowered.operands[kB], options.b_addend, options.b_compute);
  for (const MappedGemm& gemm : lowered.gemms) {
    for (const Index index : {kBatch, kRows, kCols, kDepth}) {
      require(gemm.size(index) <= ck_tile::Axes::kMaxSize,
              "as a GEMM it has {} batches of {} x {} x {}, and the limit of each is 2^30",
              gemm.size(kBatch), gemm.size(kRows), gemm.size(kCols), gemm.size(kDepth));
    }
  }
}

void check_shapes(const Window& window, const Lengths& x, const Lengths& w, const Lengths& y) {
  const std::size_t rank = window.lengths.size() + 3;
  require(x.size() == rank && w.size() == rank && y.size() == rank,
          "with a window of {} dimensions the tensors need {}, and they have {}, {} and {}",
          window.lengths.size(), rank, x.size(), w.size(), y.size());
  require(x[0] == w[0] && x[0] == y[0],
          "the input has {} groups, the weights have {} and the output has {}", x[0], w[0], y[0]);
  require(x[1] == y[1], "the input has a batch of {}, and the output one of {}", x[1], y[1]);
  require(x[2] == w[2], "a group has {} channels in the input, and the weights take {}", x[2],
          w[2]);
  require(y[2] == w[1], "a group has {} channels in the output, and the weights give {}", y[2],
          w[1]);
  const auto spatial = [](const Lengths& all) { return Lengths(all.begin() + 3, all.end()); };
  require(spatial(w) == window.lengths, "the filter is [{}], and the window [{}]",
          fmt::join(w.begin() + 3, w.end(), " x "), fmt::join(window.lengths, " x "));
  check_windows(window, spatial(x), spatial(y), false);

  // The coordinates of a pixel must fit one word.
  double reach = 1;
  for (std::size_t s = 0; s < window.lengths.size(); ++s) {
    reach *= static_cast<double>(1 + x[3 + s] + window.left_pads[s] +
                                 y[3 + s] * std::max<int64_t>(window.strides[s], 1) +
                                 window.lengths[s] * window.dilations[s]);
  }
  require(reach <= 0x1p50, "the image, its pads and its windows span more than 2^50 pixels");
}

}  // namespace

void check(const ConvProblem& p) {
  check_shapes(p.window, p.x.lengths, p.w.lengths, p.y.lengths);
  check_product(p, p.y);
}

void check(const ConvBackwardDataProblem& p) {
  check_shapes(p.window, p.dx.lengths, p.w.lengths, p.dy.lengths);
  check_product(p, p.dx);
}

void check(const ConvBackwardWeightProblem& p) {
  check_shapes(p.window, p.x.lengths, p.dw.lengths, p.dy.lengths);
  check_product(p, p.dw);
}

void check(const ContractionProblem& p) {
  const auto fits = [](int rank) { return rank >= 0 && rank <= ck_tile::Axes::kMaxRank; };
  const Lengths& a = p.a.lengths;
  const Lengths& b = p.b.lengths;
  require(fits(p.batch_rank) && std::ranges::all_of(ranks_of(p), fits),
          "tensors of {}, {} and {} dimensions, {} of them Gs, do not make lists of 0 to 6 Gs, Ms, "
          "Ns and Ks",
          a.size(), b.size(), p.c.lengths.size(), p.batch_rank);
  const auto [g, m, n, k] = ranks_of(p);
  require(std::equal(a.begin(), a.begin() + g, b.begin()) &&
              std::equal(a.end() - k, a.end(), b.end() - k),
          "a is [{}] and b is [{}], but they must share their first {} and last {} lengths",
          fmt::join(a, " x "), fmt::join(b, " x "), g, k);
  Lengths c(a.begin(), a.begin() + g + m);
  c.insert(c.end(), b.begin() + g, b.begin() + g + n);
  require_shape("c", p.c, c);
  check_product(p, p.c);
}

}  // namespace ck::conv
