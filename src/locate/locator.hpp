#pragma once

#include "model/call_record.hpp"
#include "protocol/messages.hpp"

namespace launchcheck {

/// Tells where in the user's source a call was made. CallSites does it from the program's files.
class Locator {
 public:
  /// Adds all that a call's stacks tell. Only for one in trouble is a backward pass traced to its forward call.
  virtual CallRecord located(CallRecord record, const protocol::Call& call, bool in_trouble) = 0;

  /// Each distinct launch may be such a forward call.
  virtual void remember(const protocol::Call& call) = 0;

 protected:
  ~Locator() = default;
};

}  // namespace launchcheck
