// The three passes of a grouped convolution. Layout tags are ignored, and lengths and strides are
// in the orders of `ck/problems/conv.hpp`. Output lengths are taken as given.
#pragma once

#include "ck/tensor_operation/gpu/device/detail/product_signature.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"

namespace ck::tensor_operation::device {
namespace detail {

template <class Shape, class Spatial>
Window window_of(const Shape& wei_lengths, const Spatial& strides, const Spatial& dilations,
                 const Spatial& left_pads) {
  return {{wei_lengths.begin() + 3, wei_lengths.end()},
          widened(strides),
          widened(dilations),
          widened(left_pads)};
}

/// Makes an operand of two tensors `scale` * `first` + `addend`.
template <class Pointers, class Op>
void set_addend(const InputTensor& first, const Pointers& data, const Op& op,
                std::optional<InputTensor>& addend, double& scale) {
  if constexpr (is_same_v<Pointers, std::array<const void*, 2>>) {
    addend = InputTensor{data[1], first.type, first.lengths, first.strides};
  }
  if constexpr (is_same_v<Op, element_wise::ScaleAdd>) scale = op.scale_;
}

/// CK's example for NGCHW lists the channels of all three tensors last. That order is taken only
/// where the channel counts agree in it, and not in the proper one.
inline void reorder_if_channels_come_last(ConvBackwardDataProblem& p) {
  const auto agree_at = [&](std::size_t d) {
    return p.w.lengths[d] == p.dx.lengths[d] && p.w.lengths[1] == p.dy.lengths[d];
  };
  if (agree_at(2) || !agree_at(p.w.lengths.size() - 1)) return;
  for (auto* list :
       {&p.dy.lengths, &p.dy.strides, &p.w.lengths, &p.w.strides, &p.dx.lengths, &p.dx.strides})
    std::rotate(list->begin() + 2, list->end() - 1, list->end());
}

}  // namespace detail

/// `In` and `Wei` may each be a tuple of two equal types, which `ScaleAdd` or `Add` merges.
template <index_t SpatialRank, class InLayout, class WeiLayout, class DsLayout, class OutLayout,
          class In, class Wei, class Ds, class Out, class AOp, class BOp, class CDEOp,
          class ACompute = detail::FirstOf<In>, class BCompute = ACompute>
struct DeviceGroupedConvFwdMultipleABD : detail::Interface {
  using Signature = detail::ProductSignature<In, Wei, Ds, AOp, BOp, CDEOp, ACompute, BCompute>;
  static constexpr detail::List kList = Signature::list("conv_fwd");
  static constexpr index_t NumATensor = detail::OperandTensors<In>::kCount;
  static constexpr index_t NumBTensor = detail::OperandTensors<Wei>::kCount;
  static constexpr index_t NumDTensor = Ds::Size();
  using APointers = typename detail::OperandTensors<In>::Pointers;
  using BPointers = typename detail::OperandTensors<Wei>::Pointers;
  template <class T>
  using PerD = std::array<T, NumDTensor>;
  using Shape = std::array<index_t, SpatialRank + 3>;
  using Spatial = std::array<index_t, SpatialRank>;
  using LongShape = std::array<long_index_t, SpatialRank + 3>;
  using LongSpatial = std::array<long_index_t, SpatialRank>;

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      APointers in, BPointers wei, const PerD<const void*>& ds, void* out, const Shape& in_lengths,
      const Shape& in_strides, const Shape& wei_lengths, const Shape& wei_strides,
      const PerD<Shape>& d_lengths, const PerD<Shape>& d_strides, const Shape& out_lengths,
      const Shape& out_strides, const Spatial& filter_strides, const Spatial& dilations,
      const Spatial& left_pads, const Spatial& /*right_pads*/, const AOp& a_op, const BOp& b_op,
      const CDEOp& cde_op) {
    return argument(in, wei, out, std::array{in_lengths, wei_lengths, out_lengths},
                    {in_strides, wei_strides, out_strides}, a_op, b_op,
                    detail::window_of(wei_lengths, filter_strides, dilations, left_pads),
                    Signature::options(cde_op, 0, ds, d_lengths, d_strides));
  }

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      APointers in, BPointers wei, const PerD<const void*>& ds, void* out,
      const LongShape& in_lengths, const LongShape& in_strides, const LongShape& wei_lengths,
      const LongShape& wei_strides, const PerD<LongShape>& d_lengths,
      const PerD<LongShape>& d_strides, const LongShape& out_lengths, const LongShape& out_strides,
      const LongSpatial& filter_strides, const LongSpatial& dilations, const LongSpatial& left_pads,
      const LongSpatial& /*right_pads*/, const AOp& a_op, const BOp& b_op, const CDEOp& cde_op) {
    return argument(in, wei, out, std::array{in_lengths, wei_lengths, out_lengths},
                    {in_strides, wei_strides, out_strides}, a_op, b_op,
                    detail::window_of(wei_lengths, filter_strides, dilations, left_pads),
                    Signature::options(cde_op, 0, ds, d_lengths, d_strides));
  }

 private:
  template <class Shapes>
  std::unique_ptr<BaseArgument> argument(APointers in, BPointers wei, void* out,
                                         const Shapes& lengths, const Shapes& strides,
                                         const AOp& a_op, const BOp& b_op, Window window,
                                         ProductOptions options) const {
    using namespace detail;
    ConvProblem p{tensor_of<FirstOf<In>>(OperandTensors<In>::first(in), lengths[0], strides[0]),
                  tensor_of<FirstOf<Wei>>(OperandTensors<Wei>::first(wei), lengths[1], strides[1]),
                  Signature::output(tensor_of<Out>(out, lengths[2], strides[2])), std::move(window),
                  std::move(options)};
    set_addend(p.x, in, a_op, p.options.a_addend, p.options.a_scale);
    set_addend(p.w, wei, b_op, p.options.b_addend, p.options.b_scale);
    return MakeProblemArgument(p);
  }
};

