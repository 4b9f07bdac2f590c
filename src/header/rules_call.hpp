#pragma once

// How a program asks the rules. The two may differ in compiler, C++ library and release, so only plain C types cross.
// A change to PlainFacts needs a new entry point. VerdictField may grow at its end.

#include <cstddef>
#include <cstdint>

namespace launchcheck::v1::detail {

/// What the CUDA runtime tells a program about its own GPU and kernel, and the launch. No text is null.
struct PlainFacts {
  int runtime = 0;  ///< as CUDART_VERSION
  int error = 0;    ///< what the launch returned, or else the query that failed

  int capability = 0;  ///< 86 for sm_86; 0 if CUDA does not start
  const char* gpu = "";
  std::int64_t sms = 0;
  std::int64_t memory = 0;
  std::int64_t largest_grid[3] = {};
  std::int64_t largest_block[3] = {};

  bool kernel_loads = false;
  const char* symbol = "";
  std::int64_t regs = 0;
  std::int64_t static_smem = 0;
  std::int64_t stack = 0;
  std::int64_t max_block = 0;
  std::int64_t max_dynamic_smem = 0;
  std::int64_t one_warp_blocks = 0;
  std::int64_t carveout = -1;
  std::int64_t required_cluster[3] = {};
  bool explicit_cluster = false;
  bool non_portable_cluster = false;

  std::int64_t grid[3] = {};
  std::int64_t block[3] = {};
  std::int64_t cluster[3] = {};
  std::int64_t dynamic_smem = 0;
  bool cooperative = false;

  const char* file = "";
  int line = 0;
  const char* function = "";
};

/// A verdict comes back one field at a time. The length of a list comes before its items.
/// The numbers below kFindingCount, but for kText, are those of declare_result(), which may have more.
enum class VerdictField : std::int32_t {
  kKernel,
  kSymbol,
  kGpu,
  kArch,
  kText,
  kLaunches,
  kRuntimeError = 7,
  kRegs = 9,
  kStaticSmem,
  kMaxBlock,
  kFindingCount = 14,
  kRule,
  kSeverity,
  kMessage,
  kNoteCount,
  kNote,
  kFixCount,
  kFix,
  kChange,
};

/// One field. Its texts last only for the call that hands it over.
struct PlainField {
  VerdictField name;
  double number;        ///< of kFix: whether it is safe
  const char* text;     ///< of kChange: the new value
  const char* column;   ///< of kChange only
  std::size_t finding;  ///< the index of the finding that it is part of
  std::size_t item;     ///< and of the note or fix there
};

using TakeField = void (*)(void* verdict, const PlainField* field);
using Rules = void (*)(const PlainFacts* facts, TakeField take, void* verdict);

}  // namespace launchcheck::v1::detail
