// im2col and col2im. A row of the matrix is (n, position), and a column (tap, c).
#pragma once

#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"

namespace ck::conv_tensor_rearrange_op {

struct ImageToColumn {
  static constexpr const char* name = "Image to Column";
};
struct ColumnToImage {
  static constexpr const char* name = "Column to Image";
};

}  // namespace ck::conv_tensor_rearrange_op

namespace ck::tensor_operation::device {

template <index_t SpatialRank, class ImageLayout, class In, class Out, class Direction>
struct DeviceConvTensorRearrange : detail::Interface {
  static constexpr bool kToColumns =
      std::is_same_v<Direction, conv_tensor_rearrange_op::ImageToColumn>;
  static constexpr detail::List kList{kToColumns ? "im2col" : "col2im", data_type_v<In>};
  using Spatial = std::array<index_t, SpatialRank>;

  /// The image's strides are in the order G, N, C, spatial, and the matrix's group, row, column.
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* in, void* out, index_t groups, index_t batch, index_t channels,
      const Spatial& image, const Spatial& filter, const Spatial& positions,
      const std::array<index_t, SpatialRank + 3>& image_strides,
      const std::array<index_t, 3>& matrix_strides, const Spatial& filter_strides,
      const Spatial& dilations, const Spatial& left_pads, const Spatial& /*right_pads*/) {
    using namespace detail;
    Sizes image_lengths{groups, batch, channels};
    Sizes lengths = image_lengths;
    image_lengths.insert(image_lengths.end(), image.begin(), image.end());
    lengths.insert(lengths.end(), positions.begin(), positions.end());
    lengths.insert(lengths.end(), filter.begin(), filter.end());

    // Validation refuses the largest stride, where one would overflow.
    const auto times = [](std::int64_t a, std::int64_t b) {
      return __builtin_mul_overflow(a, b, &a) ? INT64_MAX : a;
    };
    std::vector<std::int64_t> strides{matrix_strides[0], matrix_strides[1], matrix_strides[2]};
    strides.resize(lengths.size());
    std::int64_t tap_stride = times(matrix_strides[2], channels);
    for (index_t d = SpatialRank - 1; d >= 0; --d) {
      strides[3 + d] = strides[1];
      strides[1] = times(strides[1], positions[d]);
      strides[3 + SpatialRank + d] = tap_stride;
      tap_stride = times(tap_stride, filter[d]);
    }

    const Window window{widened(filter), widened(filter_strides), widened(dilations),
                        widened(left_pads)};
    if (kToColumns) {
      return MakeProblemArgument(Im2colProblem{tensor_of<In>(in, image_lengths, image_strides),
                                               tensor_of<Out>(out, lengths, strides), window});
    }
    return MakeProblemArgument(Col2imProblem{tensor_of<In>(in, lengths, strides),
                                             tensor_of<Out>(out, image_lengths, image_strides),
                                             window});
  }
};

}  // namespace ck::tensor_operation::device
