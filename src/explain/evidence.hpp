#pragma once

// What a paste shows beside its error: who is asking, which libraries they use, and which causes that speaks for.

#include "explain/explain.hpp"

namespace launchcheck {

std::vector<const KnownMessage*> libraries_in(const PasteText& paste);

/// Null if nothing tells.
const Asker* asker_of_paste(const PasteText& paste, const PasteExplanation& explanation);

/// For the `{name}` in an entry's texts, and for its bounds.
Values values_known(const Request& known, const PastedFacts& facts, const std::optional<PastedError>& error);

/// The causes of the error's entry, less those that the paste rules out, and with those that it speaks for first.
std::vector<ExplainedCause> weighed_causes(const PasteText& paste, const PastedError& error, const Values& values);

/// Those whose every `{name}` is known.
std::vector<Help> filled_helps(const std::vector<Help>& helps, const Values& values);

/// Gives each cause its helps in the asker's terms, and the explanation the command that settles it.
void add_next_steps(const PasteText& paste, const Request& known, const Values& values, PasteExplanation& explanation);

}  // namespace launchcheck
