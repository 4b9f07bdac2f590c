#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/platform/linux/process.hpp"

namespace launchcheck {

/// Beside the program, wherever that was put.
std::string guest_library(std::string_view name);
/// A colon-separated variable's value with `first` in front.
std::string put_before(const char* variable, const std::string& first);

/// The environment that loads the guest library `name`. `folder` may get a link to it.
std::map<std::string, std::string> guest_environment(std::string_view name, const std::string& folder);

/// True if `program` is a launcher, and the job that it is in has several machines.
bool may_start_ranks_elsewhere(const std::string& program);

/// Empty if there is none.
std::string find_cupti();

/// Fills in %p (process id), %r (rank), %h (host) and %%. Under a launcher, a file name with none of these gets the
/// rank before its extension, so that the ranks do not overwrite each other.
std::string per_process_name(const std::string& pattern);

/// Why the loader puts no guest into `program`, which is a path or a name on PATH. Empty if nothing speaks against it.
std::string why_not_preloaded(const std::string& program);

/// Makes the file in `folder`, and names it to the program. With no room for it, the program runs without.
void offer_error_tail(const TemporaryFolder& folder, ProcessSetup& program);

/// The last bytes that the program's processes wrote to standard error.
std::string read_error_tail(const TemporaryFolder& folder);

}  // namespace launchcheck
