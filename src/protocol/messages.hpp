#pragma once

// What a guest tells launchcheck, and what it asks. A question names the type of its Answer.

#include "protocol/dry_messages.hpp"
#include "protocol/libraries.hpp"
#include "protocol/rescue_messages.hpp"
#include "protocol/run_messages.hpp"

namespace launchcheck::protocol {

using Message = std::variant<Hello, Notice, Registration, Observation, RefusedCall, RejectedConfig, Code, Start,
                             KernelCall, OutOfMemory, AllocationSite, KernelQuery, VariableQuery, ModuleQuery,
                             ParameterQuery, Link, ReadBack, DeviceAssert, LibraryExports, LibraryUse, RankJoin, Split,
                             FailureQuery, LoadNotice, Load, Compilation, RescueRequest>;

}  // namespace launchcheck::protocol
