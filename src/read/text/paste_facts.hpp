#pragma once

#include <string>
#include <vector>

#include "model/scenario.hpp"
#include "read/input.hpp"
#include "read/text/paste_text.hpp"

namespace launchcheck {

/// What a paste says beside its error.
struct PastedFacts {
  std::vector<GpuHandle> gpus;
  Scenario settings;                   ///< with no GPU or kernel
  std::optional<Version> driver_cuda;  ///< the newest CUDA that the driver supports
  std::vector<Input> logs;             ///< its ptxas lines, if it has any
  std::vector<std::string> notes;
};

/// A value that the paste gives in two ways is left out, with a note.
PastedFacts find_pasted_facts(std::string_view decoded, const PasteText& paste);

std::vector<GpuHandle> find_pasted_gpus(const PasteText& paste);
std::vector<CodeTarget> find_pasted_targets(const PasteText& paste);

}  // namespace launchcheck
