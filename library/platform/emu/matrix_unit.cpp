#include "matrix_unit.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "ck_tile/core/numeric.hpp"

namespace ck::emu {
namespace {

constexpr int kMaxSize = 32;
constexpr int kMaxDepth = 64;

template <class T>
T read(const void* values, size_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(values) + index * sizeof(T), sizeof(T));
  return value;
}

/// Gives a function that reads one input of type `T` as a number.
template <class T>
auto input_reader() {
  if constexpr (std::is_class_v<T>) {
    using Bits = typename T::Bits;
    struct Table {
      Table() {
        for (size_t bits = 0; bits < values.size(); ++bits) {
          values[bits] = ck_tile::bit_cast<T>(static_cast<Bits>(bits));
        }
      }
      std::array<float, size_t{1} << 8 * sizeof(T)> values;
    };
    static const Table kTable;
    return [](const void* inputs, int e) { return kTable.values[read<Bits>(inputs, e)]; };
  } else {
    // A float holds any sum of `kMaxDepth` products of 8-bit integers exactly.
    using Number = std::conditional_t<std::is_same_v<T, double>, double, float>;
    return
        [](const void* inputs, int e) { return ck_tile::type_convert<Number>(read<T>(inputs, e)); };
  }
}

template <class Number>
struct Inputs {
  Number a[kMaxDepth][kMaxSize];  ///< Rows are in the order in which the groups hold D's.
  Number b[kMaxSize][kMaxDepth];
};

template <class Sum, int SumsPerLane, class Number>
void accumulate(MatrixInstruction instruction, const Inputs<Number>& inputs,
                std::span<const MatrixOperands> lanes) {
  for (int group = 0; group < instruction.groups(); ++group) {
    for (int x = 0; x < instruction.size; ++x) {
      Number products[SumsPerLane]{};
      for (int k = 0; k < instruction.depth; ++k) {
#pragma GCC unroll 16
        for (int e = 0; e < SumsPerLane; ++e) {
          products[e] += inputs.a[k][group * SumsPerLane + e] * inputs.b[x][k];
        }
      }
      void* d = lanes[group * instruction.size + x].d;
      auto sums = read<std::array<Sum, SumsPerLane>>(d, 0);
      for (int e = 0; e < SumsPerLane; ++e) {
        // Integer sums are unsigned, so that they wrap as the hardware's do.
        sums[e] += static_cast<std::conditional_t<std::is_integral_v<Sum>, int, Sum>>(products[e]);
      }
      std::memcpy(d, &sums, sizeof(sums));
    }
  }
}

template <class T, class Sum = float>
void execute_as(MatrixInstruction instruction, std::span<const MatrixOperands> lanes) {
  const auto input = input_reader<T>();
  const int groups = instruction.groups();
  const int run = instruction.row_run;
  const int per_lane = instruction.inputs_per_lane();
  Inputs<decltype(input(nullptr, 0))> inputs;
  for (int x = 0; x < instruction.size; ++x) {
    const int owner = x / run % groups;
    const int row = owner * instruction.sums_per_lane() + x / (run * groups) * run + x % run;
    for (int k = 0, lane = x; k < instruction.depth; k += per_lane, lane += instruction.size) {
      for (int e = 0; e < per_lane; ++e) {
        inputs.a[k + e][row] = input(lanes[lane].a, e);
        inputs.b[x][k + e] = input(lanes[lane].b, e);
      }
    }
  }
  switch (instruction.sums_per_lane()) {
    case 4:
      return accumulate<Sum, 4>(instruction, inputs, lanes);
    case 8:
      return accumulate<Sum, 8>(instruction, inputs, lanes);
    default:
      return accumulate<Sum, 16>(instruction, inputs, lanes);
  }
}

void check_repeated(MatrixInstruction instruction, std::span<const MatrixOperands> lanes) {
  const int bytes = instruction.inputs_per_lane() * instruction.input_bytes();
  for (size_t lane = instruction.size; lane < lanes.size(); ++lane) {
    const MatrixOperands& twin = lanes[lane - instruction.size];
    if (std::memcmp(lanes[lane].a, twin.a, bytes) != 0 ||
        std::memcmp(lanes[lane].b, twin.b, bytes) != 0) {
      throw std::runtime_error("the half-waves hold different operands of a WMMA");
    }
  }
}

}  // namespace

void execute(const MatrixInstruction& instruction, std::span<const MatrixOperands> lanes) {
  if (lanes.size() != instruction.lanes) {
    throw std::runtime_error("a matrix instruction needs every lane of its wave");
  }
  if (instruction.repeated) check_repeated(instruction, lanes);
  switch (instruction.element) {
    case Element::f64:
      return execute_as<double, double>(instruction, lanes);
    case Element::f32:
      return execute_as<float>(instruction, lanes);
    case Element::f16:
      return execute_as<ck_tile::half_t>(instruction, lanes);
    case Element::bf16:
      return execute_as<ck_tile::bf16_t>(instruction, lanes);
    case Element::i8:
      return execute_as<int8_t, uint32_t>(instruction, lanes);
    case Element::f8_ocp:
      return execute_as<ck_tile::f8_ocp_t>(instruction, lanes);
    case Element::bf8_ocp:
      return execute_as<ck_tile::bf8_ocp_t>(instruction, lanes);
    case Element::f8_fnuz:
      return execute_as<ck_tile::f8_fnuz_t>(instruction, lanes);
    case Element::bf8_fnuz:
      return execute_as<ck_tile::bf8_fnuz_t>(instruction, lanes);
  }
}

}  // namespace ck::emu
