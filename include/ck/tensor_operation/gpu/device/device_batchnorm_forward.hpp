// Batch norm in training. Inference is a `DeviceElementwise` with `NormalizeInInfer`.
#pragma once

#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"

namespace ck::tensor_operation::device {

template <class X, class Y, class Acc, class Scale, class Bias, class Statistic, class YOp,
          index_t Rank, index_t NumReduceDim>
struct DeviceBatchNormFwd : detail::Interface {
  static constexpr detail::List kList{"norm", data_type_v<X>, detail::kEndsNorm<YOp>};
  using Whole = std::array<index_t, Rank>;
  using Channels = std::array<index_t, Rank - NumReduceDim>;

  /// The saved and the running statistics are each written only if both pointers are set.
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      Whole lengths, Whole x_strides, Whole y_strides, std::array<int, NumReduceDim> reduce_dims,
      Channels channels, Channels scale_strides, Channels bias_strides, Channels statistic_strides,
      const void* x, const void* scale, const void* bias, double epsilon, YOp y_op, void* y,
      void* mean, void* inv_std, double factor, void* running_mean, void* running_variance) {
    using namespace detail;
    const auto statistic = [&](void* data) {
      return per_row_of<Statistic>(data, channels, statistic_strides, reduce_dims);
    };
    NormProblem p;
    p.x = tensor_of<X>(x, lengths, x_strides);
    p.reduce_dims = widened<int>(reduce_dims);
    p.epsilon = epsilon;
    p.gamma = per_row_of<Scale>(scale, channels, scale_strides, reduce_dims);
    p.beta = per_row_of<Bias>(bias, channels, bias_strides, reduce_dims);
    p.swish_beta = swish_beta_of(y_op);
    p.y = tensor_of<Y>(y, lengths, y_strides);
    if (x == nullptr || (mean != nullptr && inv_std != nullptr)) {
      p.mean = statistic(mean);
      p.inv_std = statistic(inv_std);
    }
    if (running_mean != nullptr && running_variance != nullptr) {
      p.momentum = factor;
      p.old_mean = as_input(p.running_mean.emplace(statistic(running_mean)));
      p.old_variance = as_input(p.running_variance.emplace(statistic(running_variance)));
    }
    return MakeProblemArgument(p);
  }
};

template <class X, class Dx, class Dy, class Acc, class Scale, class Gradient, class Statistic,
          class DyOp, index_t Rank, index_t NumReduceDim>
struct DeviceBatchNormBwd : detail::Interface {
  static constexpr detail::List kList{"norm_backward", data_type_v<X>, detail::kPassThrough<DyOp>};
  using Whole = std::array<index_t, Rank>;
  using Channels = std::array<index_t, Rank - NumReduceDim>;

  /// The statistics are computed again unless both pointers are set.
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      Whole lengths, Whole x_strides, Whole dy_strides, Whole dx_strides,
      std::array<int, NumReduceDim> reduce_dims, Channels channels, Channels scale_strides,
      Channels gradient_strides, Channels statistic_strides, const void* x, const void* dy,
      const void* scale, const void* mean, const void* inv_std, double epsilon, DyOp /*dy_op*/,
      void* dx, void* dscale, void* dbias) {
    using namespace detail;
    NormBackwardProblem p;
    p.x = tensor_of<X>(x, lengths, x_strides);
    p.dy = tensor_of<Dy>(dy, lengths, dy_strides);
    p.reduce_dims = widened<int>(reduce_dims);
    p.gamma = per_row_of<Scale>(scale, channels, scale_strides, reduce_dims);
    if (x == nullptr || (mean != nullptr && inv_std != nullptr)) {
      p.mean = per_row_of<Statistic>(mean, channels, statistic_strides, reduce_dims);
      p.inv_std = per_row_of<Statistic>(inv_std, channels, statistic_strides, reduce_dims);
    }
    p.epsilon = epsilon;
    p.dx = tensor_of<Dx>(dx, lengths, dx_strides);
    p.dgamma = per_row_of<Gradient>(dscale, channels, gradient_strides, reduce_dims);
    p.dbeta = per_row_of<Gradient>(dbias, channels, gradient_strides, reduce_dims);
    return MakeProblemArgument(p);
  }
};

/// As in CK, it has no instances. It is the base of CK's reference for inference.
template <class X, class Y, class Acc, class Scale, class Bias, class Statistic, class YOp,
          index_t Rank, index_t NumReduceDim>
struct DeviceBatchNormInfer : detail::Interface {
  using Whole = std::array<index_t, Rank>;
  using Channels = std::array<index_t, Rank - NumReduceDim>;

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      Whole lengths, Whole x_strides, Whole y_strides, std::array<int, NumReduceDim> reduce_dims,
      Channels channels, Channels scale_strides, Channels bias_strides, Channels statistic_strides,
      const void* x, const void* scale, const void* bias, double epsilon, YOp y_op,
      const void* mean, const void* variance, void* y) = 0;
};

template <class X, class Y, class Acc, class Scale, class Bias, class Statistic, class YOp,
          index_t Rank, index_t Reduced>
using DeviceBatchNormFwdPtr =
    std::unique_ptr<DeviceBatchNormFwd<X, Y, Acc, Scale, Bias, Statistic, YOp, Rank, Reduced>>;
template <class X, class Dx, class Dy, class Acc, class Scale, class Gradient, class Statistic,
          class DyOp, index_t Rank, index_t Reduced>
using DeviceBatchNormBwdPtr = std::unique_ptr<
    DeviceBatchNormBwd<X, Dx, Dy, Acc, Scale, Gradient, Statistic, DyOp, Rank, Reduced>>;

}  // namespace ck::tensor_operation::device
