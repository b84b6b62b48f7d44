// A convolution's tensors, what each pass should write, and CK's arguments for it.
#pragma once

#include <string>
#include <string_view>

#include "ck/library/tensor_operation_instance/gpu/grouped_convolution_forward.hpp"
#include "ck/strided.hpp"

namespace ck::tensor_operation::device::instance {

template <index_t Rank, class InLayout, class WeiLayout, class OutLayout>
struct Layouts {
  static constexpr index_t kRank = Rank;
  using In = InLayout;
  using Wei = WeiLayout;
  using Out = OutLayout;
};
using L1 = Layouts<1, GNWC, GKXC, GNWK>;
using L2g = Layouts<2, GNHWC, GKYXC, GNHWK>;
using L2 = Layouts<2, NHWGC, GKYXC, NHWGK>;
using L3g = Layouts<3, GNDHWC, GKZYXC, GNDHWK>;
using L3 = Layouts<3, NDHWGC, GKZYXC, NDHWGK>;

template <class L, class X, class W, class Y, class Op = PT, class DsLayout = Tuple<>,
          class Ds = Tuple<>, class... Compute>
using Forward =
    DeviceGroupedConvFwdMultipleABD<L::kRank, typename L::In, typename L::Wei, DsLayout,
                                    typename L::Out, X, W, Ds, Y, PT, PT, Op, Compute...>;
template <class L, class T, class Op = PT, class DsLayout = Tuple<>, class Ds = Tuple<>,
          class... Compute>
using BackwardData =
    DeviceGroupedConvBwdDataMultipleD<L::kRank, typename L::Out, typename L::Wei, DsLayout,
                                      typename L::In, T, T, Ds, T, PT, PT, Op, Compute...>;
template <class L, class T, class W = T, class... Compute>
using BackwardWeight = DeviceGroupedConvBwdWeight<L::kRank, typename L::In, typename L::Wei,
                                                  typename L::Out, T, W, T, PT, PT, PT, Compute...>;

struct Geometry {
  Sizes x, w, y, strides, dilations, left, right;
};

/// The sizes differ wherever they can, so that swapped arguments cannot pass.
inline Geometry geometry(index_t rank, index_t groups = 2) {
  Geometry g{{groups, 3, 8, 3, 5, 8},
             {groups, 16, 8, 1, 2, 3},
             {groups, 3, 16, 2, 4, 3},
             {2, 1, 3},
             {1, 2, 1},
             {0, 1, 2},
             {0, 0, 1}};
  for (Sizes* list : {&g.x, &g.w, &g.y, &g.strides, &g.dilations, &g.left, &g.right})
    list->erase(list->end() - 3, list->end() - rank);
  return g;
}

/// Where the letters of `tag` are in `logical`, which names three spatial dimensions.
inline Sizes order_of(std::string_view tag, std::string logical, std::size_t rank) {
  logical.erase(3, 6 - rank);
  Sizes order(tag.find('G') == std::string_view::npos ? 1 : 0);
  for (const char letter : tag) order.push_back(logical.find(letter));
  return order;
}

/// As CK's kernels cast a result.
inline double to_i8(double value) { return static_cast<I8>(static_cast<int>(value)); }

enum class Pass { forward, data, weight };

struct Layer {
  using Formula = std::function<double(double sum, const Index& at)>;
  using Reader = std::function<double(const Strided& operand, const Index& at)>;

  /// The tensor that `pass` writes is poisoned, unless it is `also_read`.
  template <class L, class X, class W = X, class Y = X>
  static Layer of(Pass pass, bool also_read = false, const Geometry& g = geometry(L::kRank),
                  int gap = 0) {
    const auto make = [&](auto type, Pass writer, const Sizes& lengths, const char* tag,
                          const char* logical) {
      using T = decltype(type);
      const Sizes order = order_of(tag, logical, lengths.size());
      return pass == writer && !also_read ? Strided::output<T>(lengths, gap, order)
                                          : exact_input<T>(lengths, gap, order);
    };
    return {pass, g, make(X{}, Pass::data, g.x, L::In::name, "GNCDHW"),
            make(W{}, Pass::weight, g.w, L::Wei::name, "GKCZYX"),
            make(Y{}, Pass::forward, g.y, L::Out::name, "GNKDHW")};
  }

  Strided& result() { return pass == Pass::forward ? y : pass == Pass::data ? x : w; }

  template <class T>
  Strided per_channel() const {
    Sizes lengths(g.y.size(), 1);
    lengths[0] = g.y[0];
    lengths[2] = g.y[2];
    return exact_input<T>(lengths);
  }

  /// Has `read` give the values that `ACompute` and `BCompute` hold.
  template <class ACompute, class BCompute>
  void compute_in() {
    read = [this](const Strided& operand, const Index& at) {
      const bool is_a = &operand == (pass == Pass::forward ? &x : &y);
      return is_a ? rounded<ACompute>(operand[at]) : rounded<BCompute>(operand[at]);
    };
  }

  void expect(const Formula& formula = [](double sum, const Index& /*at*/) { return sum; }) {
    ck_tile::HostTensor<double> sums(result().lengths);
    for_each(g.y, [&](const Index& y_at) { add_products(y_at, sums); });
    for_each(result().lengths, [&](const Index& at) { result()[at] = formula(sums(at), at); });
  }