template <index_t SpatialRank, class InLayout, class WeiLayout, class DsLayout, class OutLayout,
          class In, class Wei, class Ds, class Out, class AOp, class BOp, class CDEOp,
          class Compute = detail::FirstOf<In>>
using DeviceGroupedConvFwdMultipleD =
    DeviceGroupedConvFwdMultipleABD<SpatialRank, InLayout, WeiLayout, DsLayout, OutLayout, In, Wei,
                                    Ds, Out, AOp, BOp, CDEOp, Compute>;

/// It writes all of `d_in`. The Ds have that tensor's shape.
template <index_t SpatialRank, class OutLayout, class WeiLayout, class DsLayout, class InLayout,
          class Out, class Wei, class Ds, class In, class AOp, class BOp, class CDEOp,
          class ACompute = Out, class BCompute = ACompute>
struct DeviceGroupedConvBwdDataMultipleD : detail::Interface {
  using Signature = detail::ProductSignature<Out, Wei, Ds, AOp, BOp, CDEOp, ACompute, BCompute>;
  static constexpr detail::List kList = Signature::list("conv_bwd_data");
  static constexpr index_t NumDTensor = Ds::Size();
  using Shape = std::array<index_t, SpatialRank + 3>;
  using Spatial = std::array<index_t, SpatialRank>;

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* d_out, const void* wei, const std::array<const void*, NumDTensor>& ds, void* d_in,
      const Shape& out_lengths, const Shape& out_strides, const Shape& wei_lengths,
      const Shape& wei_strides, const std::array<Shape, NumDTensor>& d_lengths,
      const std::array<Shape, NumDTensor>& d_strides, const Shape& in_lengths,
      const Shape& in_strides, const Spatial& filter_strides, const Spatial& dilations,
      const Spatial& left_pads, const Spatial& right_pads, const AOp& a_op, const BOp& b_op,
      const CDEOp& cde_op, index_t split_k = 1) {
    return MakeArgumentPointer<index_t>(d_out, wei, ds, d_in, out_lengths, out_strides, wei_lengths,
                                        wei_strides, d_lengths, d_strides, in_lengths, in_strides,
                                        filter_strides, dilations, left_pads, right_pads, a_op,
                                        b_op, cde_op, split_k);
  }

  /// Takes `long_index_t` too. As a template, it leaves a call with only braced lists unambiguous.
  template <class I = long_index_t>
  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* d_out, const void* wei, const std::array<const void*, NumDTensor>& ds, void* d_in,
      const std::array<I, SpatialRank + 3>& out_lengths,
      const std::array<I, SpatialRank + 3>& out_strides,
      const std::array<I, SpatialRank + 3>& wei_lengths,
      const std::array<I, SpatialRank + 3>& wei_strides,
      const std::array<std::array<I, SpatialRank + 3>, NumDTensor>& d_lengths,
      const std::array<std::array<I, SpatialRank + 3>, NumDTensor>& d_strides,
      const std::array<I, SpatialRank + 3>& in_lengths,
      const std::array<I, SpatialRank + 3>& in_strides,
      const std::array<I, SpatialRank>& filter_strides, const std::array<I, SpatialRank>& dilations,
      const std::array<I, SpatialRank>& left_pads, const std::array<I, SpatialRank>& /*right_pads*/,
      const AOp& /*a_op*/, const BOp& /*b_op*/, const CDEOp& cde_op, index_t split_k = 1) {
    using namespace detail;
    ConvBackwardDataProblem p{tensor_of<Out>(d_out, out_lengths, out_strides),
                              tensor_of<Wei>(wei, wei_lengths, wei_strides),
                              Signature::output(tensor_of<In>(d_in, in_lengths, in_strides))};
    if (is_same_v<InLayout, tensor_layout::convolution::NGCHW> && NumDTensor == 0)
      reorder_if_channels_come_last(p);
    p.window = window_of(p.w.lengths, filter_strides, dilations, left_pads);
    p.options = Signature::options(cde_op, split_k, ds, d_lengths, d_strides);
    return MakeProblemArgument(p);
  }
};

