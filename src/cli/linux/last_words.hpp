#pragma once

#include "advice/askers.hpp"
#include "base/output.hpp"
#include "judge/run_report.hpp"

namespace launchcheck {

/// Explains the error with which a program died though no launch failed: on `text`, or where that is null, in the
/// run's notes.
void report_last_words(RunResult& run, const Asker* asker, Output* text);

}  // namespace launchcheck
