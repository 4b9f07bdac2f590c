#pragma once

// What the frames of Python programs and their frameworks mean; data/python_frames.csv has the patterns.

#include <optional>
#include <string_view>
#include <vector>

#include "model/call_record.hpp"

namespace launchcheck {

/// Those of one role in the table.
const std::vector<std::string>& frame_patterns(std::string_view role);
/// Whether a pattern of that role matches, as in a shell.
bool has_role(const std::string& text, std::string_view role);

// These take a traceback as Python's faulthandler writes it.

/// The innermost frame of the user's own code.
std::optional<SourceLocation> users_python_frame(std::string_view traceback);
/// The same, or else the innermost that has a file.
std::optional<SourceLocation> python_call_site(std::string_view traceback);
/// Whether any frame has the role.
bool passes_through(std::string_view traceback, std::string_view role);
/// The line from which a thread waits for a backward pass, given the stacks of all. Empty if they wait at several.
std::optional<SourceLocation> backward_call_site(std::string_view tracebacks);

}  // namespace launchcheck
