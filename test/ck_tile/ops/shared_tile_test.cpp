// The swizzle of shared memory, against a model of the banks of the target that this is built for.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <set>

#include "ck_tile/ops/gemm/tiles.hpp"
#include "ck_tile/ops/gemm/warp_gemm.hpp"

namespace ck_tile {
namespace {

/// The lanes, of each 32, whose 16-byte reads are served together. Together they span all banks.
/// The groups follow published measurements, except that earlier CDNA is assumed to be like gfx942.
#if defined(__gfx950__)
constexpr int kLanesAtOnce = 16;
constexpr std::array kServedTogether{
    std::array{0, 1, 2, 3, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25, 26, 27},
    std::array{4, 5, 6, 7, 8, 9, 10, 11, 16, 17, 18, 19, 28, 29, 30, 31}};
#elif !defined(__GFX12__)
constexpr int kLanesAtOnce = 8;
constexpr std::array kServedTogether{
    std::array{0, 1, 2, 3, 20, 21, 22, 23}, std::array{4, 5, 6, 7, 16, 17, 18, 19},
    std::array{8, 9, 10, 11, 28, 29, 30, 31}, std::array{12, 13, 14, 15, 24, 25, 26, 27}};
#else
constexpr int kLanesAtOnce = 8;
constexpr std::array kServedTogether{
    std::array{0, 1, 2, 3, 4, 5, 6, 7}, std::array{8, 9, 10, 11, 12, 13, 14, 15},
    std::array{16, 17, 18, 19, 20, 21, 22, 23}, std::array{24, 25, 26, 27, 28, 29, 30, 31}};
#endif

constexpr int kRows = 64;

template <int RowChunks>
using Tile = SharedTile<Chunk, kRows, RowChunks>;

template <int RowChunks>
void expect_bijection() {
  Tile<RowChunks> tile{};
  for (int i = 0; i < tile.chunks.kSize; ++i) {
    tile.write(i / RowChunks, i % RowChunks, {static_cast<uint32_t>(i + 1)});
  }
  for (int i = 0; i < tile.chunks.kSize; ++i) {
    const int row = i / RowChunks;
    const int chunk = i % RowChunks;
    // Asynchronous copies rely on the swizzle being its own inverse.
    ASSERT_EQ(tile.place(row, tile.place(row, chunk)), chunk);
    for (int first_row = 0; first_row <= row; first_row += 16) {
      ASSERT_EQ(tile.read(first_row, row - first_row, chunk)[0], i + 1)
          << RowChunks << " chunks to a row, from row " << first_row;
    }
  }
}

/// The most different chunks that one read of `Warp` needs at once from the same banks.
template <class Warp, int RowChunks>
int worst_conflict(int (*place)(int row, int chunk) = Tile<RowChunks>::place) {
  int worst = 0;
  const auto read = [&](auto chunk_of_lane, int i, int first_chunk) {
    for (int first_lane = 0; first_lane < arch::kWaveSize; first_lane += 32) {
      for (const auto& lanes : kServedTogether) {
        std::array<std::set<int>, kLanesAtOnce> by_banks;
        for (const int lane : lanes) {
          const Coord at = chunk_of_lane(first_lane + lane, i);
          const int index = at.row * RowChunks + place(at.row, first_chunk + at.col);
          std::set<int>& wanted = by_banks[index % kLanesAtOnce];
          wanted.insert(index);
          worst = std::max(worst, static_cast<int>(wanted.size()));
        }
      }
    }
  };
  for (int first_chunk = 0; first_chunk < RowChunks; first_chunk += Warp::kDepthChunks) {
    for (int i = 0; i < Warp::kAChunks; ++i) read(Warp::a_chunk, i, first_chunk);
    for (int i = 0; i < Warp::kBChunks; ++i) read(Warp::b_chunk, i, first_chunk);
  }
  return worst;
}

template <DataType Type, int Size = 16>
void expect_no_conflict() {
  using Warp = WarpGemm<GemmTypes{Type}, Size>;
  SCOPED_TRACE(testing::Message() << size_of(Type) << "-byte operands, size " << Size);
  EXPECT_EQ((worst_conflict<Warp, 4>()), 1);
  EXPECT_EQ((worst_conflict<Warp, 8>()), 1);
  EXPECT_EQ((worst_conflict<Warp, 16>()), 1);
}

TEST(SharedTile, GivesEveryChunkAPlaceOfItsOwn) {
  expect_bijection<4>();
  expect_bijection<8>();
  expect_bijection<16>();
}

TEST(SharedTile, IsReadWithoutBankConflicts) {
  expect_no_conflict<DataType::i8>();
  expect_no_conflict<DataType::f16>();
  expect_no_conflict<DataType::f16, 32>();
  expect_no_conflict<DataType::f32>();
  expect_no_conflict<DataType::f64>();
}

TEST(SharedTile, WouldHaveBankConflictsWithoutItsSwizzle) {
  using Warp = WarpGemm<GemmTypes{DataType::f16}>;
  const auto in_order = [](int /*row*/, int chunk) { return chunk; };
  EXPECT_GT((worst_conflict<Warp, 4>(in_order)), 1);
  EXPECT_GT((worst_conflict<Warp, 8>(in_order)), 1);
}

}  // namespace
}  // namespace ck_tile
