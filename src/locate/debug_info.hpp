#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace launchcheck {

/// A function that is running at some address, perhaps inlined into another.
struct ActiveFunction {
  std::string symbol;                   ///< empty if unknown, as for an inlined function of internal linkage
  std::string name;                     ///< from debug information: no scope and no parameters
  std::string source;                   ///< the file that holds `line`
  int line = 0;                         ///< 0 without debug information
  int column = 0;                       ///< 0 if it is not known
  std::uint64_t start = 0;              ///< the symbol's address, unless inlined
  std::vector<std::string> parameters;  ///< their names, from debug information
};

/// The symbols and DWARF of one executable or library, each indexed when first needed.
class DebugInfo {
 public:
  /// A file that cannot be read knows nothing about any address.
  explicit DebugInfo(const std::string& path);
  ~DebugInfo();

  /// The functions that wait for a call to return to `address`, innermost first. Never empty.
  /// Given the return address of the next frame in, or else 0, those that left by a tail call are included.
  std::vector<ActiveFunction> callers_at(std::uint64_t address, std::uint64_t inner_address);

 private:
  class Index;
  std::unique_ptr<Index> index_;
};

}  // namespace launchcheck
