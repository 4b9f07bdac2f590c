#pragma once

// A verdict is never changed once it is logged. What a run shows before or after the call gives a second verdict,
// which one of these functions derives from the first.

#include "advice/memory.hpp"
#include "model/verdict.hpp"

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

}  // namespace launchcheck
