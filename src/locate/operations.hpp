#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "locate/symbol_file.hpp"
#include "model/call_record.hpp"
#include "protocol/messages.hpp"

namespace launchcheck {

/// What PyTorch was doing at a call.
struct Activity {
  std::vector<std::string> operations;  ///< as "max_pool2d", innermost first
  std::string derivative;               ///< as "MaxPool2DWithIndicesBackward0"
  bool in_backward = false;

  /// The one that the user would know. Empty if there is none.
  std::string name() const;
};

/// Tells PyTorch's operations from the exported functions on a native stack.
class Operations {
 public:
  Activity activity_at(const std::vector<protocol::FileAddress>& stack) { return activity_of(frames_of(stack)); }

  /// Keeps a launch's site for forward_calls(), and reads no file.
  void remember(const protocol::Call& call);

  /// The Python lines at which a process ran the operation that has this derivative.
  std::set<SourceLocation> forward_calls(int process, const std::string& derivative);

 private:
  struct Library {
    SymbolFile file;
    std::optional<std::vector<FunctionSymbol>> exports;  ///< by address
    std::map<std::uint64_t, Activity> by_return_address;
  };
  using Libraries = std::map<std::string, std::optional<Library>>;  ///< empty for a file that is not PyTorch's
  using Frames = std::vector<std::pair<Libraries::pointer, std::uint64_t>>;

  Frames frames_of(const std::vector<protocol::FileAddress>& stack);
  static const Activity& activity_in(const std::string& path, Library& library, std::uint64_t address);
  static Activity activity_of(const Frames& frames);

  Libraries libraries_;
  std::map<Frames, std::map<int, std::set<SourceLocation>>> sites_;  ///< the inner map is by process
};

}  // namespace launchcheck
