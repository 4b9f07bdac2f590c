#pragma once

// Questions to the driver. None of them changes its state, and none loads or starts it.

#include <string>

#include "guest/common/journal.hpp"

namespace launchcheck::guest {

const void* current_context();
bool is_capturing(void* stream);
/// Adds the current GPU and the driver's version.
void add_device(Record& record);
/// Adds the numbers of a CUfunction or CUkernel. Returns its name, if the driver is new enough to tell.
std::string add_function(Record& record, const void* function, bool with_parameters);

}  // namespace launchcheck::guest
