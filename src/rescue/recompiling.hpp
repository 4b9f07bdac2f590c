#pragma once

// New machine code from the PTX that a program holds. Each function throws an Error that says why there can be none.

#include "protocol/messages.hpp"
#include "read/input.hpp"
#include "rescue/ptx_rewriting.hpp"
#include "toolkit/ptxas.hpp"

namespace launchcheck {

/// The PTX that the code which the GPU runs was made from, or is. Any other may hold other code, under `#if`.
Image matching_ptx(const Module& module, const Scenario& target);

/// Null unless the GPU would need the driver to compile PTX that is newer than it. Unpacks nothing.
const Image* too_new_ptx(const Module& module, const Scenario& target);

/// Keeps the PTX of a cubin that was compiled at run time, for matching_ptx().
void remember_ptx(const protocol::Compilation& compiled);

struct CompiledCopy {
  protocol::KernelCopy copy;
  Resources resources;
};

CompiledCopy compile_copy(const Image& ptx, const std::string& symbol, std::int64_t cap, const Scenario& target);

/// All of a module. `parts` are those that it was linked from, if it was built with -rdc.
Assembly compile_module(const Module& module, const std::vector<std::string>& parts, const RegisterCaps& caps,
                        const Scenario& target);

// A plan names the kernels of a module that get a register cap when the module next loads.

/// Needs only the sizes of the module's images.
bool may_have_plan(const Module& module, Capability gpu);

/// `content` is a hash of all of the module's bytes.
RegisterCaps plan_for(const Module& module, std::size_t content, Capability gpu);

/// Throws Error if the cache does not take it.
void keep_plan(const Module& module, std::size_t content, Capability gpu, const RegisterCaps& caps);

}  // namespace launchcheck
