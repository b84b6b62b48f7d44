// Layer and group norm. Strides cover every dimension, unless a comment says otherwise.
#pragma once

#include "ck/tensor_operation/gpu/device/detail/tensors.hpp"

namespace ck::tensor_operation::device {

template <class X, class Gamma, class Beta, class Y, class Statistic, class YOp, index_t Rank,
          index_t NumReduceDim>
struct DeviceNormalizationFwd : detail::Interface {
  static constexpr detail::List kList{"norm", data_type_v<X>, detail::kEndsNorm<YOp>};

  /// `mean` and `inv_std` may be null. Their strides cover only the kept dimensions.
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const detail::Sizes& lengths, const detail::Sizes& x_strides,
      const detail::Sizes& gamma_strides, const detail::Sizes& beta_strides,
      const detail::Sizes& y_strides, const detail::Sizes& mean_strides,
      const detail::Sizes& inv_std_strides, const detail::Sizes& reduce_dims, double epsilon,
      const void* x, const void* gamma, const void* beta, void* y, void* mean, void* inv_std,
      YOp y_op) {
    using namespace detail;
    const Sizes kept = kept_of(lengths, reduce_dims);
    NormProblem p;
    p.x = tensor_of<X>(x, lengths, x_strides);
    p.reduce_dims = reduce_dims;
    p.epsilon = epsilon;
    p.gamma = broadcast_of<Gamma>(gamma, lengths, gamma_strides);
    p.beta = broadcast_of<Beta>(beta, lengths, beta_strides);
    p.swish_beta = swish_beta_of(y_op);
    p.y = tensor_of<Y>(y, lengths, y_strides);
    p.mean = if_wanted(per_row_of<Statistic>(mean, kept, mean_strides, reduce_dims), x);
    p.inv_std = if_wanted(per_row_of<Statistic>(inv_std, kept, inv_std_strides, reduce_dims), x);
    return with_defect(MakeProblemArgument(p),
                       why_other_rank<Rank, NumReduceDim>(lengths, reduce_dims));
  }
};

/// It normalises the sum of two inputs, or a single one.
template <class Inputs, class Gamma, class Beta, class Acc, class Y, class XOp, class YOp,
          index_t Rank, index_t NumReduceDim>
struct DeviceElementwiseNormalization : detail::Interface {
  static constexpr index_t NumInput = Inputs::Size();
  static constexpr detail::List kList{
      "norm", data_type_v<tuple_element_t<0, Inputs>>,
      detail::kEndsNorm<YOp> &&
          (NumInput == 1 ? detail::kPassThrough<XOp>
                         : NumInput == 2 && std::is_same_v<XOp, element_wise::Add>)};

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const detail::Sizes& lengths, const std::array<detail::Sizes, NumInput>& input_strides,
      const detail::Sizes& gamma_strides, const detail::Sizes& beta_strides,
      const detail::Sizes& y_strides, const detail::Sizes& reduce_dims, double epsilon,
      const std::array<const void*, NumInput>& inputs, const void* gamma, const void* beta, void* y,
      XOp /*x_op*/, YOp y_op) {
    using namespace detail;
    NormProblem p;
    p.x = tensor_of<tuple_element_t<0, Inputs>>(inputs[0], lengths, input_strides[0]);
    if constexpr (NumInput > 1)
      p.residual = tensor_of<tuple_element_t<1, Inputs>>(inputs[1], lengths, input_strides[1]);
    p.reduce_dims = reduce_dims;
    p.epsilon = epsilon;
    p.gamma = broadcast_of<Gamma>(gamma, lengths, gamma_strides);
    p.beta = broadcast_of<Beta>(beta, lengths, beta_strides);
    p.swish_beta = swish_beta_of(y_op);
    p.y = tensor_of<Y>(y, lengths, y_strides);
    return with_defect(MakeProblemArgument(p),
                       why_other_rank<Rank, NumReduceDim>(lengths, reduce_dims));
  }
};

template <class Dy, class X, class Gamma, class Statistic, class Dx, index_t Rank,
          index_t NumReduceDim>
