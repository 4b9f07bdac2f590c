#pragma once

// Each target feeds bytes to real entry points, and uses what they find. An Error is a refusal; any other exception is
// a finding. No target opens a file that its input names.

#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "model/verdict.hpp"

namespace launchcheck::fuzz {

void feed_input(std::string_view bytes);
void feed_zip(std::string_view bytes);
void feed_environment(std::string_view bytes);
void feed_table(std::string_view bytes);
void feed_paste(std::string_view bytes);
void feed_names(std::string_view bytes);
void feed_build(std::string_view bytes);
void feed_launches(std::string_view text);
void feed_recording(std::string_view bytes);
void feed_channel(std::string_view bytes);

/// Renders verdicts as text, CSV and JSON.
void report(const std::vector<Verdict>& verdicts);

template <typename Work>
void or_refused(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

}  // namespace launchcheck::fuzz
