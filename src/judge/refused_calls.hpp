#pragma once

#include <map>
#include <string>

#include "locate/call_site.hpp"

namespace launchcheck {

/// A call that breaks a stream capture fails every later launch into it, with an error that says nothing of the cause.
/// This remembers each process's last such call, so that those launches can name it.
class RefusedCalls {
 public:
  /// Returns a warning that names the call and its line.
  std::string add(const protocol::RefusedCall& refused);
  /// Takes each launch. One that fails for a broken capture is given its cause, and any other failure may be a cause.
  void name_cause(const protocol::Call& call, int error, Verdict& verdict);

 private:
  /// "`cudaMalloc` at app.cu:12"
  std::string describe(const protocol::RefusedCall& refused);

  std::map<int, protocol::RefusedCall> last_by_process_;
  CallSites call_sites_;
};

}  // namespace launchcheck
