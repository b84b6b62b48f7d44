// Tensors of any rank, and a check of every instance of an interface against them.
#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <utility>

#include "ck/fixtures.hpp"

namespace ck::tensor_operation::device::instance {

using Sizes = std::vector<index_t>;
using Index = std::vector<std::size_t>;

template <std::size_t N>
std::array<index_t, N> array_of(const Sizes& sizes) {
  std::array<index_t, N> array{};
  for (std::size_t i = 0; i < N; ++i) array[i] = sizes.at(i);
  return array;
}

inline Sizes with_ones(Sizes lengths, const Sizes& dims) {
  for (const index_t dim : dims) lengths[dim] = 1;
  return lengths;
}

template <class T>
double rounded(double value) {
  return type_convert<double>(type_convert<T>(value));
}

inline void for_each(const Sizes& lengths, const std::function<void(const Index&)>& visit) {
  ck_tile::HostTensor<char>(lengths).ForEach([&](auto& /*self*/, const Index& at) { visit(at); });
}

/// A tensor on the device, and in f64 the values that it should hold after a run. Its gaps are
/// poisoned. A length of 1 has the stride 0, so that an index into a larger tensor broadcasts.
class Strided {
 public:
  /// Poisoned before each run, and expected to be 0 until the test says otherwise. `gap` elements
  /// follow each innermost run, or each element of a vector. `order` has the dimensions from the
  /// slowest to the fastest.
  template <class T>
  static Strided output(const Sizes& lengths, int gap = 0, const Sizes& order = {}) {
    Strided tensor(lengths, gap, order);
    tensor.tolerance_ = std::is_same_v<T, F16>    ? 2e-3
                        : std::is_same_v<T, BF16> ? 1e-2
                        : std::is_same_v<T, F8>   ? 0.07
                        : std::is_same_v<T, F32>  ? 1e-4
                                                  : 1e-12;
    tensor.device_.Realloc(tensor.values_.size() * sizeof(T));
    tensor.upload_ = [](const ck_tile::DeviceMem& device, const std::vector<double>& values) {
      std::vector<T> stored(values.size());
      std::transform(values.begin(), values.end(), stored.begin(),
                     [](double x) { return type_convert<T>(x); });
      device.ToDevice(stored.data());
    };
    tensor.download_ = [](const ck_tile::DeviceMem& device) {
      std::vector<T> stored(device.GetBufferSize() / sizeof(T));
      device.FromDevice(stored.data());
      std::vector<double> values(stored.size());
      std::transform(stored.begin(), stored.end(), values.begin(),
                     [](T x) { return type_convert<double>(x); });
      return values;
    };
    const double poison = std::is_same_v<T, I32> || std::is_same_v<T, I8> ? -77 : NAN;
    tensor.before_.assign(tensor.values_.size(), poison);
    tensor.values_.mData = tensor.before_;
    for_each(lengths, [&](const Index& at) { tensor[at] = 0; });
    return tensor;
  }

  /// Random, and different from every other input.
  template <class T>
  static Strided input(const Sizes& lengths, int gap = 0, const Sizes& order = {}) {
    return std::move(output<T>(lengths, gap, order).randomize(-2, 2));
  }

  Strided& randomize(double low, double high) {
    static std::mt19937 engine;
    for_each(lengths, [&](const Index& at) {
      (*this)[at] = std::uniform_real_distribution(low, high)(engine);
    });
    return send();
  }

  /// Rounds the values to the stored type, and has every run start from them.
  Strided& send() {
    upload_(device_, values_.mData);
    before_ = values_.mData = download_(device_);
    return *this;
  }

  double& operator[](const Index& at) { return values_(at); }
  double operator[](const Index& at) const { return values_(at); }
  std::size_t offset(const Index& at) const { return values_.mDesc.GetOffsetFromMultiIndex(at); }
  void* data() const { return device_.GetDeviceBuffer(); }

  /// The entries of `sizes` where the length is not 1.
  Sizes kept(const Sizes& sizes) const {
    Sizes result;
    for (std::size_t d = 0; d < lengths.size(); ++d) {
      if (lengths[d] != 1) result.push_back(sizes[d]);
    }
    return result;
  }
  Sizes kept_strides() const { return kept(strides); }

  void reset() const { upload_(device_, before_); }

  testing::AssertionResult is_as_expected() const {
    const std::vector<double> found = download_(device_);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const double wanted = values_.mData[i];
      if (std::isnan(wanted) ? std::isnan(found[i])
                             : std::abs(found[i] - wanted) <= tolerance_ * (std::abs(wanted) + 0.1))
        continue;
      return testing::AssertionFailure()
             << "offset " << i << " holds " << found[i] << ", not " << wanted;
    }
    return testing::AssertionSuccess();
  }

