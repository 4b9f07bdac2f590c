#pragma once

#include "advice/askers.hpp"
#include "base/text.hpp"
#include "explain/messages.hpp"
#include "hardware/cuda_errors.hpp"
#include "read/text/paste_text.hpp"

namespace launchcheck {

/// The first real error of a paste, or failing that its most telling message.
struct PastedError {
  const KnownMessage* message = nullptr;  ///< the entry that explains it
  const CudaError* cuda = nullptr;        ///< null if it is not one of CUDA's own
  std::optional<int> old_number;          ///< set if only a number from before CUDA 10.1 names it
  Values values;                          ///< what its pattern yields
  std::string context;                    ///< the lines that report it, in lower case
  std::string surroundings;               ///< the same, with the last frames of a traceback above them

  std::optional<std::int64_t> number(std::string_view name) const {
    return values.contains(name) ? to_count(values.find(name)->second) : std::nullopt;
  }
  std::optional<Rule> rule() const { return message->causes.front().rule; }
};

std::optional<PastedError> find_pasted_error(const PasteText& paste);

}  // namespace launchcheck
