// Convolutions and tensor contractions: sums of products over several dimensions. See
// docs/convolution.md.
#pragma once

#include <optional>
#include <vector>

#include "ck/problems/epilogue.hpp"
#include "ck/problems/fields.hpp"
#include "ck/problems/map.hpp"
#include "ck/tensor.hpp"

namespace ck {

/// What any of the problems below may add. Their first tensor is A, and their second B.
struct ProductOptions {
  /// Up to five, of the output's rank. Each broadcasts where its length is 1, and may be the output
  /// itself.
  std::vector<InputTensor> ds = {};
  /// Built-in steps, applied in order to each complete sum.
  std::vector<EpilogueStep> epilogue = {};
  /// What A and B are rounded to before they are multiplied. By default, their own types.
  std::optional<DataType> a_compute = {};
  std::optional<DataType> b_compute = {};
  /// With one, the operand is `a_scale` * A + `a_addend`. It has A's type, lengths and strides.
  std::optional<InputTensor> a_addend = {};
  std::optional<InputTensor> b_addend = {};
  double a_scale = 1;
  double b_scale = 1;
  /// A wish to cut each sum into this many parts. Below 1, the instance chooses.
  int split_k = 0;
};
CK_FIELDS(ProductOptions, "", ds, epilogue, a_compute, b_compute, a_addend, b_addend, a_scale,
          b_scale, split_k)

// In all three passes, whatever their strides, the tensors have these dimensions:
//   x, dx  [groups, batch, input channels of a group, image...]
//   w, dw  [groups, output channels of a group, input channels of a group, window's lengths...]
//   y, dy  [groups, batch, output channels of a group, positions...]

/// The filter is not flipped, and what lies outside the image is 0.
struct ConvProblem {
  InputTensor x = {};
  InputTensor w = {};
  OutputTensor y = {};
  Window window = {};
  ProductOptions options = {};
};
CK_FIELDS(ConvProblem, "conv_fwd", x, w, y, window, options)

/// The gradient of a convolution's input. An element that no window reads has the sum 0.
struct ConvBackwardDataProblem {
  InputTensor dy = {};
  InputTensor w = {};
  OutputTensor dx = {};
  Window window = {};
  ProductOptions options = {};
};
CK_FIELDS(ConvBackwardDataProblem, "conv_bwd_data", dy, w, dx, window, options)

/// The gradient of a convolution's weights.
struct ConvBackwardWeightProblem {
  InputTensor dy = {};
  InputTensor x = {};
  OutputTensor dw = {};
  Window window = {};
  ProductOptions options = {};
};
CK_FIELDS(ConvBackwardWeightProblem, "conv_bwd_weight", dy, x, dw, window, options)

/// C[Gs, Ms, Ns] = the sum over the Ks of A[Gs, Ms, Ks] B[Gs, Ns, Ks]. Each of the four lists has
/// up to six dimensions, and may be empty.
struct ContractionProblem {
  InputTensor a = {};
  InputTensor b = {};
  OutputTensor c = {};
  /// The count of the Gs. The other counts follow from the tensors' ranks.
  int batch_rank = 0;
  ProductOptions options = {};
};
CK_FIELDS(ContractionProblem, "contraction", a, b, c, batch_rank, options)

}  // namespace ck
