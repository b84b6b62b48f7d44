// The first instance of every list, which runs whatever selection picks.
#pragma once

#include <string>
#include <vector>

#include "ck/instance.hpp"

namespace ck {

class AutomaticInstance final : public Instance {
 public:
  /// It accepts what `general` accepts.
  AutomaticInstance(std::string name, const Instance& general);

  const Instance& general() const { return general_; }

 private:
  std::string why_declined(const Problem& problem) const override;
  std::size_t scratch_bytes(const Problem& problem) const override;
  void enqueue(const Problem& problem, hipStream_t stream, void* workspace) const override;

  const Instance& general_;
};

const std::vector<const AutomaticInstance*>& automatic_instances();

/// The one that heads the lists of `general`.
const Instance* automatic_instance(const Instance& general);

}  // namespace ck
