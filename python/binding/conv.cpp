// The functions of `_conv.py`.
#include <algorithm>
#include <climits>
#include <utility>

#include "arguments.hpp"
#include "families.hpp"
#include "images.hpp"

namespace ck::python {
namespace {

using std::int64_t;

/// The arguments that all passes have.
struct Settings {
  nb::handle stride, padding, dilation, groups;
  /// Only a transposed convolution has it.
  nb::handle output_padding = {};
};

/// What follows from the shapes of x and w, in PyTorch's order of dimensions.
class Geometry {
 public:
  Geometry(const Lengths& x, const Lengths& w, const Settings& settings)
      : rank_(w.size() - 2), groups_(count_between(1, INT_MAX, settings.groups, "groups")), y_(x) {
    const auto require = [&](bool holds, const auto&... otherwise) {
      if (holds) return;
      raise_wrong_shape("x", x, " and w has ", shape_text(w), ": ", otherwise...);
    };
    require(w.size() >= 3 && w.size() <= 5, "w needs 3 to 5 dimensions");
    require(x.size() == w.size() || x.size() + 1 == w.size(),
            "x needs as many dimensions, or one fewer without a batch");
    require(w[0] % groups_ == 0,
            settings.output_padding.is_valid() ? "the channels" : "the filters",
            " do not divide into ", groups_, " groups");
    window_ = {{w.begin() + 2, w.end()},
               per_dim(settings.stride, rank_, 1, "stride"),
               per_dim(settings.dilation, rank_, 1, "dilation")};
    require(std::ranges::all_of(window_.lengths, [](int64_t n) { return n > 0 && n <= INT_MAX; }),
            "the filter's lengths must be from 1 to ", INT_MAX);
    if (settings.output_padding.is_valid()) {
      transpose(w, settings, require);
    } else {
      convolve(w, settings, require);
    }
  }

  const Window& window() const { return window_; }
  const Lengths& y() const { return y_; }

  void check_gradient(const InputTensor& dy) const {
    if (dy.lengths == y_) return;
    raise_wrong_shape("dy", dy.lengths, ", and the convolution gives ", shape_text(y_));
  }

  /// x or y, as a problem holds it.
  template <class Tensor>
  Tensor images(Tensor tensor) const {
    return grouped(with_rank(rank_ + 2, std::move(tensor)), groups_, 1);
  }

  template <class Tensor>
  Tensor filters(Tensor tensor) const {
    return grouped(std::move(tensor), groups_, 0);
  }

  InputTensor bias(InputTensor tensor) const {
    const int64_t channels = y_[channel_dim(y_, rank_)];
    if (tensor.lengths != Lengths{channels}) {
      raise_wrong_shape("bias", tensor.lengths, ", and the result has ", channels, " channels");
    }
    tensor.lengths.resize(rank_ + 1, 1);
    tensor.strides.resize(rank_ + 1, 0);
    return images(std::move(tensor));
  }

  /// As in PyTorch, a new array is channels-last if either operand is.
  Result output(Call& call, const InputTensor& a, const InputTensor& b, const Lengths& lengths,
                nb::handle out) const {
    const DataType type = product_type(a.type, b.type);
    if (!out.is_none()) return call.output(out, "out", lengths);
    return call.output(type, lengths,
                       strides_like(is_channels_last(a, rank_) ? a : b, lengths, rank_));
  }

 private:
  /// Turns `y_` from the lengths of x into those of the result, and sets the pads.
  void convolve(const Lengths& w, const Settings& settings, const auto& require) {
    const std::size_t channel = channel_dim(y_, rank_);
    require(y_[channel] % groups_ == 0 && y_[channel] / groups_ == w[1],
            "the channels of x are not those of w times groups, which is ", groups_);
    y_[channel] = w[0];
    const Lengths pads = both_pads(settings.padding);
    for (std::size_t d = 0; d < rank_; ++d) {
      int64_t& side = y_[channel + 1 + d];
      const int64_t spare = side - 1 + (pads[d] - reach(d));
      require(spare >= 0, "the dilated filter is larger than the padded image");
      side = spare / window_.strides[d] + 1;
      window_.left_pads.push_back(pads[d] / 2);
    }
  }

  /// The same for a transposed convolution.
  void transpose(const Lengths& w, const Settings& settings, const auto& require) {
    const std::size_t channel = channel_dim(y_, rank_);
    require(y_[channel] == w[0], "the channels of x are not the first length of w");
    y_[channel] = w[1] * groups_;
    window_.left_pads = per_dim(settings.padding, rank_, 0, "padding");
    const Lengths extra = per_dim(settings.output_padding, rank_, 0, "output_padding");
    for (std::size_t d = 0; d < rank_; ++d) {
      if (extra[d] >= std::max(window_.strides[d], window_.dilations[d]))
        raise_value_error("output_padding is ", extra[d],
                          ", and must be below the stride or the dilation");
      int64_t& side = y_[channel + 1 + d];
      require(side > 0 && side <= INT_MAX, "the image's lengths must be from 1 to ", INT_MAX);
      side = (side - 1) * window_.strides[d] - 2 * window_.left_pads[d] + reach(d) + extra[d] + 1;
      require(side > 0 && side <= INT_MAX, "the result would have the length ", side);
    }
  }

  /// From the first tap to the last.
  int64_t reach(std::size_t d) const { return (window_.lengths[d] - 1) * window_.dilations[d]; }

