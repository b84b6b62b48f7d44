#pragma once

#include "ck_tile/host/convolution_parameter.hpp"
#include "ck_tile/host/reference/common.hpp"

namespace ck_tile {

/// From [G, N, C, image] to [G, N * positions, taps * C], with 0 for padding.
template <class In, class Out, index_t SpatialRank>
void reference_im2col(const HostTensor<In>& image, HostTensor<Out>& columns,
                      const conv::ConvParam& p) {
  const auto count = [](const conv::ConvParam::Sizes& sizes) {
    return HostTensorDescriptor(sizes).get_element_size();
  };
  detail::Lengths lengths = HostTensorDescriptor({p.G_, p.N_, p.C_}).get_lengths();
  lengths.insert(lengths.end(), p.input_spatial_lengths_.begin(), p.input_spatial_lengths_.end());
  detail::require(p.num_dim_spatial_ == SpatialRank && image.get_lengths() == lengths &&
                      columns.get_lengths() ==
                          detail::Lengths{lengths[0], lengths[1] * count(p.output_spatial_lengths_),
                                          count(p.filter_spatial_lengths_) * lengths[2]},
                  __func__, "[G, N, C, image] and [G, N * positions, taps * C]");
  const detail::Lengths& strides = image.get_strides();
  detail::for_each_index(columns.get_lengths(), [&](const detail::Lengths& index) {
    auto row = static_cast<long_index_t>(index[1]);
    auto tap = static_cast<long_index_t>(index[2] / lengths[2]);
    std::size_t offset = index[0] * strides[0] + index[2] % lengths[2] * strides[2];
    bool is_inside = true;
    for (index_t d = SpatialRank - 1; d >= 0; --d) {
      const long_index_t place = row % p.output_spatial_lengths_[d] * p.conv_filter_strides_[d] +
                                 tap % p.filter_spatial_lengths_[d] * p.conv_filter_dilations_[d] -
                                 p.input_left_pads_[d];
      is_inside = is_inside && place >= 0 && place < p.input_spatial_lengths_[d];
      offset += place * strides[3 + d];
      row /= p.output_spatial_lengths_[d];
      tap /= p.filter_spatial_lengths_[d];
    }
    columns(index) = is_inside ? type_convert<Out>(image.mData[offset + row * strides[1]]) : Out{};
  });
}

}  // namespace ck_tile
