#pragma once

// A verdict is never edited. What a run shows before or after the call gives a second verdict,
// which one of these functions derives from the first.

#include "advice/memory.hpp"
#include "model/verdict.hpp"
#include "protocol/dry_messages.hpp"

namespace launchcheck {

/// A failing launch that a graph has taken. It is unknown until the graph is instantiated.
Verdict as_graph_node(Verdict failure);
bool awaits_its_graph(const Verdict& verdict);
Verdict with_graph_error(Verdict node, int error);

/// A launch into a capture that an earlier call broke.
Verdict with_broken_capture(Verdict failure, std::string cause);

/// A failure that a real run might not have, for the reason given.
Verdict as_doubtful(Verdict failure, const std::string& why);

/// An allocation that the program did not recover from.
Verdict with_advice(Verdict refused, const MemoryAdvice& advice);

/// A failed `<<<>>>` launch whose error the program never fetched.
Verdict as_unchecked(Verdict failure);

/// A call that the device refuses whatever its size.
Verdict as_refused(Verdict verdict, const protocol::KernelCall& question);

/// Nobody can rebuild NVIDIA's libraries, and the program gets their `status` in place of CUDA's error.
Verdict as_library_failure(Verdict verdict, std::string_view library, const std::string& file, int status);
/// A library's failure, under the name of the function that the program called.
Verdict of_function(Verdict failure, const std::string& name);

/// A failure that `--rescue` fixed. `recompiled` are the numbers of the new code, if there is any.
Verdict as_rescued(Verdict failure, const Change& change, const std::optional<Resources>& recompiled);

Verdict with_note(Verdict failure, std::string note);

/// A good launch that was repeated with another grid, on which its verdict does not depend.
Verdict with_grid(Verdict good, const Dim3& grid);

}  // namespace launchcheck