  /// The sum of each dimension's two pads. If it is odd, the right one is the larger.
  Lengths both_pads(nb::handle padding) const {
    if (!nb::isinstance<nb::str>(padding)) {
      Lengths pads = per_dim(padding, rank_, 0, "padding");
      for (int64_t& pad : pads) pad *= 2;
      return pads;
    }
    const std::string name = text_of(padding, "padding");
    Lengths pads(rank_);
    if (name == "valid") return pads;
    if (name != "same")
      raise_value_error("padding is '", name, "', and not same, valid or numbers");
    if (window_.strides != Lengths(rank_, 1))
      raise_value_error("padding 'same' needs a stride of 1");
    for (std::size_t d = 0; d < rank_; ++d) pads[d] = reach(d);
    return pads;
  }

  std::size_t rank_;
  int groups_;
  Lengths y_;
  Window window_;
};

ProductOptions options_of(const InputTensor& a, const InputTensor& b, bool tf32) {
  ProductOptions options;
  options.a_compute = options.b_compute = compute_type_of(a.type, b.type, tf32);
  return options;
}

/// A transposed convolution is the gradient of a convolution's input, with x in the place of dy.
template <class Pass>
nb::object run_layer(nb::handle x_array, nb::handle w_array, nb::handle bias, nb::handle activation,
                     const Settings& settings, bool tf32, nb::handle out, nb::handle instance,
                     nb::handle residual = nb::none()) {
  Call call;
  const InputTensor x = call.input(x_array, "x");
  const InputTensor w = call.input(w_array, "w");
  const Geometry geometry(x.lengths, w.lengths, settings);
  ProductOptions options = options_of(x, w, tf32);
  const auto add = [&](InputTensor addend) {
    options.epilogue.push_back({StepKind::add, static_cast<int>(options.ds.size())});
    options.ds.push_back(std::move(addend));
  };
  if (!bias.is_none()) add(geometry.bias(call.input(bias, "bias")));
  if (!residual.is_none())
    add(geometry.images(broadcastable(call.input(residual, "residual"), "residual", geometry.y())));
  if (!activation.is_none()) options.epilogue.push_back({read_activation(activation)});
  Result y = geometry.output(call, x, w, geometry.y(), out);
  call.run(Pass{geometry.images(x), geometry.filters(w), geometry.images(y.tensor),
                geometry.window(), std::move(options)},
           instance);
  return std::move(y.array);
}

nb::object conv(nb::handle x, nb::handle w, nb::handle bias, nb::handle activation,
                nb::handle stride, nb::handle padding, nb::handle dilation, nb::handle groups,
                bool tf32, nb::handle out, nb::handle instance) {
  return run_layer<ConvProblem>(x, w, bias, activation, {stride, padding, dilation, groups}, tf32,
                                out, instance);
}

/// For the backend of `torch.compile`. The residual is added before the activation.
nb::object residual_conv(nb::handle x, nb::handle w, nb::handle bias, nb::handle residual,
                         nb::handle activation, nb::handle stride, nb::handle padding,
                         nb::handle dilation, nb::handle groups, bool tf32, nb::handle out) {
  return run_layer<ConvProblem>(x, w, bias, activation, {stride, padding, dilation, groups}, tf32,
                                out, nb::none(), residual);
}

nb::object conv_transpose(nb::handle x, nb::handle w, nb::handle bias, nb::handle activation,
                          nb::handle output_padding, nb::handle stride, nb::handle padding,
                          nb::handle dilation, nb::handle groups, bool tf32, nb::handle out,
                          nb::handle instance) {
  return run_layer<ConvBackwardDataProblem>(x, w, bias, activation,
                                            {stride, padding, dilation, groups, output_padding},
                                            tf32, out, instance);
}

nb::object backward_data(nb::handle dy_array, nb::handle w_array, nb::handle x_shape,
                         nb::handle stride, nb::handle padding, nb::handle dilation,
                         nb::handle groups, bool tf32, nb::handle out, nb::handle instance) {
  Call call;
  const InputTensor dy = call.input(dy_array, "dy");
  const InputTensor w = call.input(w_array, "w");
  const Lengths lengths = read_list(x_shape, 0, "x_shape");
  const Geometry geometry(lengths, w.lengths, {stride, padding, dilation, groups});
  geometry.check_gradient(dy);
  Result dx = geometry.output(call, dy, w, lengths, out);
  call.run(
      ConvBackwardDataProblem{geometry.images(dy), geometry.filters(w), geometry.images(dx.tensor),
                              geometry.window(), options_of(dy, w, tf32)},
      instance);
  return std::move(dx.array);
}

nb::object backward_weight(nb::handle dy_array, nb::handle x_array, nb::handle w_shape,
                           nb::handle stride, nb::handle padding, nb::handle dilation,
                           nb::handle groups, bool tf32, nb::handle out, nb::handle instance) {
  Call call;
  const InputTensor dy = call.input(dy_array, "dy");
  const InputTensor x = call.input(x_array, "x");
  const Lengths lengths = read_list(w_shape, 0, "w_shape");
  const Geometry geometry(x.lengths, lengths, {stride, padding, dilation, groups});
  geometry.check_gradient(dy);
  Result dw = geometry.output(call, dy, x, lengths, out);
  call.run(ConvBackwardWeightProblem{geometry.images(dy), geometry.images(x),
                                     geometry.filters(dw.tensor), geometry.window(),
                                     options_of(dy, x, tf32)},
           instance);
  return std::move(dw.array);
}

}  // namespace

void bind_conv(nb::module_& module) {
  define(module, "conv", conv);
  define(module, "residual_conv", residual_conv);
  define(module, "conv_transpose", conv_transpose);
  define(module, "conv_backward_data", backward_data);
  define(module, "conv_backward_weight", backward_weight);
}

}  // namespace ck::python
