#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "check/request.hpp"
#include "explain/paste_error.hpp"
#include "model/cells.hpp"
#include "read/text/paste_facts.hpp"

namespace launchcheck {

struct ExplainedCause {
  std::optional<Rule> rule;  ///< empty for what is no launch rule
  std::string message;
  bool certain = false;  ///< the message or its numbers prove it
  std::vector<Help> helps;
  std::string_view install;  ///< the package whose published builds may cure it

  std::string_view rule_name() const { return rule ? name_of(*rule) : "other"; }
};

struct PasteExplanation {
  std::optional<PastedError> error;
  const Asker* asker = nullptr;
  bool is_asker_known = false;                 ///< else `asker` is only the default
  std::vector<const KnownMessage*> libraries;  ///< the entries of those that the paste names
  /// Columns of the launch table, from the paste and the options.
  Cells picked_up;
  std::vector<ExplainedCause> causes;  ///< likeliest first
  std::vector<Verdict> verdicts;
  std::vector<std::string> notes;
  std::string command;  ///< the one that settles it; empty if none is needed

  bool fails() const {
    const auto rule = causes.empty() || !causes.front().certain ? std::nullopt : causes.front().rule;
    return rule && rule != Rule::kHarmless && rule != Rule::kNotCuda && rule != Rule::kDeviceMemory;
  }
};

/// `given` holds what the user adds, which replaces the paste's values, as `asker` does unless it is null.
/// Empty if there is nothing to explain.
std::optional<PasteExplanation> explain_paste(std::string_view decoded, Request given, const Asker* asker = nullptr);

/// What the end of a program's error output says of why it died. Empty if it holds no error that we know.
/// `emulated` is the GPU of a dry run, and like `asker` may be null.
std::optional<PasteExplanation> explain_last_words(std::string_view output, const GpuHandle& emulated,
                                                   const Asker* asker);

/// The manual's section on a rule; empty if there is no such rule.
std::string_view rule_page(std::string_view name);

}  // namespace launchcheck
