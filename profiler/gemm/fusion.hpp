// The arguments that give a GEMM an epilogue.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ck/instance.hpp"
#include "profiler/arguments.hpp"

namespace ck::profiler {

inline constexpr Parameter kEpilogue{
    "", "--epilogue",
    "A C++ expression of acc and d0 to d3, compiled at run time: 'gelu(acc + d0) * d1'"};
inline constexpr Parameter kSteps{"", "--steps",
                                  "Built-in steps, with their D and parameters: add:d0,clip:0:6"};
inline constexpr Parameter kDs{"", "--ds",
                               "Each D as [TYPE:]SHAPE, where SHAPE is mn, nm (column-major), n, m "
                               "or 1 (default: mn, of C's type)"};
inline constexpr Parameter kGate{
    "", "--gate", "The activation of a gate, such as silu. B and the Ds then have 2 N columns"};
inline constexpr Parameter kCompileFor{
    "", "--compile-for",
    "Run nothing, and fill the cache with the epilogue's kernels for this target. It needs no GPU"};
inline constexpr Parameter kRowMeans{"", "--row-means",
                                     "Also take the means of C's rows and of their squares", true};
inline constexpr Parameter kLayerNorm{"", "--layer-norm", "Then normalise the rows of C", true};
inline constexpr Parameter kStrideD0{
    "StrideD0", "--stride-d0", "Leading dimension of D0; 0 makes it a vector (default -1: packed)"};
inline constexpr Parameter kStrideD1{"StrideD1", "--stride-d1", "The same for D1"};
inline constexpr Parameter kSumFactor{"alpha", "--alpha", "The factor of the product (default 1)"};
inline constexpr Parameter kDFactor{"beta", "--beta", "The factor of D (default 1)"};

struct DShape {
  MatrixKind kind;
  bool has_rows = true;
  bool has_columns = true;
  /// Of a matrix. Below 0, it is packed.
  std::int64_t leading = -1;
};

struct FusionRequest {
  std::vector<EpilogueStep> steps = {};
  std::vector<DShape> ds = {};
  bool row_means = false;
  bool layer_norm = false;
  std::optional<EpilogueStep> gate = {};

  bool is_fused() const { return !steps.empty() || !ds.empty() || row_means || layer_norm || gate; }
};

/// The epilogue that one of CK's operations stands for.
struct FixedFusion {
  /// As `--steps` takes them. Null for an operation that takes that flag itself.
  const char* steps = nullptr;
  /// D0 is a vector over N that has no stride argument, and kStrideD0 is that of D1.
  bool has_bias = false;
  bool row_means = false;
  bool layer_norm = false;
  /// The Ds scale columns and rows, and D1 is column-major.
  bool has_scales = false;
};

FusionRequest read_fusion(const Arguments& arguments, const FixedFusion& fixed, DataType d_type);

/// Does what `kCompileFor` asks, like each of these instances, and prints the new ones' names.
void compile_for_target(const Arguments& arguments, const Problem& problem,
                        const std::vector<const Instance*>& instances);

/// Such as "add:d1:0.5". `next_d` is what a step reads that names no D.
EpilogueStep read_step(const std::string& text, int& next_d);

}  // namespace ck::profiler
