#pragma once

#include "analysis/fit.hpp"
#include "report/json_writer.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

/// `patch_file` is where the patch was written; empty if it was not.
void print_fit(Terminal& terminal, const Fit& fit, const std::string& patch_file);
/// Adds its fields to an open document.
void write_fit(JsonWriter& json, const Fit& fit);

}  // namespace launchcheck
