// A kernel of one's own from the GEMM layers: Y = relu(X W1) W2, in one launch. The hidden layer
// goes from the first product to the second through shared memory.
#include <algorithm>
#include <iostream>
#include <limits>
#include <string>

#include "ck/instance.hpp"
#include "ck_tile/host.hpp"
#include "ck_tile/host/kernel_launch.hpp"
#include "ck_tile/ops/gemm.hpp"

namespace example {

using namespace ck_tile;

/// A block computes `kRows` whole rows of Y. X and the weights are contiguous along K, in whole
/// aligned chunks, and the hidden layer is at most `kHidden` wide.
struct TwoLayers {
  static constexpr int kThreads = 256;
  static constexpr int kRows = 64;
  static constexpr int kHidden = 64;
  /// The columns of Y that are computed at a time.
  static constexpr int kCols = 128;

  static constexpr GemmTypes kTypes{DataType::f16};
  static constexpr GemmConfig kFirstConfig{.tile = {kRows, kHidden, 32}, .threads = kThreads};
  using First = GemmPipeline<GemmSpec{kTypes, Access::k_major, Access::k_major, kFirstConfig}>;
  using Second = BlockGemm<WarpGemm<kTypes>, TileShape{kRows, kCols, kHidden}, kThreads>;

  using HiddenTile = SharedTile<half_t, kRows, kHidden>;
  using WeightTile = SharedTile<half_t, kCols, kHidden>;
  using WeightLoader = TileLoader<Conversion<half_t>, WeightTile, kThreads, Access::k_major>;
  using FirstRuns = StagedSums<First::Block, HiddenTile::kChunkElements>;
  using SecondRuns = StagedSums<Second, 4>;

  struct Args {
    OperandView x;
    OperandView w1;
    OperandView w2;
    OutputView y;
  };

  struct Shared {
    HiddenTile hidden;
    WeightTile weights;
    union {
      First::Shared first_loop;
      FirstRuns::Shared first_runs;
      SecondRuns::Shared second_runs;
    };
  };

  CK_TILE_DEVICE static void run(const Args& args, Shared& shared) {
    const int64_t row = int64_t{arch::block_id()} * kRows;
    const OperandView x = args.x.from<half_t>(/*batch=*/0, row, /*k=*/0, args.x.depth);
    First::run(x, args.w1, shared.first_loop,
               [&](const First::Sums& sums) { activate(sums, shared); });
    arch::block_barrier();

    // Every tile of Y needs the same hidden rows, so they stay in registers.
    const Second block;
    const Second::ARegisters hidden = block.load_a(shared.hidden);
    for (int64_t col = 0; col < args.y.cols; col += kCols) {
      WeightLoader loader(args.w2.from<half_t>(0, col, 0, args.w2.depth), arch::thread_id());
      loader.commit(loader.fetch(), shared.weights);
      arch::block_barrier();
      Second::Sums sums{};
      block.multiply(sums, hidden, shared.weights);
      arch::block_barrier();

      const OutputView y = args.y.from<float>(0, row, col);
      SecondRuns::drain(sums, shared.second_runs, [&](Coord at, const SecondRuns::Run& values) {
        store_run<float>(y, at, values);
      });
    }
  }

  /// Each run of the first product becomes one chunk of the second's A.
  CK_TILE_DEVICE static void activate(const First::Sums& sums, Shared& shared) {
    FirstRuns::drain(sums, shared.first_runs, [&](Coord at, FirstRuns::Run values) {
      CK_TILE_UNROLL
      for (int i = 0; i < FirstRuns::Run::kSize; ++i) values[i] = ck_tile::max(values[i], 0.0F);
      shared.hidden.write(at.row, at.col / HiddenTile::kChunkElements,
                          Conversion<float, half_t>::apply(values));
    });
  }
};

bool matches_the_host(int m, int inputs, int hidden, int outputs) {
  HostTensor<half_t> x({m, inputs}, {inputs, 1});
  HostTensor<half_t> w1({inputs, hidden}, {1, inputs});
  HostTensor<half_t> w2({hidden, outputs}, {1, hidden});
  HostTensor<float> y({m, outputs});
  // Small integers keep every sum exact, whatever its order.
  FillUniformDistributionIntegerValue<half_t>{-3, 3, /*seed=*/1}(x);
  FillUniformDistributionIntegerValue<half_t>{-3, 3, /*seed=*/2}(w1);
  FillUniformDistributionIntegerValue<half_t>{-3, 3, /*seed=*/3}(w2);
  FillConstant<float>{std::numeric_limits<float>::quiet_NaN()}(y);
  const DeviceMem x_device(x);
  const DeviceMem w1_device(w1);
  const DeviceMem w2_device(w2);
  const DeviceMem y_device(y);

  const auto packed = [](const DeviceMem& memory, int rows, int depth) {
    return OperandView{memory.GetDeviceBuffer(), rows, depth, /*row_stride=*/depth, /*k_stride=*/1};
  };
  launch<TwoLayers>({.x = packed(x_device, m, inputs),
                     .w1 = packed(w1_device, hidden, inputs),
                     .w2 = packed(w2_device, outputs, hidden),
                     .y = {y_device.GetDeviceBuffer(), m, outputs, outputs, 1}},
                    ceil_div(m, TwoLayers::kRows));
  y_device.FromDevice(y.data());

  HostTensor<half_t> activations({m, hidden});
  HostTensor<float> expected(y.mDesc);
  const auto relu = [](float sum) { return std::max(sum, 0.0F); };
  reference_gemm<half_t, half_t, float, half_t>(x, w1, activations, identity{}, identity{}, relu);
  reference_gemm<half_t, half_t, float, float>(activations, w2, expected);
  return check_err(y, expected);
}

}  // namespace example

int main() {
  if (const std::string reason = ck::why_device_unusable(); !reason.empty()) {
    std::cerr << reason << '\n';
    return 77;
  }
  // No size is a multiple of its tile.
  const bool correct =
      example::matches_the_host(/*m=*/150, /*inputs=*/104, /*hidden=*/56, /*outputs=*/301);
  std::cout << (correct ? "Correct\n" : "WRONG\n");
  return correct ? 0 : 1;
}
