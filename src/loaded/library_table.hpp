#pragma once

// data/libraries.csv and data/library_calls.csv.

#include "protocol/libraries.hpp"

namespace launchcheck {

/// The numbers are the library's own statuses.
struct VendorLibrary {
  std::string_view name;
  std::string_view prefix;  ///< of its functions
  int gpu_error = 0;
  int driver_error = 0;
  int not_supported = 0;
  int launch_failed = 0;
};

/// Throws Error if there is none.
const VendorLibrary& vendor_library(std::string_view name);

std::vector<protocol::LibraryStub> stubs_for(const protocol::LibraryExports& exports);

}  // namespace launchcheck
