#pragma once

// The function attributes that a rescue has raised, with the values that the program itself gave them. Whether a launch
// needs a rescue, and which error it has without one, follows from the program's.

#include <cstdint>

#include "guest/abi/launch.hpp"
#include "protocol/messages.hpp"

namespace launchcheck::guest {

/// Unlike a context's address, it is never used again after a reset.
std::uint64_t context_number();

/// These three take a CUfunction.
unsigned own_attribute(const void* function, abi::FunctionAttribute which);
bool has_raised_attribute(const void* function);
/// Returns true the first time.
bool raise_attribute(const void* function, abi::FunctionAttribute which, int value);

/// The program has set an attribute of a CUfunction or CUkernel. Returns false if that can have changed nothing.
bool attribute_was_set(const void* handle, int which, int value);
/// Function handles may be reused from now on.
void forget_attributes_of(const void* module);

void show_own_attributes(protocol::Observation& seen, const void* handle);

}  // namespace launchcheck::guest