/// It overwrites `d_wei`. `d_out` is rounded to `ACompute`, and `in` to `BCompute`.
template <index_t SpatialRank, class InLayout, class WeiLayout, class OutLayout, class In,
          class Wei, class Out, class InOp, class WeiOp, class OutOp, class ACompute = In,
          class BCompute = ACompute>
struct DeviceGroupedConvBwdWeight : detail::Interface {
  using Signature =
      detail::ProductSignature<Out, In, Tuple<>, OutOp, InOp, WeiOp, ACompute, BCompute>;
  static constexpr detail::List kList = Signature::list("conv_bwd_weight");
  using Shape = std::array<index_t, SpatialRank + 3>;
  using Spatial = std::array<index_t, SpatialRank>;

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* in, void* d_wei, const void* d_out, const Shape& in_lengths,
      const Shape& in_strides, const Shape& wei_lengths, const Shape& wei_strides,
      const Shape& out_lengths, const Shape& out_strides, const Spatial& filter_strides,
      const Spatial& dilations, const Spatial& left_pads, const Spatial& right_pads, InOp in_op,
      WeiOp wei_op, OutOp out_op, index_t split_k) {
    return MakeArgumentPointer<index_t>(in, d_wei, d_out, in_lengths, in_strides, wei_lengths,
                                        wei_strides, out_lengths, out_strides, filter_strides,
                                        dilations, left_pads, right_pads, in_op, wei_op, out_op,
                                        split_k);
  }

  /// Takes `long_index_t` too, as the data gradient's does.
  template <class I = long_index_t>
  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* in, void* d_wei, const void* d_out,
      const std::array<I, SpatialRank + 3>& in_lengths,
      const std::array<I, SpatialRank + 3>& in_strides,
      const std::array<I, SpatialRank + 3>& wei_lengths,
      const std::array<I, SpatialRank + 3>& wei_strides,
      const std::array<I, SpatialRank + 3>& out_lengths,
      const std::array<I, SpatialRank + 3>& out_strides,
      const std::array<I, SpatialRank>& filter_strides, const std::array<I, SpatialRank>& dilations,
      const std::array<I, SpatialRank>& left_pads, const std::array<I, SpatialRank>& /*right_pads*/,
      InOp /*in_op*/, WeiOp wei_op, OutOp /*out_op*/, index_t split_k) {
    using namespace detail;
    return MakeProblemArgument(ConvBackwardWeightProblem{
        tensor_of<Out>(d_out, out_lengths, out_strides), tensor_of<In>(in, in_lengths, in_strides),
        Signature::output(tensor_of<Wei>(d_wei, wei_lengths, wei_strides)),
        window_of(wei_lengths, filter_strides, dilations, left_pads),
        Signature::options(wei_op, split_k)});
  }
};

/// The same, with Ds of the weights' shape.
template <index_t SpatialRank, class InLayout, class WeiLayout, class OutLayout, class DsLayout,
          class In, class Wei, class Out, class Ds, class InOp, class WeiOp, class OutOp,
          class ACompute = In, class BCompute = ACompute>
struct DeviceGroupedConvBwdWeightMultipleD : detail::Interface {
  using Signature = detail::ProductSignature<Out, In, Ds, OutOp, InOp, WeiOp, ACompute, BCompute>;
  static constexpr detail::List kList = Signature::list("conv_bwd_weight");
  static constexpr index_t NumDTensor = Ds::Size();
  using Shape = std::array<index_t, SpatialRank + 3>;
  using Spatial = std::array<index_t, SpatialRank>;

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* in, void* d_wei, const void* d_out, const std::array<const void*, NumDTensor>& ds,
      const Shape& in_lengths, const Shape& in_strides, const Shape& wei_lengths,
      const Shape& wei_strides, const Shape& out_lengths, const Shape& out_strides,
      const std::array<Shape, NumDTensor>& d_lengths,
      const std::array<Shape, NumDTensor>& d_strides, const Spatial& filter_strides,
      const Spatial& dilations, const Spatial& left_pads, const Spatial& /*right_pads*/,
      InOp /*in_op*/, WeiOp wei_op, OutOp /*out_op*/, index_t split_k) {
    using namespace detail;
    return MakeProblemArgument(ConvBackwardWeightProblem{
        tensor_of<Out>(d_out, out_lengths, out_strides), tensor_of<In>(in, in_lengths, in_strides),
        Signature::output(tensor_of<Wei>(d_wei, wei_lengths, wei_strides)),
        window_of(wei_lengths, filter_strides, dilations, left_pads),
        Signature::options(wei_op, split_k, ds, d_lengths, d_strides)});
  }
};

}  // namespace ck::tensor_operation::device
