#include "ck/conv_layer.hpp"
#include "ck/library/tensor_operation_instance/gpu/contraction_bilinear.hpp"

namespace ck::tensor_operation::device::instance {
namespace {

/// Sets each element of `e` to `formula` of its sum.
void contract(const Strided& a, const Strided& b, Strided& e, int gs, int ms,
              const Layer::Formula& formula, double (*round)(double) = rounded<F64>) {
  for_each(e.lengths, [&](const Index& at) {
    double sum = 0;
    for_each(Sizes(a.lengths.begin() + gs + ms, a.lengths.end()), [&](const Index& k) {
      Index a_at(at.begin(), at.begin() + gs + ms), b_at = at;
      b_at.erase(b_at.begin() + gs, b_at.begin() + gs + ms);
      for (Index* index : {&a_at, &b_at}) index->insert(index->end(), k.begin(), k.end());
      sum += round(a[a_at]) * round(b[b_at]);
    });
    e[at] = formula(sum, at);
  });
}

class ContractionInterface : public EveryInstance {
 protected:
  template <class T, class Compute = T>
  void scale_and_bilinear() {
    Strided a = exact_input<T>({3, 5, 2, 8}, 1, {2, 0, 3, 1}), b = exact_input<T>({4, 6, 2, 8});
    const Strided d = exact_input<T>({3, 5, 4, 6}, 2, {3, 2, 1, 0});
    Strided e = Strided::output<T>(d.lengths, 3);
    // Only a compute type with as many bits as f16 keeps this.
    a[{1, 1, 1, 1}] = 1 + 1.0 / 1024;
    a.send();

    contract(a, b, e, 0, 2, [](double sum, const Index&) { return 3 * sum; }, rounded<Compute>);
    check<DeviceContractionMultipleD<2, 2, 2, T, T, Tuple<>, T, PT, PT, Scale, Compute>>(
        {&e}, [&](auto& op) {
          return op.MakeArgumentPointer(a.data(), b.data(), {}, e.data(), a.lengths, a.strides,
                                        b.lengths, b.strides, {}, {}, e.lengths, e.strides, {}, {},
                                        Scale{3});
        });

    contract(
        a, b, e, 0, 2, [&](double sum, const Index& at) { return 2 * sum - 3 * d[at]; },
        rounded<Compute>);
    check<DeviceContractionMultipleD<2, 2, 2, T, T, Tuple<T>, T, PT, PT, Bilinear, Compute>>(
        {&e}, [&](auto& op) {
          return op.MakeArgumentPointer(a.data(), b.data(), {d.data()}, e.data(), a.lengths,
                                        a.strides, b.lengths, b.strides, {d.lengths}, {d.strides},
                                        e.lengths, e.strides, {}, {}, Bilinear{2, -3});
        });
  }
};

TEST_F(ContractionInterface, ScaleAndBilinear) {
  scale_and_bilinear<F32>();
  scale_and_bilinear<F64>();
}

TEST_F(ContractionInterface, RoundsToTheComputeType) {
  scale_and_bilinear<F32, BF16>();
  scale_and_bilinear<F64, F32>();
  scale_and_bilinear<F16, F32>();
}

TEST_F(ContractionInterface, BatchedWithABiasAndAPermutedOutput) {
  const Strided a = exact_input<F16>({2, 3, 8, 16}), b = exact_input<F16>({2, 2, 3, 4, 16});
  const Strided bias = exact_input<F16>({2, 1, 1, 2, 3, 4});
  Strided e = Strided::output<F16>({2, 3, 8, 2, 3, 4}, 0, {0, 1, 3, 4, 5, 2});
  contract(a, b, e, 1, 2, [&](double sum, const Index& at) { return sum + bias[at]; });
  check<DeviceBatchedContractionMultipleD<1, 2, 3, 1, F16, F16, F16_Tuple, F16, PT, PT, Add>>(
      {&e}, [&](auto& op) {
        return op.MakeArgumentPointer(a.data(), b.data(), {bias.data()}, e.data(), a.lengths,
                                      a.strides, b.lengths, b.strides, {e.lengths}, {bias.strides},
                                      e.lengths, e.strides, {}, {}, {});
      });
}

TEST_F(ContractionInterface, RefusesOtherRanks) {
  refused<DeviceContractionMultipleD<2, 2, 2, F32, F32, Tuple<>, F32, PT, PT, Scale>>(
      "there are 2 lengths of A", [](auto& op) {
        const Sizes lengths{4, 4}, strides{4, 1};
        return op.MakeArgumentPointer(nullptr, nullptr, {}, nullptr, lengths, strides, lengths,
                                      strides, {}, {}, lengths, strides, {}, {}, {});
      });
}

}  // namespace
}  // namespace ck::tensor_operation::device::instance
