// What tests expect of a problem outside the GEMMs.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/selftest/sweep_case.hpp"

namespace ck::test {

using selftest::SweepCase;
using selftest::why_unlike;

/// `fields` is as `ckProfiler --fields` takes it.
Problem problem_of(Problem blank, const std::string& fields);

/// The instances that accept the problem, the automatic one first.
std::vector<const Instance*> takers_of(const Problem& problem);

/// Every instance must refuse the problem, with `cause` in its reason.
void expect_refused(const Problem& blank, const std::string& fields, const char* cause);

using NamedValues = std::map<std::string_view, std::vector<double>>;

/// Every instance that accepts must give outputs that start with these values.
void expect(const Problem& blank, const std::string& fields, const NamedValues& inputs,
            const NamedValues& outputs, double tolerance = 0);

/// With every instance, a graph must give what a launch does, whatever `input` holds by then.
void expect_captured(const SweepCase& each, std::string_view input, std::string_view output);

}  // namespace ck::test
