#pragma once

// A plan names the kernels of a module that get a register cap when the module next loads.

#include "read/input.hpp"
#include "rescue/ptx_rewriting.hpp"

namespace launchcheck {

/// Needs only the sizes of the module's images.
bool may_have_plan(const Module& module, Capability gpu);

/// `content` is a hash of all of the module's bytes.
RegisterCaps plan_for(const Module& module, std::size_t content, Capability gpu);

/// Throws Error if the cache does not take it.
void keep_plan(const Module& module, std::size_t content, Capability gpu, const RegisterCaps& caps);

}  // namespace launchcheck
