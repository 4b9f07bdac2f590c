#pragma once

#include <map>
#include <string>

#include "locate/locator.hpp"

namespace launchcheck {

/// A call that breaks a stream capture fails every later launch into it, with an error that says nothing of the cause.
/// This remembers each process's last such call, so that those launches can name it.
class RefusedCalls {
 public:
  explicit RefusedCalls(Locator& locator) : locator_(locator) {}

  /// Returns a warning that names the call and its line.
  std::string add(const protocol::RefusedCall& refused);

  /// Takes each launch, as any that fails may be a cause. Empty unless this one fails for a broken capture.
  std::string cause_of(const protocol::Call& call, int error);

 private:
  /// "`cudaMalloc` at app.cu:12"
  std::string describe(const protocol::RefusedCall& refused);

  Locator& locator_;
  std::map<int, protocol::RefusedCall> last_by_process_;
};

}  // namespace launchcheck
