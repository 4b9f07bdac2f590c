#pragma once

// This process's side of watch/protocol.hpp. Trouble with the files is never the program's trouble: it is ignored.

#include <string>
#include <string_view>

#include "watch/protocol.hpp"

namespace launchcheck::guest {

/// One line of the log.
class Record {
 public:
  explicit Record(std::string_view kind) : text_(kind) {}

  Record& add(std::string_view key, std::string_view value);
  Record& add(std::string_view key, long long value) { return add(key, std::to_string(value)); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// False if launchcheck did not start this program.
bool is_watched();

void append_to_log(const Record& record);
/// Tells the user of a limit of the watching, once this process has anything else to record.
void add_caveat(std::string_view text);
/// Tells the user in any case.
void report_caveat(std::string_view text);
/// Saves a file beside the log and returns its name there; empty on failure.
std::string save_attachment(std::string_view bytes);
/// kFirstId + kMostRecords counters; null if there is no memory for them.
protocol::Counter* open_counters();

/// Gives a child process files of its own.
void reset_journal_after_fork();

}  // namespace launchcheck::guest
