#include <cmath>
#include <sstream>

#include "ck_tile/host/device_memory.hpp"
#include "profiler/verify/elements.hpp"
#include "profiler/verify/verify.hpp"

namespace ck::profiler {
namespace {

using ck_tile::DeviceMem;
using std::int64_t;
using std::uint64_t;

/// The finaliser of SplitMix64.
CK_TILE_HOST_DEVICE uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

CK_TILE_DEVICE double lowest_of(DataType integer) {
  return integer == DataType::i32 ? -0x1p31 : -0x1p7;
}

CK_TILE_DEVICE double saturate(DataType integer, double value) {
  return fmin(fmax(value, lowest_of(integer)), -lowest_of(integer) - 1);
}

struct Fill {
  Elements tensor;
  Distribution distribution;
  uint64_t key;

  CK_TILE_DEVICE double draw(int64_t offset) const {
    const bool integer = is_integer(tensor.type);
    const uint64_t bits = scramble(key + offset * 0x9e3779b97f4a7c15);
    const double fraction = static_cast<double>(bits >> 11) * 0x1p-53;
    switch (distribution) {
      case Distribution::ones:
        return 1;
      case Distribution::integers:
        return floor(fraction * 11) - 5;
      case Distribution::uniform:
        return integer ? floor(fraction * 255) - 127 : fraction * 2 - 1;
      case Distribution::normal: {
        // Box-Muller. The angle is an f64, so that an f64 tensor uses all of its bits.
        const float radius = sqrtf(-2 * logf(static_cast<float>(bits % 0x1000000 + 1) * 0x1p-24F));
        const double normal = radius * cos(fraction * 2 * M_PI);
        return integer ? saturate(tensor.type, rint(normal * 32)) : normal;
      }
      default:
        return integer ? lowest_of(tensor.type) : __builtin_nan("");
    }
  }

  CK_TILE_DEVICE void operator()(int64_t index) const {
    const int64_t offset = tensor.offset_of(index);
    tensor.store(offset, draw(offset));
  }
};

struct Widen {
  Elements tensor;
  DataType precision;
  double* wide;

  CK_TILE_DEVICE void operator()(int64_t index) const {
    wide[index] = round_to(precision, tensor.load(tensor.offset_of(index)));
  }
};

struct Narrow {
  Elements tensor;
  const double* wide;

  CK_TILE_DEVICE void operator()(int64_t index) const {
    tensor.store(tensor.offset_of(index), wide[index]);
  }
};

/// How many elements are wrong, and the one that was found first.
struct Mismatches {
  double count;  // `atomic_add` has no 64-bit integer form.
  int64_t index;
  double actual;
  double lowest;
  double highest;
};

struct Compare {
  Elements output;
  const Expected* expected;
  Overflow overflow;
  Mismatches* mismatches;

  CK_TILE_DEVICE double as_stored(double value) const {
    if (!is_integer(output.type)) return round_to(output.type, value);
    if (overflow == Overflow::saturates)
      return value != value ? 0 : saturate(output.type, rint(value));
    const auto whole = static_cast<int64_t>(value);
    return output.type == DataType::i8 ? static_cast<std::int8_t>(whole) : static_cast<int>(whole);
  }

  // Rounding is monotonic, also where it saturates or overflows, so the right results lie between
  // the roundings of the two ends. NaN lies nowhere, and is right only where it is expected.
  CK_TILE_DEVICE void operator()(int64_t index) const {
    const Expected exact = expected[index];
    if (exact.tolerance == HUGE_VAL) return;
    const double lowest = as_stored(exact.value - exact.tolerance);
    const double highest = as_stored(exact.value + exact.tolerance);
    const double actual = output.load(output.offset_of(index));
    if ((actual >= lowest && actual <= highest) || (actual != actual && lowest != lowest)) return;
    if (ck_tile::arch::atomic_add(&mismatches->count, 1.0) == 0) {
      mismatches->index = index;
      mismatches->actual = actual;
      mismatches->lowest = lowest;
      mismatches->highest = highest;
    }
  }
};

std::string describe(const Mismatches& mismatches, const Elements& output) {
  std::ostringstream text;
  text.precision(10);
  text << static_cast<int64_t>(mismatches.count) << " of " << output.count << " elements differ; [";
  int64_t inner = output.count;
  for (int i = 0; i < output.rank; ++i) {
    inner /= output.lengths[i];
    text << (i == 0 ? "" : ", ") << mismatches.index / inner % output.lengths[i];
  }
  text << "] is " << mismatches.actual << ", expected " << mismatches.lowest;
  if (mismatches.highest != mismatches.lowest) text << " to " << mismatches.highest;
  return text.str();
}

}  // namespace

void fill(const OutputTensor& tensor, Distribution distribution, uint64_t seed) {
  const Elements elements(tensor);
  for_each_index(elements.count, Fill{elements, distribution, scramble(seed)});
}

void widen(const Elements& elements, DataType precision, double* wide) {
  for_each_index(elements.count, Widen{elements, precision, wide});
}

std::string why_wrong(const OutputTensor& output, const Expected* expected, Overflow overflow) {
  const Elements elements(output);
  const DeviceMem memory(sizeof(Mismatches));
  memory.SetZero();
  for_each_index(elements.count, Compare{elements, expected, overflow,
                                         static_cast<Mismatches*>(memory.GetDeviceBuffer())});
  Mismatches mismatches{};
  memory.FromDevice(&mismatches);
  return mismatches.count == 0 ? "" : describe(mismatches, elements);
}

std::vector<double> download(const InputTensor& tensor) {
  const Elements elements(tensor);
  std::vector<double> values(elements.count);
  const DeviceMem wide(values.size() * sizeof(double));
  widen(elements, DataType::f64, static_cast<double*>(wide.GetDeviceBuffer()));
  wide.FromDevice(values.data());
  return values;
}

void upload(const std::vector<double>& values, const InputTensor& tensor) {
  const DeviceMem wide(values.size() * sizeof(double));
  wide.ToDevice(values.data());
  for_each_index(std::ssize(values),
                 Narrow{Elements(tensor), static_cast<const double*>(wide.GetDeviceBuffer())});
  HIP_CHECK_ERROR(hipStreamSynchronize(nullptr));
}

}  // namespace ck::profiler
