// Makes a `HopperGemm` a convolution. TMA's im2col mode walks the positions, and fills in the pads.
#pragma once

#include "ck_tile/ops/conv/window_args.hpp"
#include "ck_tile/ops/gemm/hopper/kernel.hpp"

namespace ck_tile {

/// With a K-major A, the sum runs over a window and the rows are positions. With an MN-major one,
/// it is the other way round, which gives the weights' gradient.
template <GemmSpec Given>
class WindowBoxes {
  static constexpr GemmSpec kSpec = as_computed(Given);
  static constexpr bool kSumsPositions = kSpec.a == Access::mn_major;
  static_assert(kSpec.config.cluster.n == 1 && Given.config.swap == kSumsPositions &&
                HopperLayout(kSpec).remainder_cols() == 0);

 public:
  using Problem = WindowProblem;

  CK_TILE_DEVICE static Work steps_of(const Problem& problem, const HopperTask& task) {
    Work work = task.work;
    if constexpr (kSumsPositions) {
      work.first_step = task.batch * work.steps;
      work.steps = min(work.steps, problem.steps - work.first_step);
    }
    return work;
  }

  /// One thread issues all loads, and would set the pace if it divided again for each box.
  CK_TILE_DEVICE WindowBoxes(const Problem& problem, const HopperTask& task) : walk_(problem.walk) {
    if constexpr (kSumsPositions) {
      elements_ =
          generate<kBoxes>([&](int box) { return element_at(task.at.row + box * kBoxRows); });
    } else {
      corner_ = walk_.in_input(0, task.at.row);
    }
  }

  CK_TILE_DEVICE void move_to(int step) {
    if constexpr (kSumsPositions) {
      corner_ = walk_.in_input(0, step * kSpec.config.tile.k);
    } else {
      elements_[0] = element_at(step * kSpec.config.tile.k);
    }
  }

  template <class Tile>
  CK_TILE_DEVICE void load_a(Tile& tile, int offset, const TensorMap& map, arch::BoxOrigin /*at*/,
                             arch::Mbarrier& full, int /*sharers*/, uint64_t /*policy*/) const {
    const Element& element = elements_[offset / kBoxBytes];
    arch::load_pixels(reinterpret_cast<char*>(&tile) + offset, map,
                      {element.channel, corner_[1], corner_[2], corner_[3], corner_[4]},
                      element.offsets, full);
  }

  CK_TILE_DEVICE arch::BoxOrigin in_b(arch::BoxOrigin at) const {
    if constexpr (!kSumsPositions) {
      // A block of a cluster loads only a share of the K iteration.
      int& k = kSpec.b == Access::k_major ? at.inner : at.outer;
      k = elements_[0].channel + static_cast<int>(static_cast<uint32_t>(k) % kSpec.config.tile.k);
      at.batch = elements_[0].matrix;
    }
    return at;
  }

  CK_TILE_DEVICE static void store(const Problem& problem, const TensorMap& map, arch::BoxOrigin at,
                                   const void* from) {
    arch::store_pixels(map, problem.walk.in_output(at.inner, at.outer), from);
  }

 private:
  static constexpr HopperOperand kA = HopperLayout(kSpec).a;
  static constexpr int kBoxBytes = kA.box_bytes();
  static constexpr int kBoxes = kA.bytes() / kBoxBytes;
  static constexpr int kBoxRows = kA.rows / kBoxes;

  struct Element {
    int channel;
    Array<int, 3> offsets;
    int matrix;
  };

  CK_TILE_DEVICE Element element_at(int index) const {
    const WindowWalk::Element element = walk_.element(index);
    return {element.channel, walk_.offsets_of(element), walk_.matrix_of(element)};
  }

  const WindowWalk& walk_;
  /// Of the current boxes of A: the first window's corner, and the first element of each.
  Array<int, 5> corner_{};
  Array<Element, kBoxes> elements_{};
};

template <GemmSpec Spec, class Epilogue = NoEpilogue>
using HopperConv = HopperGemm<Spec, Epilogue, WindowProblem, WindowBoxes<Spec>>;

}  // namespace ck_tile
