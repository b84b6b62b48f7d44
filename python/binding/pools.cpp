// The functions of `_pools.py`.
#include <algorithm>
#include <climits>
#include <utility>

#include "arguments.hpp"
#include "families.hpp"
#include "images.hpp"

namespace ck::python {
namespace {

using std::int64_t;

/// The arguments that both pools have.
struct Settings {
  nb::handle kernel_size, stride, padding, dilation;
  bool ceil_mode;
};

Window window_of(const Lengths& x, const Settings& settings) {
  // With one number, the shape alone cannot tell a batch from a further spatial dimension.
  const std::size_t rank = is_list(settings.kernel_size) ? nb::len(settings.kernel_size)
                                                         : std::max<std::size_t>(x.size(), 3) - 2;
  if (rank < 1 || rank > 3 || (x.size() != rank + 1 && x.size() != rank + 2)) {
    raise_wrong_shape("x", x, " and kernel_size is ", nb::str(settings.kernel_size).c_str(),
                      ": x must be [batch, channels, *image] or lack the batch, and the image and "
                      "the window need the same 1 to 3 dimensions");
  }
  const Lengths lengths = per_dim(settings.kernel_size, rank, 1, "kernel_size");
  const bool has_stride =
      !settings.stride.is_none() && (!is_list(settings.stride) || nb::len(settings.stride) > 0);
  return {lengths, has_stride ? per_dim(settings.stride, rank, 1, "stride") : lengths,
          per_dim(settings.dilation, rank, 1, "dilation"),
          per_dim(settings.padding, rank, 0, "padding")};
}

Lengths pooled_lengths(const Lengths& x, const Window& window, bool ceil_mode) {
  Lengths y = x;
  const std::size_t first = x.size() - window.lengths.size();
  for (std::size_t d = 0; d < window.lengths.size(); ++d) {
    const int64_t side = x[first + d];
    const int64_t pad = window.left_pads[d];
    const int64_t stride = window.strides[d];
    if (pad > window.lengths[d] / 2)
      raise_value_error("padding is ", pad, ", and must be at most half of kernel_size, which is ",
                        window.lengths[d]);
    const int64_t reach = (window.lengths[d] - 1) * window.dilations[d];
    const int64_t spare = side - 1 + (2 * pad - reach) + (ceil_mode ? stride - 1 : 0);
    if (side == 0 || spare < 0)
      raise_wrong_shape("x", x,
                        ", and the image is empty or, with its padding, smaller than the window");
    const int64_t last = spare / stride;
    // `ceil_mode` adds no window that starts beyond the image.
    y[first + d] = ceil_mode && last * stride >= side + pad ? last : last + 1;
  }
  return y;
}

/// Sets the problem's x, window and y, and returns the array of y.
nb::object read_pool(Call& call, PoolProblem& p, nb::handle x, const Settings& settings) {
  p.x = float_input(call, x, "x");
  p.window = window_of(p.x.lengths, settings);
  const Lengths lengths = pooled_lengths(p.x.lengths, p.window, settings.ceil_mode);
  Result y = call.output(p.x.type, lengths, strides_like(p.x, lengths, p.window.lengths.size()));
  p.y = std::move(y.tensor);
  return std::move(y.array);
}

/// `index_type` is None for no indices, "int32" or "int64".
nb::object max_pool(nb::handle x, nb::handle kernel_size, nb::handle stride, nb::handle padding,
                    nb::handle dilation, bool ceil_mode, nb::handle index_type,
                    nb::handle instance) {
  Call call;
  PoolProblem p{.op = PoolOp::max};
  nb::object y = read_pool(call, p, x, {kernel_size, stride, padding, dilation, ceil_mode});
  if (index_type.is_none()) {
    call.run(std::move(p), instance);
    return y;
  }
  const Result indices = call.temporary_array(
      DataType::i32, p.y.lengths, strides_like(p.x, p.y.lengths, p.window.lengths.size()));
  p.indices = indices.tensor;
  p.indices_per_image = true;
  call.run(std::move(p), instance);
  const bool widens = text_of(index_type, "index_type") == "int64";
  return nb::make_tuple(y, widens ? Framework::of(x, "x").to_int64(indices.array) : indices.array);
}

void set_divisor(auto& p, bool ceil_mode, bool count_include_pad, nb::handle divisor_override) {
  if (!divisor_override.is_none()) {
    p.divisor = count_between(INT_MIN, INT_MAX, divisor_override, "divisor_override");
    if (p.divisor == 0) raise_value_error("divisor_override must not be 0");
  } else if (ceil_mode || !count_include_pad) {
    // What `ceil_mode` adds beyond the padding never counts.
    for (const int64_t pad : p.window.left_pads)
      p.counted_pads.push_back(count_include_pad ? static_cast<int>(pad) : 0);
  }
}

nb::object avg_pool(nb::handle x, nb::handle kernel_size, nb::handle stride, nb::handle padding,
                    bool ceil_mode, bool count_include_pad, nb::handle divisor_override,
                    nb::handle instance) {
  Call call;
  PoolProblem p{.op = PoolOp::average};
  nb::object y = read_pool(call, p, x, {kernel_size, stride, padding, nb::int_(1), ceil_mode});
  set_divisor(p, ceil_mode, count_include_pad, divisor_override);
  call.run(std::move(p), instance);
  return y;
}

/// Of a maximum, given its int32 indices, and otherwise of an average. It writes to `dx`.
void pool_backward(nb::handle dy, nb::handle indices, nb::handle kernel_size, nb::handle stride,
                   nb::handle padding, nb::handle dilation, bool ceil_mode, bool count_include_pad,
                   nb::handle divisor_override, nb::handle dx) {
  Call call;
  PoolBackwardProblem p{.op = indices.is_none() ? PoolOp::average : PoolOp::max,
                        .dy = call.input(dy, "dy"),
                        .indices = call.optional_input(indices, "indices"),
                        .indices_per_image = true};
  p.dx = call.output(dx, "dx");
  p.window = window_of(p.dx.lengths, {kernel_size, stride, padding, dilation, ceil_mode});
  if (!p.indices) set_divisor(p, ceil_mode, count_include_pad, divisor_override);
  call.run(std::move(p), nb::none());
}

}  // namespace

void bind_pools(nb::module_& module) {
  define(module, "max_pool", max_pool);
  define(module, "avg_pool", avg_pool);
  define(module, "pool_backward", pool_backward);
}

}  // namespace ck::python
