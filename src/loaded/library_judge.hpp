#pragma once

#include "model/verdict.hpp"
#include "protocol/messages.hpp"

namespace launchcheck {

/// Says whether one of NVIDIA's libraries supports the emulated GPU and driver, by the headers of its images.
class LibraryJudge {
 public:
  explicit LibraryJudge(Scenario target) : target_(std::move(target)) {}

  struct Judgement {
    std::optional<Verdict> failure;
    int status = 0;     ///< the library's own
    std::string doubt;  ///< why it could not be judged
  };

  Judgement judge(const protocol::LibraryUse& use);

 private:
  Scenario target_;
  std::map<std::pair<std::string, std::string>, Judgement> by_file_;
};

}  // namespace launchcheck