struct DeviceNormalizationBwdData : detail::Interface {
  static constexpr detail::List kList{"norm_backward", data_type_v<X>};

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const detail::Sizes& lengths, const detail::Sizes& dy_strides, const detail::Sizes& x_strides,
      const detail::Sizes& gamma_strides, const detail::Sizes& mean_strides,
      const detail::Sizes& inv_std_strides, const detail::Sizes& dx_strides,
      const detail::Sizes& reduce_dims, const void* dy, const void* x, const void* gamma,
      const void* mean, const void* inv_std, void* dx) {
    using namespace detail;
    NormBackwardProblem p;
    p.x = tensor_of<X>(x, lengths, x_strides);
    p.dy = tensor_of<Dy>(dy, lengths, dy_strides);
    p.reduce_dims = reduce_dims;
    p.gamma = broadcast_of<Gamma>(gamma, lengths, gamma_strides);
    p.mean = tensor_of<Statistic>(mean, lengths, mean_strides);
    p.inv_std = tensor_of<Statistic>(inv_std, lengths, inv_std_strides);
    p.dx = tensor_of<Dx>(dx, lengths, dx_strides);
    return with_defect(MakeProblemArgument(p),
                       why_other_rank<Rank, NumReduceDim>(lengths, reduce_dims));
  }
};

template <class Dy, class X, class Statistic, class DGamma, class DBeta, index_t Rank,
          index_t NumReduceDim>
struct DeviceNormalizationBwdGammaBeta : detail::Interface {
  static constexpr detail::List kList{"norm_backward", data_type_v<X>};

  /// `reduce_dims` are summed away, and the three lists of the outputs cover the others.
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const detail::Sizes& lengths, const detail::Sizes& dy_strides, const detail::Sizes& x_strides,
      const detail::Sizes& mean_strides, const detail::Sizes& inv_std_strides,
      const detail::Sizes& out_lengths, const detail::Sizes& dgamma_strides,
      const detail::Sizes& dbeta_strides, const detail::Sizes& reduce_dims, const void* dy,
      const void* x, const void* mean, const void* inv_std, void* dgamma, void* dbeta) {
    using namespace detail;
    NormBackwardProblem p;
    p.x = tensor_of<X>(x, lengths, x_strides);
    p.dy = tensor_of<Dy>(dy, lengths, dy_strides);
    p.reduce_dims = reduce_dims;
    p.mean = tensor_of<Statistic>(mean, lengths, mean_strides);
    p.inv_std = tensor_of<Statistic>(inv_std, lengths, inv_std_strides);
    p.dgamma = per_row_of<DGamma>(dgamma, out_lengths, dgamma_strides, reduce_dims);
    p.dbeta = per_row_of<DBeta>(dbeta, out_lengths, dbeta_strides, reduce_dims);
    return with_defect(MakeProblemArgument(p),
                       why_other_rank<Rank, NumReduceDim>(lengths, reduce_dims));
  }
};

template <class X, class Gamma, class Beta, class Y, class Statistic, class YOp, index_t Rank,
          index_t Reduced>
using DeviceNormalizationFwdPtr =
    std::unique_ptr<DeviceNormalizationFwd<X, Gamma, Beta, Y, Statistic, YOp, Rank, Reduced>>;
template <class Inputs, class Gamma, class Beta, class Acc, class Y, class XOp, class YOp,
          index_t Rank, index_t Reduced>
using DeviceElementwiseNormalizationPtr = std::unique_ptr<
    DeviceElementwiseNormalization<Inputs, Gamma, Beta, Acc, Y, XOp, YOp, Rank, Reduced>>;
template <class Dy, class X, class Gamma, class Statistic, class Dx, index_t Rank, index_t Reduced>
using DeviceNormalizationBwdDataPtr =
    std::unique_ptr<DeviceNormalizationBwdData<Dy, X, Gamma, Statistic, Dx, Rank, Reduced>>;
template <class Dy, class X, class Statistic, class DGamma, class DBeta, index_t Rank,
          index_t Reduced>
using DeviceNormalizationBwdGammaBetaPtr = std::unique_ptr<
    DeviceNormalizationBwdGammaBeta<Dy, X, Statistic, DGamma, DBeta, Rank, Reduced>>;

}  // namespace ck::tensor_operation::device
