// Runs checks on the instances of one operation, and reports those that fail.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "profiler/selftest/selftest.hpp"

namespace ck::selftest {

/// A problem that lies on the device, and how to run it.
struct Check {
  Problem problem;
  /// What the problem's description leaves out, such as "without a workspace".
  std::string manner;
  /// Runs the instance, and says or throws what is wrong.
  std::function<std::string(const Instance&)> fault;
  /// Otherwise a refusal is a failure, as it always is of a general instance.
  bool may_decline = false;
};

struct Tally {
  std::ptrdiff_t passed = 0;
  std::ptrdiff_t failed = 0;
  std::ptrdiff_t runs = 0;
};

/// After most faults of a kernel, a GPU runs nothing more for the process.
bool is_device_lost();

class Examiner {
 public:
  Examiner(const Instances& chosen, const Settings& settings, std::ostream& report);

  const Settings& settings() const { return settings_; }
  /// The chosen instances that have not failed.
  Instances pending() const;
  /// Those of them that the list names.
  Instances pending(const Instances& list) const;

  /// Gives the checks that `set_up` makes to each of `pending(list)`. It sets up only if there is
  /// one, and again after a failure, which may have damaged the inputs.
  void run(const Instances& list, const std::function<std::vector<Check>()>& set_up);
  void fail_for_want_of_a_problem(const Instance& instance);

  /// Only now does an instance count as passed, and only if it ran.
  void finish();
  void give_up(const std::string& why);
  Tally tally() const;

 private:
  struct Record {
    const Instance* instance;
    std::ptrdiff_t runs = 0;
    bool has_failed = false;
  };

  bool passes(const Instance& instance, const Check& check);
  void fail(const Instance& instance, const std::string& problem, const std::string& why);
  std::string entry(const Instance& instance, const std::string& problem) const;

  Settings settings_;
  std::ostream& report_;
  std::map<std::string_view, Record> records_;
  bool is_finished_ = false;
};

}  // namespace ck::selftest
