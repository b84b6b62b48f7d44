// Convolutions without groups. Their tensors are packed as the layout tags say.
#pragma once

#include <algorithm>
#include <string_view>

#include "ck/tensor_operation/gpu/device/detail/product_signature.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"

namespace ck::tensor_operation::device {
namespace detail {

/// One group of [outer, channels, spatial...]. A tag's last letter is its fastest dimension.
template <class T, class Layout, class Pointee>
BasicTensor<Pointee> one_group_of(Pointee* data, index_t outer, index_t channels,
                                  const Sizes& spatial) {
  constexpr char kFastest = std::string_view(Layout::name).back();
  constexpr bool kChannelsLast = kFastest == 'C' || kFastest == 'K';
  std::vector<std::int64_t> lengths = widened(spatial);
  lengths.insert(kChannelsLast ? lengths.end() : lengths.begin(), channels);
  lengths.insert(lengths.begin(), outer);
  BasicTensor<Pointee> tensor = make_packed(data, data_type_v<T>, std::move(lengths));
  if (kChannelsLast) {
    for (auto* list : {&tensor.lengths, &tensor.strides})
      std::rotate(list->begin() + 1, list->end() - 1, list->end());
  }
  return make_batch(std::move(tensor), 1, 0);
}

}  // namespace detail

template <index_t SpatialRank, class InLayout, class WeiLayout, class OutLayout, class In,
          class Wei, class Out, class InOp, class WeiOp, class OutOp>
struct DeviceConvFwd : detail::Interface {
  using Signature = detail::ProductSignature<In, Wei, Tuple<>, InOp, WeiOp, OutOp>;
  static constexpr detail::List kList = Signature::list("conv_fwd");
  using Sizes = detail::Sizes;

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* in, const void* wei, void* out, index_t n, index_t k, index_t c,
      const Sizes& image, const Sizes& filter, const Sizes& positions, const Sizes& filter_strides,
      const Sizes& dilations, const Sizes& left_pads, const Sizes& /*right_pads*/, InOp /*in_op*/,
      WeiOp /*wei_op*/, OutOp out_op) {
    using namespace detail;
    const ConvProblem p{
        one_group_of<In, InLayout>(in, n, c, image),
        one_group_of<Wei, WeiLayout>(wei, k, c, filter),
        Signature::output(one_group_of<Out, OutLayout>(out, n, k, positions)),
        {widened(filter), widened(filter_strides), widened(dilations), widened(left_pads)},
        Signature::options(out_op)};
    return with_defect(MakeProblemArgument(p),
                       why_miscounted({{"image lengths", image, SpatialRank}}));
  }
};

/// It writes all of `d_in`, through `InOp`.
template <index_t SpatialRank, class InLayout, class WeiLayout, class OutLayout, class In,
          class Wei, class Out, class InOp, class WeiOp, class OutOp>
struct DeviceConvBwdData : detail::Interface {
  using Signature = detail::ProductSignature<Out, Wei, Tuple<>, OutOp, WeiOp, InOp>;
  static constexpr detail::List kList = Signature::list("conv_bwd_data");
  using Sizes = detail::Sizes;

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      void* d_in, const void* wei, const void* d_out, index_t n, index_t k, index_t c,
      const Sizes& image, const Sizes& filter, const Sizes& positions, const Sizes& filter_strides,
      const Sizes& dilations, const Sizes& left_pads, const Sizes& /*right_pads*/, InOp in_op,
      WeiOp /*wei_op*/, OutOp /*out_op*/) {
    using namespace detail;
    const ConvBackwardDataProblem p{
        one_group_of<Out, OutLayout>(d_out, n, k, positions),
        one_group_of<Wei, WeiLayout>(wei, k, c, filter),
        Signature::output(one_group_of<In, InLayout>(d_in, n, c, image)),
        {widened(filter), widened(filter_strides), widened(dilations), widened(left_pads)},
        Signature::options(in_op)};
    return with_defect(MakeProblemArgument(p),
                       why_miscounted({{"image lengths", image, SpatialRank}}));
  }
};

namespace detail {

/// All tensors are f16 and channels-last. `OutOp` takes a sum, its channel's bias, and the element
/// of any residual, which has the output's shape.
template <class InOp, class WeiOp, class OutOp, class... Residual>
struct BiasedConvFwd : Interface {
  using Signature =
      ProductSignature<half_t, half_t, Tuple<half_t, Residual...>, InOp, WeiOp, OutOp>;
  static constexpr List kList = Signature::list("conv_fwd");

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* in, const void* wei, void* out, const void* bias,
      std::conditional_t<true, const void*, Residual>... residual, index_t n, index_t k, index_t c,
      const Sizes& image, const Sizes& filter, const Sizes& positions, const Sizes& filter_strides,
      const Sizes& dilations, const Sizes& left_pads, const Sizes& /*right_pads*/, InOp /*in_op*/,
      WeiOp /*wei_op*/, OutOp out_op) {
    using tensor_layout::convolution::KYXC, tensor_layout::convolution::NHWC,
        tensor_layout::convolution::NHWK;
    ProductOptions options = Signature::options(out_op);
    options.ds = {one_group_of<half_t, NHWK>(bias, 1, k, Sizes(positions.size(), 1)),
                  one_group_of<half_t, NHWK>(residual, n, k, positions)...};
    return MakeProblemArgument(ConvProblem{
        one_group_of<half_t, NHWC>(in, n, c, image),
        one_group_of<half_t, KYXC>(wei, k, c, filter),
        one_group_of<half_t, NHWK>(out, n, k, positions),
        {widened(filter), widened(filter_strides), widened(dilations), widened(left_pads)},
        std::move(options)});
  }
};

}  // namespace detail

template <class InOp, class WeiOp, class OutOp>
struct DeviceConvFwdBiasActivation : detail::BiasedConvFwd<InOp, WeiOp, OutOp> {};
template <class InOp, class WeiOp, class OutOp>
struct DeviceConvFwdBiasActivationAdd : detail::BiasedConvFwd<InOp, WeiOp, OutOp, half_t> {};

template <class InOp, class WeiOp, class OutOp>
using DeviceConvFwdBiasActivationPtr =
    std::unique_ptr<DeviceConvFwdBiasActivation<InOp, WeiOp, OutOp>>;
template <class InOp, class WeiOp, class OutOp>
using DeviceConvFwdBiasActivationAddPtr =
    std::unique_ptr<DeviceConvFwdBiasActivationAdd<InOp, WeiOp, OutOp>>;

}  // namespace ck::tensor_operation::device
