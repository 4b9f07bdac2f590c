#pragma once

// Joins what a real GPU says to the model. The GPU's answer is the verdict, and the model explains it.

#include <optional>

#include "model/verdict.hpp"

namespace launchcheck {

/// What a call returned.
struct RealResult {
  int error = 0;  ///< the one that the program got
  std::optional<int> driver_error;
  bool of_opt_in = false;     ///< the call set the shared memory limit, and launched nothing
  bool of_no_kernel = false;  ///< the function is in the program, and was never registered
};

/// False for errors that say nothing of the launch itself, such as an earlier kernel's fault.
bool is_launch_error(int code);
bool code_did_not_load(int code);

/// The verdict that the GPU's answer gives, with the prediction's findings. It says so if the two differ.
Verdict as_observed(Verdict predicted, const RealResult& outcome);

Verdict with_call(Verdict verdict, CallRecord call);

// The runtime tells a program less about a kernel than its binary holds. These allow for what is hidden.

/// The kernel may have `__block_size__`. `error` is the launch's, if it was made.
Verdict with_hidden_block(Verdict verdict, std::optional<int> error);
/// A launch bound of `max_block` would look the same as the registers' limit.
Verdict with_hidden_bound(Verdict failure, std::int64_t max_block);
/// The kernel's targets are not known, but machine code for this GPU fixes each failure to load.
Verdict with_rebuild(Verdict failure, const Version& runtime);

/// With the error of an older runtime, for which a pasted error 9 is the only evidence.
Verdict before_cuda_13(Verdict verdict);

/// For a launch of something that is no kernel.
Finding no_kernel_finding();

/// The launch bound of a kernel with this maxThreadsPerBlock, where the registers alone would allow more.
std::optional<std::int64_t> bound_shown_by(const Architecture& arch, const Resources& resources,
                                           std::int64_t max_block);
/// A bound equal to the registers' limit shows only in the error that a larger block gets.
bool error_shows_a_bound(const Scenario& scenario, const Resources& resources, int error);
/// The opt-in of a kernel whose maxDynamicSharedSizeBytes is `limit`; empty if that is the default.
std::optional<std::int64_t> opt_in_shown_by(const Architecture& arch, std::int64_t static_smem, std::int64_t limit,
                                            std::int64_t dynamic_smem);

}  // namespace launchcheck
