#include "ck_tile/ops/gemm/partition.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>
#include <tuple>
#include <vector>

namespace ck_tile {
namespace {

TEST(TilePartition, DealsEveryStepOnceAndGivesEveryPartItsOwnSlot) {
  std::mt19937 random(7);
  const auto up_to = [&](int most) { return std::uniform_int_distribution(1, most)(random); };
  for (int trial = 0; trial < 500; ++trial) {
    auto partition = TilePartition::whole({16, 8, 4}, up_to(3), up_to(200), up_to(50), up_to(60));
    const int tiles = partition.whole_tiles;
    partition.band_rows = up_to(6);
    partition.cut_tiles = up_to(tiles + 1) - 1;
    partition.whole_tiles -= partition.cut_tiles;
    partition.runs = partition.cut_tiles == 0 ? 0 : up_to(partition.cut_tiles * partition.steps);

    std::vector<int> visits(std::size_t{1} * tiles * partition.steps);
    std::map<int, std::set<int>> slots_of_tile;
    std::set<int> slots;
    for (int item = 0; item < partition.items(); ++item) {
      partition.for_each_work(item, [&](Work work) {
        for (int i = 0; i < work.steps; ++i)
          ++visits.at(work.tile * partition.steps + work.first_step + i);
        if (work.run == Work::kWhole) return;
        const int slot = partition.slot(work.run, work.tile);
        EXPECT_TRUE(slots.insert(slot).second && slot >= 0 && slot < partition.slots());
        slots_of_tile[work.tile].insert(slot);
      });
    }
    ASSERT_EQ(visits, std::vector<int>(visits.size(), 1)) << "trial " << trial;

    std::set<std::tuple<int, int, int>> positions;
    for (int tile = 0; tile < tiles; ++tile) {
      const auto [batch, row, col] = partition.position(tile);
      EXPECT_TRUE(positions.emplace(batch, row, col).second);
      EXPECT_TRUE(row < partition.tile_rows && col < partition.tile_cols &&
                  batch < tiles / partition.tile_rows / partition.tile_cols);
      if (tile < partition.whole_tiles) continue;
      std::set<int> summed;
      for (int run = partition.first_run(tile); run <= partition.last_run(tile); ++run)
        summed.insert(partition.slot(run, tile));
      if (summed.size() == 1) summed.clear();
      ASSERT_EQ(summed, slots_of_tile[tile]) << "trial " << trial;
    }
  }
}

}  // namespace
}  // namespace ck_tile
