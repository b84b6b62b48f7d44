// One description that fits every MFMA and WMMA instruction.
#pragma once

namespace ck::emu {

enum class Element : unsigned char { f64, f32, f16, bf16, i8, f8_ocp, bf8_ocp, f8_fnuz, bf8_fnuz };

/// D += A·B, where D is `size` × `size` and the sum is `depth` long. A wave is groups of `size`
/// lanes. Lane x of each group holds a run of A's row x, the same run of B's column x, and a part
/// of D's column x.
struct MatrixInstruction {
  Element element;
  unsigned char lanes;
  unsigned char size;
  unsigned char depth;
  unsigned char row_run;  ///< D's rows are dealt to the groups this many at a time.
  bool repeated;          ///< Every group holds the whole of A and B.

  constexpr int groups() const { return lanes / size; }
  constexpr int inputs_per_lane() const { return repeated ? depth : depth / groups(); }
  constexpr int sums_per_lane() const { return size / groups(); }
  constexpr int sum_bytes() const { return element == Element::f64 ? 8 : 4; }
  constexpr int input_bytes() const {
    if (element == Element::f64 || element == Element::f32) return sum_bytes();
    return element == Element::f16 || element == Element::bf16 ? 2 : 1;
  }

  bool operator==(const MatrixInstruction&) const = default;
};

constexpr MatrixInstruction mfma(Element element, unsigned char size, unsigned char depth) {
  const unsigned char row_run = element == Element::f64 ? 1 : 4;
  return {element, 64, size, depth, row_run, false};
}

constexpr MatrixInstruction wmma_gfx11(Element element) { return {element, 32, 16, 16, 1, true}; }

/// The hardware interleaves the groups' runs of 16-bit inputs, but alike in A and B.
constexpr MatrixInstruction wmma_gfx12(Element element) { return {element, 32, 16, 16, 8, false}; }

/// Waits for the other lanes of the wave, and returns with this lane's part of D updated.
[[gnu::visibility("default")]] void multiply_in_wave(const MatrixInstruction& instruction,
                                                     const void* a, const void* b, void* d);

template <MatrixInstruction I, class A, class B, class C>
C multiply(const A& a, const B& b, C c) {
  constexpr unsigned kInputBytes = I.inputs_per_lane() * I.input_bytes();
  constexpr unsigned kSumBytes = I.sums_per_lane() * I.sum_bytes();
  static_assert(__is_trivially_copyable(A) && sizeof(A) == kInputBytes);
  static_assert(__is_trivially_copyable(B) && sizeof(B) == kInputBytes);
  static_assert(__is_trivially_copyable(C) && sizeof(C) == kSumBytes);
  multiply_in_wave(I, &a, &b, &c);
  return c;
}

/// SMFMAC. A lane's A is two kept elements of each of two runs of four, with two bits of position
/// for each.
template <Element E, class A, class B, class C>
C multiply_sparse(const A& a, const B& b, C c, unsigned positions) {
  const auto kept = __builtin_bit_cast(unsigned long, a);
  unsigned long dense[2]{};
  for (int i = 0; i < 4; ++i)
    dense[i / 2] |= (kept >> 16 * i & 0xffff) << 16 * (positions >> 2 * i & 3);
  return multiply<mfma(E, 16, 32)>(dense, b, c);
}

}  // namespace ck::emu
