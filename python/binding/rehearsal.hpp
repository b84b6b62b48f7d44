// Calls that are only planned, so that their launches can be repeated on other tensors.
#pragma once

#include <nanobind/nanobind.h>

#include "ck/plan.hpp"

namespace ck::python {

/// Whether this thread is inside `rehearse`. Nothing may run then.
bool is_rehearsing();
void note_step(const Plan& plan, const Problem& problem);
/// Keeps it until the rehearsal ends, so that no other array takes its address.
void note_array(nanobind::handle array);

}  // namespace ck::python