  template <class T = index_t, class Operation, class Op = PT>
  auto forward(Operation& operation, const Op& op = {}) const {
    constexpr std::size_t kRank = std::tuple_size_v<typename Operation::Shape>;
    const auto [d, lengths, strides] = d_arrays<T, kRank, Operation::NumDTensor>();
    const auto shape = array<T, kRank>;
    const auto spatial = array<T, kRank - 3>;
    return operation.MakeArgumentPointer(data(x), data(w), d, data(y), shape(g.x), shape(x.strides),
                                         shape(g.w), shape(w.strides), lengths, strides, shape(g.y),
                                         shape(y.strides), spatial(g.strides), spatial(g.dilations),
                                         spatial(g.left), spatial(g.right), {}, {}, op);
  }

  template <class T = index_t, class Operation, class Op = PT, class... Split>
  auto backward_data(Operation& operation, const Op& op = {}, Split... split) const {
    constexpr std::size_t kRank = std::tuple_size_v<typename Operation::Shape>;
    const auto [d, lengths, strides] = d_arrays<T, kRank, Operation::NumDTensor>();
    const auto shape = array<T, kRank>;
    const auto spatial = array<T, kRank - 3>;
    return operation.MakeArgumentPointer(data(y), data(w), d, data(x), shape(g.y), shape(y.strides),
                                         shape(g.w), shape(w.strides), lengths, strides, shape(g.x),
                                         shape(x.strides), spatial(g.strides), spatial(g.dilations),
                                         spatial(g.left), spatial(g.right), {}, {}, op, split...);
  }

  template <class T = index_t, class Operation>
  auto backward_weight(Operation& operation, index_t split) const {
    constexpr std::size_t kRank = std::tuple_size_v<typename Operation::Shape>;
    const auto shape = array<T, kRank>;
    const auto spatial = array<T, kRank - 3>;
    return operation.MakeArgumentPointer(data(x), data(w), data(y), shape(g.x), shape(x.strides),
                                         shape(g.w), shape(w.strides), shape(g.y), shape(y.strides),
                                         spatial(g.strides), spatial(g.dilations), spatial(g.left),
                                         spatial(g.right), {}, {}, {}, split);
  }

  template <class Operation, class Op>
  auto backward_weight(Operation& operation, const Op& op, index_t split) const {
    constexpr std::size_t kRank = std::tuple_size_v<typename Operation::Shape>;
    const auto [d, lengths, strides] = d_arrays<index_t, kRank, Operation::NumDTensor>();
    const auto shape = array_of<kRank>;
    const auto spatial = array_of<kRank - 3>;
    return operation.MakeArgumentPointer(data(x), data(w), data(y), d, shape(g.x), shape(x.strides),
                                         shape(g.w), shape(w.strides), shape(g.y), shape(y.strides),
                                         lengths, strides, spatial(g.strides), spatial(g.dilations),
                                         spatial(g.left), spatial(g.right), {}, op, {}, split);
  }

  /// The argument of a class without groups, which takes `pointers` first.
  template <class Operation, class... Pointers>
  auto ungrouped(Operation& operation, Pointers... pointers) const {
    const auto spatial = [](const Sizes& sizes) { return Sizes(sizes.begin() + 3, sizes.end()); };
    return operation.MakeArgumentPointer(pointers..., g.x[1], g.w[1], g.w[2], spatial(g.x),
                                         spatial(g.w), spatial(g.y), g.strides, g.dilations, g.left,
                                         g.right, {}, {}, {});
  }

  Pass pass;
  Geometry g;
  Strided x, w, y;
  std::vector<const Strided*> ds = {};
  Reader read = [](const Strided& operand, const Index& at) { return operand[at]; };
  bool has_pointers = true;

 private:
  void* data(const Strided& tensor) const { return has_pointers ? tensor.data() : nullptr; }

  void add_products(const Index& y_at, ck_tile::HostTensor<double>& sums) const {
    Index x_at = y_at;
    for_each(with_ones(g.w, {0, 1}), [&](Index w_at) {
      w_at[0] = y_at[0];
      w_at[1] = y_at[2];
      x_at[2] = w_at[2];
      for (std::size_t d = 3; d < x_at.size(); ++d) {
        // What lies before the image wraps to a huge index.
        x_at[d] = y_at[d] * g.strides[d - 3] + w_at[d] * g.dilations[d - 3] - g.left[d - 3];
        if (x_at[d] >= static_cast<std::size_t>(g.x[d])) return;
      }
      if (pass == Pass::forward) sums(y_at) += read(x, x_at) * read(w, w_at);
      if (pass == Pass::data) sums(x_at) += read(y, y_at) * read(w, w_at);
      if (pass == Pass::weight) sums(w_at) += read(y, y_at) * read(x, x_at);
    });
  }

  template <class T, std::size_t N>
  static std::array<T, N> array(const Sizes& sizes) {
    std::array<T, N> made{};
    std::copy_n(sizes.begin(), N, made.begin());
    return made;
  }

  template <class T, std::size_t Rank, std::size_t Count>
  auto d_arrays() const {
    std::array<const void*, Count> pointers{};
    std::array<std::array<T, Rank>, Count> lengths{}, strides{};
    for (std::size_t i = 0; i < ds.size(); ++i) {
      pointers.at(i) = data(*ds[i]);
      lengths.at(i) = array<T, Rank>(ds[i]->lengths);
      strides.at(i) = array<T, Rank>(ds[i]->strides);
    }
    return std::tuple(pointers, lengths, strides);
  }
};

}  // namespace ck::tensor_operation::device::instance
