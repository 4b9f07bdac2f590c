#include "protocol/error_tail.hpp"

#include <cstring>

#include "base/error.hpp"
#include "watch/setup.hpp"

namespace launchcheck {
namespace {

/// By this name, data/dry_run_files.csv lets a dry run write the real file.
constexpr std::string_view kErrorTailName = "launchcheck-error-tail";

}  // namespace

void offer_error_tail(const TemporaryFolder& folder, ProcessSetup& program) {
  std::string path = folder.path(kErrorTailName);
  try {
    // Not a hole: on a full disk, a write to a mapped hole would kill the program.
    write_file(path, std::string(sizeof(protocol::ErrorTail), '\0'));
  } catch (const Error&) {
    path.clear();
  }
  program.environment[protocol::kErrorTailVariable] = path;
}

std::string read_error_tail(const TemporaryFolder& folder) {
  constexpr auto kSize = protocol::ErrorTail::kSize;
  std::string bytes;
  try {
    bytes = read_file(folder.path(kErrorTailName));
  } catch (const Error&) {  // the program cleared the temporary folder
    return {};
  }
  if (bytes.size() != sizeof(protocol::ErrorTail)) return {};
  std::uint64_t count = 0;
  std::memcpy(&count, bytes.data(), sizeof count);
  const std::string ring = bytes.substr(sizeof count);
  return count <= kSize ? ring.substr(0, count) : ring.substr(count % kSize) + ring.substr(0, count % kSize);
}

}  // namespace launchcheck
