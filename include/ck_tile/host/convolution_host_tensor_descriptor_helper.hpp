// Packed tensors of a convolution. Their dimensions are in logical order, whatever the layout.
#pragma once

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
#include "ck_tile/host/convolution_parameter.hpp"

namespace ck_tile {

namespace tensor_layout = ck::tensor_layout;

namespace conv {
namespace detail {

/// `order` has a letter for each logical dimension of three spatial ones, and `layout` has them
/// from the slowest to the fastest. A missing G is the slowest.
inline HostTensorDescriptor packed_as(std::string_view layout, std::string order,
                                      ConvParam::Sizes lengths, const ConvParam::Sizes& spatial) {
  order.erase(3, 3 - std::min<std::size_t>(spatial.size(), 3));
  lengths.insert(lengths.end(), spatial.begin(), spatial.end());
  std::string letters = layout.find('G') == std::string_view::npos ? "G" : "";
  for (const char letter : layout) {
    if (letter != '_') letters += letter;
  }
  if (letters.size() != lengths.size() ||
      !std::is_permutation(letters.begin(), letters.end(), order.begin(), order.end())) {
    throw std::invalid_argument("the layout " + std::string(layout) + " does not order " + order);
  }
  std::vector<std::size_t> strides(lengths.size());
  std::size_t stride = 1;
  for (auto letter = letters.rbegin(); letter != letters.rend(); ++letter) {
    strides[order.find(*letter)] = stride;
    stride = ck_tile::detail::checked_multiply_add(stride, lengths[order.find(*letter)]);
  }
  return {lengths, strides};
}

}  // namespace detail

template <class Layout>
HostTensorDescriptor make_input_host_tensor_descriptor_g_n_c_wis_packed(const ConvParam& p) {
  return detail::packed_as(Layout::name, "GNCDHW", {p.G_, p.N_, p.C_}, p.input_spatial_lengths_);
}

template <class Layout>
HostTensorDescriptor make_weight_host_tensor_descriptor_g_k_c_xs_packed(const ConvParam& p) {
  return detail::packed_as(Layout::name, "GKCZYX", {p.G_, p.K_, p.C_}, p.filter_spatial_lengths_);
}

template <class Layout>
HostTensorDescriptor make_output_host_tensor_descriptor_g_n_k_wos_packed(const ConvParam& p) {
  return detail::packed_as(Layout::name, "GNKDHW", {p.G_, p.N_, p.K_}, p.output_spatial_lengths_);
}

}  // namespace conv
}  // namespace ck_tile
