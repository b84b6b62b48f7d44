// What ckProfiler selftest does not try on every grouped instance.
#include "library/gemm/gemm_case.hpp"
#include "profiler/selftest/groups_case.hpp"

namespace ck::test {
namespace {

using selftest::GroupsCase;
using GroupedGemm = OnDevice;

void expect_right(const GroupsCase& groups, const Instance& instance, const Problem& problem) {
  EXPECT_EQ(groups.fault(instance, problem), "") << instance.name();
}

TEST_F(GroupedGemm, WantsNoWorkspaceAndDeclinesTablesThatItCannotRead) {
  for (const GemmKind& kind : all_kinds()) {
    GroupsCase groups(kind, {{16, 48, 32}, {33, 21, 50}});
    const IndirectGemmProblem indirect = groups.on_device();
    for (const Instance* instance : usable(grouped_gemm_instances(kind))) {
      const bool declines = instance->name().find("hopper") != std::string::npos ||
                            kind.b_packing == Packing::preshuffled;
      EXPECT_EQ(instance->why_unsupported(indirect).empty(), !declines) << instance->name();
      EXPECT_EQ(instance->workspace_bytes(groups.on_host) + instance->workspace_bytes(indirect), 0);
    }
  }
}

TEST_F(GroupedGemm, TakesMoreGroupsThanOneLaunchHolds) {
  std::vector<CaseShape> shapes(53);
  for (int i = 0; i < std::ssize(shapes); ++i) {
    shapes[i] = {kEmulated ? 16 : 16 + 16 * i, kEmulated ? 16 : 528, 16 + 16 * (i % 5)};
  }
  for (const GemmKind& kind : sample_kinds()) {
    GroupsCase groups(kind, shapes);
    for (const Instance* instance : usable(grouped_gemm_instances(kind)))
      expect_right(groups, *instance, groups.on_host);
    expect_right(groups, *grouped_gemm_instances(kind)[0], groups.on_device());
  }
}

TEST_F(GroupedGemm, SkipsInvalidGroupsOnTheDevice) {
  const GemmKind& kind = all_kinds().at(0);
  GroupsCase groups(kind, {{20, 24, 40}, {24, 20, 8}});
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
    if (instance->why_unsupported(problem).empty()) expect_right(groups, *instance, problem);
  }
  EXPECT_EQ(grouped_gemm_instances(kind)[0]->why_unsupported(problem), "");
  EXPECT_EQ(untouched.c.first_difference(), "");
}

}  // namespace
}  // namespace ck::test
