#include "profiler/gemm/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "ck/compile.hpp"

namespace ck::profiler {
namespace {

using std::int64_t;

constexpr Range kSize{.lowest = 0};
constexpr Range kBatchStride{.highest = int64_t{1} << 62};

GemmKind read_kind(const Arguments& arguments, const Types& types) {
  GemmKind kind{.a = types.a, .b = types.b, .c = types.c, .compute_type = types.a_compute};
  const std::size_t layout = arguments.choice(kLayout, {"tt", "tn", "nt", "nn"}, 1);
  kind.a_layout = layout / 2 == 0 ? MatrixLayout::row_major : MatrixLayout::column_major;
  kind.b_layout = layout % 2 == 0 ? MatrixLayout::row_major : MatrixLayout::column_major;
  if (arguments.has(kPreshuffle)) kind.b_packing = Packing::preshuffled;
  return kind;
}

/// The leading dimension and the batch stride of one matrix, whose defaults are packed.
std::pair<int64_t, int64_t> strides_of(int64_t rows, int64_t columns, MatrixLayout layout,
                                       int64_t leading, int64_t batch_stride) {
  if (layout == MatrixLayout::column_major) std::swap(rows, columns);
  if (leading < 0) leading = columns;
  return {leading, batch_stride < 0 ? rows * leading : batch_stride};
}

void reject_overlapping_output(const Arguments& arguments, GemmShape shape) {
  const bool transposed = shape.c_layout == MatrixLayout::column_major;
  if (transposed) std::swap(shape.m, shape.n);
  const int64_t batch = shape.batch.value_or(1);
  if (shape.m == 0 || shape.n == 0 || batch == 0) return;
  if (shape.m > 1 && shape.leading.c < shape.n) {
    arguments.reject(
        kStrideC, fmt::format("{} of C would overlap, as {} is {}", transposed ? "columns" : "rows",
                              transposed ? "M" : "N", shape.n));
  }
  // The matrices follow one another, or their rows interleave.
  const int64_t stride = shape.batch_strides.c;
  if (batch == 1 || stride >= (shape.m - 1) * shape.leading.c + shape.n) return;
  if (stride < shape.n || stride > (shape.leading.c - shape.n) / (batch - 1)) {
    arguments.reject(kBatchStrideC, "the matrices of C would overlap");
  }
}

std::vector<GemmShape> read_shapes(const Arguments& arguments, const GemmDialect& dialect,
                                   const GemmKind& kind) {
  // A grouped operation takes lists, in which a single entry serves every group.
  std::map<const Parameter*, std::vector<int64_t>> lists;
  for (const Parameter* size : {&kM, &kN, &kK}) lists[size] = arguments.integers(*size, kSize);
  for (const Parameter* stride : {&kStrideA, &kStrideB, &kStrideC}) {
    lists[stride] = arguments.has(*stride) ? arguments.integers(*stride, {}) : std::vector{-1L};
    if (dialect.is_classic_stream_k) std::ranges::replace(lists[stride], 0, -1);
  }
  std::size_t count = 1;
  for (const auto& [parameter, list] : lists) count = std::max(count, list.size());
  for (auto& [parameter, list] : lists) {
    if (list.size() == 1) {
      list.assign(count, int64_t{list[0]});
    } else if (dialect.grouping == Grouping::single) {
      arguments.reject(*parameter, "expected one number");
    } else if (list.size() != count) {
      arguments.reject(*parameter, fmt::format("expected {} entries, or one for all", count));
    }
  }

  std::vector<GemmShape> shapes;
  for (std::size_t i = 0; i < count; ++i) {
    GemmShape& shape = shapes.emplace_back(GemmShape{lists[&kM][i], lists[&kN][i], lists[&kK][i]});
    if (dialect.needs_batch || arguments.has(kBatch))
      shape.batch = arguments.integer(kBatch, kSize);
    if (arguments.choice(kLayoutC, {"t", "n"}, 0) == 1) shape.c_layout = MatrixLayout::column_major;
    const auto batch_stride = [&](const Parameter& parameter) {
      if (!shape.batch && arguments.has(parameter)) arguments.reject(parameter, "needs --batch");
      return arguments.integer(parameter, kBatchStride, -1);
    };
    std::tie(shape.leading.a, shape.batch_strides.a) = strides_of(
        shape.m, shape.k, kind.a_layout, lists[&kStrideA][i], batch_stride(kBatchStrideA));
    std::tie(shape.leading.b, shape.batch_strides.b) =
        strides_of(shape.k, shape.n * (arguments.has(kGate) ? 2 : 1), kind.b_layout,
                   lists[&kStrideB][i], batch_stride(kBatchStrideB));
    std::tie(shape.leading.c, shape.batch_strides.c) = strides_of(
        shape.m, shape.n, shape.c_layout, lists[&kStrideC][i], batch_stride(kBatchStrideC));
    reject_overlapping_output(arguments, shape);
  }
  return shapes;
}

std::vector<GemmHints> read_hints(const Arguments& arguments, const GemmDialect& dialect) {
  const GemmHints defaults;
  std::vector<int> splits{defaults.split_k};
  if (arguments.has(kSplitK) ||
      (arguments.is_positional() && dialect.shown_hints == ShownHints::split_k)) {
    splits = {static_cast<int>(arguments.integer(kSplitK, {}, 1))};
    if (splits[0] <= 0) splits = dialect.split_k_sweep;
  }

  std::vector<int> streams{defaults.stream_k};
  auto blocks = static_cast<int>(arguments.integer(kGridSize, {}, defaults.stream_k_blocks));
  if (dialect.is_classic_stream_k) {
    // Scripts write -1 as CK's unsigned 32-bit number too.
    blocks = static_cast<int>(
        arguments.integer(kStreamKBlocks, {-1, std::numeric_limits<std::uint32_t>::max()}, -1));
    streams = {blocks == 0 ? 0 : 1};
  } else if (arguments.has(kStreamK)) {
    streams = {static_cast<int>(arguments.integer(kStreamK, {.lowest = -1}))};
    if (streams[0] < 0) streams = {0, 1, 2, 3, 4};
  }

  std::vector<GemmHints> hints;
  for (const int split : splits) {
    for (const int stream : streams) hints.push_back({split, stream, blocks});
  }
  return hints;
}

/// So that a fault in it is reported once, and before the reference meets it.
void check_epilogue(const Arguments& arguments, const Problem& problem) {
  if (const std::string why = why_invalid(problem); !why.empty()) throw std::invalid_argument(why);
  if (!arguments.has(kEpilogue) || arguments.has(kCompileFor) || !why_device_unusable().empty())
    return;
  try {
    compile(problem);
  } catch (const std::runtime_error& error) {
    arguments.reject(kEpilogue, error.what());
  }
}

}  // namespace

std::unique_ptr<Workload> read_gemm(const Arguments& arguments, const GemmDialect& dialect) {
  const Types types = read_product_types(arguments, kType, dialect.type_codes);
  const GemmKind kind = read_kind(arguments, types);
  if (arguments.has(kPreshuffle) && arguments.has(kBatch)) {
    arguments.reject(kPreshuffle, "a batch cannot be preshuffled");
  }
  // CK's operations have Ds of f32 beside 8-bit floats, and as the scales of a bf16 output.
  const bool has_f32_ds = (dialect.fusion.steps != nullptr && ck_tile::is_float8(kind.b)) ||
                          (dialect.fusion.has_scales && kind.c == DataType::bf16);
  const FusionRequest fusion =
      read_fusion(arguments, dialect.fusion, has_f32_ds ? DataType::f32 : kind.c);
  if (fusion.is_fused() && arguments.has(kPeer))
    arguments.reject(kPeer, "a BLAS has no such epilogue");
  if (dialect.grouping == Grouping::on_device &&
      std::ranges::any_of(fusion.ds,
                          [](const DShape& d) { return !d.has_rows && !d.has_columns; })) {
    arguments.reject(kDs, "a table of groups cannot describe a scalar");
  }
  std::unique_ptr<Workload> workload = make_gemm_workload(
      {.kind = kind,
       .grouping = dialect.grouping,
       .shapes = read_shapes(arguments, dialect, kind),
       .hints = read_hints(arguments, dialect),
       .shown_hints = dialect.shown_hints,
       .long_summary = dialect.long_summary,
       .inputs_fit_tf32 = arguments.has(kPeer) && kind.compute_type == DataType::tf32,
       .fusion = fusion,
       .says_e = dialect.fusion.has_scales,
       .says_batch = dialect.needs_batch});
  if (workload->instances.empty()) {
    arguments.reject(kType, fmt::format("this build has no {}instance for {}{}",
                                        fusion.is_fused() ? "fused " : "", describe_types(types),
                                        arguments.has(kPreshuffle) ? " with --preshuffle" : ""));
  }
  if (fusion.is_fused()) check_epilogue(arguments, workload->problem_without_data(0));
  workload->size_arguments =
      arguments.describe_given({&kM, &kN, &kK, &kStrideA, &kStrideB, &kStrideC, &kBatch,
                                &kBatchStrideA, &kBatchStrideB, &kBatchStrideC});
  return workload;
}

}  // namespace ck::profiler
