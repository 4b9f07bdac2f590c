#pragma once

// The system calls that name or change files, and the seccomp filters that stop a program at them.

#include <linux/filter.h>

#include <vector>

namespace launchcheck {

struct FileCall {
  enum class Action : char {
    kLook,  ///< only reads
    kStat,
    kReadLink,
    kOpen,
    kMake,
    kLink,
    kUnlink,
    kRename,
    kTruncate,
    kSetAttribute,
    kList,
    kGetFolder,
    kBind,
    kConnect,
    kEnterNamespace,
    kChangeRoot,
    // Only where an original is open in place of its copy:
    kWrite,
    kMap,
    kControl,
  };
  static constexpr int kNone = -1;
  /// Each is the index of an argument. With no `path`, the call is about the descriptor itself.
  struct Operand {
    int descriptor = kNone;
    int path = kNone;
  };

  long number;
  Action action;
  Operand operand;
  bool follows_link = true;  ///< unless the flags say otherwise
  int flags = kNone;
  int buffer = kNone;  ///< its size comes next, if it has one
  Operand target{};
  int implied_flags = 0;
};

/// Null for any other call.
const FileCall* find_file_call(long number);

using Filter = std::vector<sock_filter>;
/// For every process of a dry run.
Filter path_filter();
/// For a process that has opened a large original for writing. Its stops have the event message kHoldsLargeFile.
Filter descriptor_filter();
inline constexpr unsigned kHoldsLargeFile = 1;

}  // namespace launchcheck
