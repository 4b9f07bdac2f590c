#pragma once

#include "protocol/libraries.hpp"

namespace launchcheck {

/// The headers that are installed beside a library. They tell where a size query that is newer than the table answers.
class LibraryHeaders {
 public:
  LibraryHeaders(const std::string& library_file, std::string_view prefix);

  /// Empty if the function is not declared.
  std::vector<protocol::LibraryArgument> sizes_given_by(const std::string& function) const;

 private:
  std::string text_;
};

}  // namespace launchcheck