  Sizes lengths;
  Sizes strides;

 private:
  Strided(const Sizes& lengths, int gap, const Sizes& order)
      : lengths(lengths), strides(strides_for(lengths, gap, order)), values_(lengths, strides) {}

  static Sizes strides_for(const Sizes& lengths, int gap, const Sizes& order) {
    Sizes strides(lengths.size());
    const bool is_vector = lengths.size() - std::count(lengths.begin(), lengths.end(), 1) == 1;
    index_t stride = is_vector ? 1 + gap : 1;
    for (std::size_t i = lengths.size(); i-- > 0;) {
      const std::size_t d = order.empty() ? i : order[i];
      if (lengths[d] == 1) continue;
      strides[d] = stride;
      stride = stride * lengths[d] + std::exchange(gap, 0);
    }
    return strides;
  }

  ck_tile::HostTensor<double> values_;
  std::vector<double> before_;
  double tolerance_ = 0;
  ck_tile::DeviceMem device_;
  void (*upload_)(const ck_tile::DeviceMem&, const std::vector<double>&) = nullptr;
  std::vector<double> (*download_)(const ck_tile::DeviceMem&) = nullptr;
};

class EveryInstance : public OnDevice {
 protected:
  /// Runs each instance that accepts `make(instance)`, as the first two must, and checks `outputs`.
  template <class Operation, class Make>
  void check(const std::vector<const Strided*>& outputs, const Make& make) {
    const auto list = instances_of<Operation>();
    ASSERT_GE(list.size(), 2U);
    for (std::size_t i = 0; i < list.size(); ++i)
      check_one(*list[i], make(*list[i]).get(), i < 2, outputs);
  }

  /// Has later checks run as a client that never asks for a workspace.
  void lend_no_workspace() { lends_workspace_ = false; }

  /// The instances that have refused everything in this test so far.
  std::vector<std::string> idle() const {
    std::vector<std::string> names;
    for (const auto& [name, runs] : runs_) {
      if (runs == 0) names.push_back(name);
    }
    return names;
  }

  /// No instance may accept or run `make(instance)`.
  template <class Operation, class Make>
  static void refused(const char* reason, const Make& make) {
    const auto list = instances_of<Operation>();
    ASSERT_FALSE(list.empty());
    for (const auto& operation : list) refused_by(*operation, make(*operation).get(), reason);
  }

  /// The first instance must accept `make(instance)`, which has no pointers.
  template <class Operation, class Make>
  static void accepted(const Make& make) {
    const auto operation = std::move(instances_of<Operation>().at(0));
    EXPECT_EQ(operation->WhyUnsupported(make(*operation).get()), "");
  }

 private:
  void check_one(detail::Interface& operation, BaseArgument* argument, bool must_accept,
                 const std::vector<const Strided*>& outputs) {
    SCOPED_TRACE(operation.GetTypeString());
    int& runs = runs_[operation.GetTypeString()];
    if (!must_accept && !operation.IsSupportedArgument(argument)) return;
    ++runs;
    for (const Strided* output : outputs) output->reset();
    if (lends_workspace_) {
      run_with_workspace(operation, argument);
    } else {
      operation.MakeInvokerPointer()->Run(argument);
      HIP_CHECK_ERROR(hipDeviceSynchronize());
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_TRUE(outputs[i]->is_as_expected())
          << "output " << i << " of " << testing::PrintToString(outputs[i]->lengths);
    }
  }

  static void refused_by(detail::Interface& operation, BaseArgument* argument, const char* reason) {
    EXPECT_FALSE(operation.IsSupportedArgument(argument)) << reason;
    EXPECT_THAT(operation.WhyUnsupported(argument), HasSubstr(reason));
    EXPECT_NO_THROW(operation.GetWorkSpaceSize(argument));
    EXPECT_THAT([&] { operation.MakeInvokerPointer()->Run(argument); }, throws_with(reason));
  }

  std::map<std::string, int> runs_;
  bool lends_workspace_ = true;
};

/// Sixteenths, whose sums are exact but which 8-bit floats round, or small integers.
template <class T>
Strided exact_input(const Sizes& lengths, int gap = 0, const Sizes& order = {}) {
  Strided tensor = Strided::output<T>(lengths, gap, order);
  constexpr bool kInteger = std::is_same_v<T, I8> || std::is_same_v<T, I32>;
  tensor.randomize(kInteger ? -4 : -2, kInteger ? 4 : 2);
  for_each(lengths, [&](const Index& at) { tensor[at] = std::round(tensor[at] * 16) / 16; });
  return std::move(tensor.send());
}

}  // namespace ck::tensor_operation::device::instance
