#pragma once

#include <optional>
#include <string>

#include "hardware/cuda_errors.hpp"
#include "model/verdict.hpp"
#include "read/text/paste_text.hpp"

namespace launchcheck {

/// The error that a paste is about: a CUDA code, a library's own words for a broken rule, or both.
struct PastedError {
  const CudaError* cuda = nullptr;
  std::optional<int> old_number;  ///< set if only a number from before CUDA 10.1 names it
  std::optional<Rule> rule;       ///< the rule that the message itself names
  std::optional<std::int64_t> needed;
  std::optional<std::int64_t> limit;
  std::string_view library;  ///< set if a library hides the CUDA error behind a status of its own
  std::string context;       ///< the lines that report it, in lower case
};

std::optional<PastedError> find_pasted_error(const PasteText& paste);

}  // namespace launchcheck
