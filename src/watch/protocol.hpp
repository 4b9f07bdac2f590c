#pragma once

// What a guest library leaves for launchcheck, in the folder that LAUNCHCHECK_RECORDS names. Each process writes:
//
//   NAME.log     Lines of tab-separated fields: a kind, then key=value pairs, with \t, \n and \\ escaped. A line is
//                appended whole, once for each distinct launch. A key that is also a launch-table column means the
//                same.
//   NAME.counts  An array of Counters, mapped into the process, so that counts survive a crash at no cost.

#include <cstddef>
#include <cstdint>

namespace launchcheck::protocol {

inline constexpr int kFormat = 1;

inline constexpr const char* kRecordsVariable = "LAUNCHCHECK_RECORDS";
inline constexpr const char* kAbortVariable = "LAUNCHCHECK_ABORT";
inline constexpr const char* kMethodVariable = "LAUNCHCHECK_METHOD";
/// The CUPTI library to use where the method calls for it.
inline constexpr const char* kCuptiVariable = "LAUNCHCHECK_CUPTI";

/// For a dry run: the GPU to play (see dry_target.hpp), and whether failing launches return success.
inline constexpr const char* kTargetVariable = "LAUNCHCHECK_TARGET";
inline constexpr const char* kKeepGoingVariable = "LAUNCHCHECK_KEEP_GOING";

/// Distinct launches that one process records. Further room is kept for failures alone.
inline constexpr std::size_t kMostLaunches = 65536;
inline constexpr std::size_t kMostRecords = kMostLaunches + 4096;

struct Counter {
  std::uint64_t count;
  std::uint64_t fetched;  ///< times that the program fetched this launch's error
};

/// A launch's `id` is the index of its Counter. These two count what found no room.
inline constexpr std::size_t kUnrecordedGood = 0;
inline constexpr std::size_t kUnrecordedFailed = 1;
inline constexpr std::size_t kFirstId = 2;

}  // namespace launchcheck::protocol
