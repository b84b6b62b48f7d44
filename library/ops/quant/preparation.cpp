// Packing and unpacking weights, and compressing a sparse matrix.
#include "ck_tile/ops/sparse/args.hpp"
#include "ops/quant/product.hpp"
#include "ops/quant/quantized.hpp"

namespace ck::quant {
namespace {

double microseconds_for(const InputTensor& matrix) {
  const auto elements = static_cast<double>(matrix.lengths[0] * matrix.lengths[1]);
  return estimate_microseconds(1, elements * size_of(matrix.type), 0.3, kMaxBlocks, 0);
}

}  // namespace

Draft plan(const PackWeightsProblem& p, const Kernel& kernel, Workspace& /*workspace*/) {
  using Args = ck_tile::PackWeightsArgs;
  constexpr int kUnscaledGroup = 1024;
  const int64_t k = p.weights.lengths[0];
  const int64_t n = p.weights.lengths[1];
  if (k == 0 || n == 0) return {};
  const int64_t of_scales = p.group_size == 0 ? k : std::min<int64_t>(p.group_size, k);
  const Args args{gemm::weights_view(p.weights),
                  p.weights.type,
                  packed_view(as_input(p.packed), k, n, p.format),
                  p.format,
                  !is_float8(p.packed.type),
                  p.scale ? gemm::output_view(*p.scale) : ck_tile::OutputView{},
                  p.scale ? static_cast<int>(of_scales) : kUnscaledGroup};
  const int blocks = blocks_for(ceil_div(n * ceil_div(k, args.group_size), Args::kThreads / 32));
  return {.microseconds = microseconds_for(p.weights),
          .record = [&kernel, args, blocks, packed = p.packed.data](Launches& launches) {
            if (args.to.preshuffled) {
              const int64_t rows = ck_tile::round_up(args.to.rows, ck_tile::kPreshuffledRows);
              launches.fill(packed, 0, rows * args.to.row_stride);
            }
            launches.add(kernel.image, args, blocks);
          }};
}

Draft plan(const UnpackWeightsProblem& p, const Kernel& kernel, Workspace& /*workspace*/) {
  if (is_empty(p.weights)) return {};
  const ck_tile::OutputView to = gemm::output_view(p.weights);
  const ck_tile::UnpackArgs args{Quantized::of(p).view(),
                                 {to.data, to.cols, to.rows, to.col_stride, to.row_stride},
                                 p.weights.type};
  return {.microseconds = microseconds_for(as_input(p.weights)),
          .record = one_launch(kernel.image, args, blocks_for(to.cols))};
}

Draft plan(const CompressProblem& p, const Kernel& kernel, Workspace& /*workspace*/) {
  using Args = ck_tile::CompressArgs;
  const Args args{gemm::activations_view(p.a), gemm::output_view(p.values),
                  static_cast<std::uint32_t*>(p.positions.data),
                  p.violation ? static_cast<std::uint32_t*>(p.violation->data) : nullptr};
  const int64_t in_band = p.positions.lengths[1] * p.positions.lengths[2];
  const int64_t words = p.positions.lengths[0] * in_band;
  // A sparse GEMM asks only for the row.
  const int64_t reported = p.violation ? p.violation->lengths[0] : 0;
  return {.microseconds = microseconds_for(p.a),
          .record = [&kernel, args, in_band, words, reported](Launches& launches) {
            if (reported > 0) launches.fill(args.violation, -1, reported * sizeof(int));
            launches.add(kernel.image, args, blocks_for(ceil_div(words, Args::kThreads)));
            if (reported < 2) return;
            Args again = args;
            again.finds_column = true;
            launches.add(kernel.image, again, blocks_for(ceil_div(in_band, Args::kThreads)));
          }};
}

}  // namespace ck::quant
