#include <deque>

#include "library/gemm/gemm_case.hpp"

namespace ck::test {
namespace {

/// The same groups, described on the host and on the device.
class Groups {
 public:
  Groups(const GemmKind& kind, const std::vector<Shape>& shapes) : kind_(kind) {
    const auto leading = [](const auto& tensor) {
      return static_cast<int>(std::max(tensor.strides[0], tensor.strides[1]));
    };
    for (const Shape& shape : shapes) {
      const GemmProblem& group = cases_.emplace_back(kind, shape).problem;
      on_host.groups.push_back(group);
      records.push_back({.a = group.a[0].data,
                         .b = group.b[0].data,
                         .c = group.c.data,
                         .m = static_cast<int>(shape.m),
                         .n = static_cast<int>(shape.n),
                         .k = static_cast<int>(shape.k),
                         .stride_a = leading(group.a[0]),
                         .stride_b = leading(group.b[0]),
                         .stride_c = leading(group.c)});
    }
  }

  IndirectGemmProblem on_device() {
    table_.Realloc(records.size() * sizeof(GemmGroup));
    table_.ToDevice(records.data());
    return {kind_, static_cast<const GemmGroup*>(table_.GetDeviceBuffer()),
            static_cast<int64_t>(records.size())};
  }

  void expect_right(const Instance& instance, const Problem& problem) const {
    for (const GemmCase& group : cases_) group.c.poison_device();
    EXPECT_EQ(instance.workspace_bytes(problem), 0);
    instance.launch(problem);
    for (std::size_t i = 0; i < cases_.size(); ++i) {
      EXPECT_EQ(cases_[i].c.first_difference(), "")
          << instance.name() << ", " << describe(kind_) << ", group " << i;
    }
  }

  GroupedGemmProblem on_host;
  std::vector<GemmGroup> records;

 private:
  GemmKind kind_;
  std::deque<GemmCase> cases_;
  ck_tile::DeviceMem table_;
};

class EveryGroupedGemm : public OnDevice {
 protected:
  /// Only Hopper's may decline: unaligned strides, or groups that the host does not know.
  static void expect_right(const std::vector<Shape>& shapes, bool aligned_strides) {
    for (const GemmKind& kind : all_kinds()) {
      Groups groups(kind, shapes);
      const IndirectGemmProblem indirect = groups.on_device();
      for (const Instance* instance : usable(grouped_gemm_instances(kind))) {
        const bool hopper = instance->name().find("hopper") != std::string::npos;
        if (aligned_strides || !hopper) groups.expect_right(*instance, groups.on_host);
        if (hopper || kind.b_packing == Packing::preshuffled) {
          EXPECT_NE(instance->why_unsupported(indirect), "");
        } else {
          groups.expect_right(*instance, indirect);
        }
      }
    }
  }
};

TEST_F(EveryGroupedGemm, TakesRaggedAndEmptyGroups) {
  expect_right({{144, 48, 80}, {0, 128, 64}, {16, 48, 0}, {1, 272, 144}, {64, 0, 64}, {33, 21, 50}},
               true);
}

TEST_F(EveryGroupedGemm, TakesGroupsOfAnyAlignment) {
  expect_right({{.m = 32, .n = 32, .k = 32, .misaligned_a = 1},
                {32, 32, 32},
                {.m = 32, .n = 32, .k = 32, .misaligned_b = 1},
                {.m = 32, .n = 32, .k = 32, .misaligned_c = 1}},
               true);
  expect_right({{.m = 35, .n = 19, .k = 71, .pitch = 1}, {32, 32, 32}}, false);
}

TEST_F(EveryGroupedGemm, TakesMoreGroupsThanOneLaunchHolds) {
  std::vector<Shape> shapes(53);
  for (int i = 0; i < std::ssize(shapes); ++i) {
    shapes[i] = {kEmulated ? 16 : 16 + 16 * i, kEmulated ? 16 : 528, 16 + 16 * (i % 5)};
  }
  for (const GemmKind& kind : sample_kinds()) {
    Groups groups(kind, shapes);
    for (const Instance* instance : usable(grouped_gemm_instances(kind)))
      groups.expect_right(*instance, groups.on_host);
    groups.expect_right(*grouped_gemm_instances(kind)[0], groups.on_device());
  }
}

TEST_F(EveryGroupedGemm, SkipsInvalidGroupsOnTheDevice) {
  const GemmKind& kind = all_kinds().at(0);
  Groups groups(kind, {{20, 24, 40}, {24, 20, 8}});
  const GemmCase untouched(kind, {16, 16, 16});
  untouched.c.upload();
  GemmGroup victim = groups.records[0];
  victim.c = untouched.problem.c.data;
  const auto insert = [&](auto spoil) {
    spoil(*groups.records.insert(groups.records.begin() + 1, victim));
  };
  insert([](GemmGroup& group) { group.m = -1; });
  insert([](GemmGroup& group) { group.n = -200; });
  insert([](GemmGroup& group) { group.k = -1; });
  insert([](GemmGroup& group) { group.a = nullptr; });
  insert([](GemmGroup& group) { group.b = nullptr; });
  insert([](GemmGroup& group) { group.c = nullptr; });
  insert([](GemmGroup& group) { group.m = group.n = 0x7fffffff; });

  const IndirectGemmProblem problem = groups.on_device();
  for (const Instance* instance : grouped_gemm_instances(kind)) {
    if (instance->why_unsupported(problem).empty()) groups.expect_right(*instance, problem);
  }
  EXPECT_EQ(grouped_gemm_instances(kind)[0]->why_unsupported(problem), "");
  EXPECT_EQ(untouched.c.first_difference(), "");
}

}  // namespace
}  // namespace ck::test
