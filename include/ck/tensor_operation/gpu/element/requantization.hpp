// Functors that take an i32 sum to i8. They clamp to [-128, 127], and then truncate.
#pragma once

#include <cstdint>

#include "ck_tile/core/basics.hpp"

namespace ck::tensor_operation::element_wise {
namespace detail {

/// y = outer * activation(inner * (c + bias)). The integers wrap, as a GEMM's sums do.
template <class Y, class Activation>
CK_TILE_HOST_DEVICE void requantize(Y& y, float outer, const Activation& activation, float inner,
                                    std::int32_t c, std::int32_t bias = 0) {
  const auto sum = static_cast<std::int32_t>(static_cast<std::uint32_t>(c) + bias);
  float x = 0;
  activation(x, inner * static_cast<float>(sum));
  x *= outer;
  y = static_cast<Y>(static_cast<int>(x != x ? 0 : ck_tile::max(-128.0F, ck_tile::min(x, 127.0F))));
}

}  // namespace detail

template <class Activation>
struct Activation_Mul_Clamp {
  CK_TILE_HOST_DEVICE Activation_Mul_Clamp(float requantScale, Activation activationOp)
      : requantScale_(requantScale), activationOp_(activationOp) {}
  template <class Y>
  CK_TILE_HOST_DEVICE void operator()(Y& y, std::int32_t c) const {
    detail::requantize(y, requantScale_, activationOp_, 1, c);
  }
  float requantScale_;
  Activation activationOp_;
};

template <class Activation>
struct Activation_Mul2_Clamp {
  CK_TILE_HOST_DEVICE Activation_Mul2_Clamp(Activation activationOp)
      : activationOp_(activationOp) {}
  template <class Y>
  CK_TILE_HOST_DEVICE void operator()(Y& y, std::int32_t c, float scale) const {
    detail::requantize(y, scale, activationOp_, 1, c);
  }
  Activation activationOp_;
};

template <class Activation>
struct Add_Activation_Mul_Clamp {
  CK_TILE_HOST_DEVICE Add_Activation_Mul_Clamp(float requantScale, Activation activationOp)
      : requantScale_(requantScale), activationOp_(activationOp) {}
  template <class Y>
  CK_TILE_HOST_DEVICE void operator()(Y& y, std::int32_t c, std::int32_t bias) const {
    detail::requantize(y, requantScale_, activationOp_, 1, c, bias);
  }
  float requantScale_;
  Activation activationOp_;
};

template <class Activation>
struct Add_Activation_Mul2_Clamp {
  CK_TILE_HOST_DEVICE Add_Activation_Mul2_Clamp(Activation activationOp)
      : activationOp_(activationOp) {}
  template <class Y>
  CK_TILE_HOST_DEVICE void operator()(Y& y, std::int32_t c, std::int32_t bias, float scale) const {
    detail::requantize(y, scale, activationOp_, 1, c, bias);
  }
  Activation activationOp_;
};

template <class Activation>
struct Mul_Activation_Mul_Clamp {
  CK_TILE_HOST_DEVICE Mul_Activation_Mul_Clamp(float scale_z_inv, float scaleAcc,
                                               Activation activationOp)
      : scale_z_inv_(scale_z_inv), scaleAcc_(scaleAcc), activationOp_(activationOp) {}
  template <class Y>
  CK_TILE_HOST_DEVICE void operator()(Y& y, std::int32_t c) const {
    detail::requantize(y, scale_z_inv_, activationOp_, scaleAcc_, c);
  }
  float scale_z_inv_;
  float scaleAcc_;
  Activation activationOp_;
};

template <class Activation>
struct Add_Mul_Activation_Mul_Clamp {
  CK_TILE_HOST_DEVICE Add_Mul_Activation_Mul_Clamp(float scale_z_inv, float scaleAcc,
                                                   Activation activationOp)
      : scale_z_inv_(scale_z_inv), scaleAcc_(scaleAcc), activationOp_(activationOp) {}
  template <class Y>
  CK_TILE_HOST_DEVICE void operator()(Y& y, std::int32_t c, std::int32_t bias) const {
    detail::requantize(y, scale_z_inv_, activationOp_, scaleAcc_, c, bias);
  }
  float scale_z_inv_;
  float scaleAcc_;
  Activation activationOp_;
};

template <class Activation>
struct Add_Mul2_Activation_Mul_Clamp {
  CK_TILE_HOST_DEVICE Add_Mul2_Activation_Mul_Clamp(float scale_z_inv, Activation activationOp)
      : scale_z_inv_(scale_z_inv), activationOp_(activationOp) {}
  template <class Y>
  CK_TILE_HOST_DEVICE void operator()(Y& y, std::int32_t c, std::int32_t bias, float scale) const {
    detail::requantize(y, scale_z_inv_, activationOp_, scale, c, bias);
  }
  float scale_z_inv_;
  Activation activationOp_;
};

}  // namespace ck::tensor_operation::element_wise
