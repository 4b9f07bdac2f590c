#pragma once

#include "advice/askers.hpp"
#include "model/check.hpp"

namespace launchcheck {

/// The same answer, with each fix in the asker's words, and without those that they cannot follow.
Verdict addressed_to(const Asker& asker, Verdict verdict, Fixes fixes = Fixes::kWith);

/// With no `asker`, each verdict's kernel tells who it is.
void address_all(std::vector<Verdict>& verdicts, const Asker* asker);

/// For a file with no code that the GPU can use: the package's published build if the tables know one, else how to
/// build the file.
std::vector<Fix> fixes_for_file(const Verdict& verdict, bool is_torch_extension);

}  // namespace launchcheck
