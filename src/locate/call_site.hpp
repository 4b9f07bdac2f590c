#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "locate/locator.hpp"
#include "locate/operations.hpp"
#include "locate/python_frames.hpp"

namespace launchcheck {

using StackFrame = protocol::FileAddress;

/// Names the code that made a launch. Keeps each file that it opens.
class CallSites final : public Locator {
 public:
  CallSites();
  ~CallSites();

  /// The innermost frame that is the user's: not CUDA's, a library's, nor nvcc's stub for `kernel_symbol`.
  /// Without debug information `line` is 0, `file` is the binary and `function` is "name+0x1f", or "0x4a1f".
  std::optional<SourceLocation> locate(const std::vector<StackFrame>& stack, std::string_view kernel_symbol);

  CallRecord located(CallRecord record, const protocol::Call& call, bool in_trouble) override;
  void remember(const protocol::Call& call) override { operations_.remember(call); }

 private:
  void locate_in_python(const protocol::Call& call, bool in_trouble, CallRecord& record);

  Operations operations_;
  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace launchcheck
