#pragma once

// What `run` and `sweep` share.

#include "advice/askers.hpp"
#include "base/output.hpp"
#include "cli/command.hpp"
#include "judge/run_report.hpp"
#include "watch/session.hpp"

namespace launchcheck {

Watch watch_from(const Arguments& arguments);
RunStandard standard_from(const Arguments& arguments);

/// Explains the error with which a program died though no launch failed: on `text`, or where that is null, in the
/// run's notes.
void report_last_words(RunResult& run, const Asker* asker, Output* text);

}  // namespace launchcheck
