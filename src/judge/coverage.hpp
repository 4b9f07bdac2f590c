#pragma once

#include <map>

#include "protocol/messages.hpp"

namespace launchcheck {

/// Which of the kernels that a program registered it has launched.
class Coverage {
 public:
  void add(const protocol::Registration& registration);
  void add(const Coverage& other);
  void mark_launched(const protocol::FileAddress& host_function);

  /// Without the frameworks' kernels.
  Coverage own() const;

  std::int64_t kernels() const;
  std::int64_t launched() const;
  bool reaches(double percent) const;

  /// Symbols, but for those of large files.
  std::vector<std::string> never_launched() const;

 private:
  struct Kernel {
    std::string symbol;
    bool launched = false;
  };

  std::map<std::string, std::map<std::uint64_t, Kernel>> files_;
};

}  // namespace launchcheck
