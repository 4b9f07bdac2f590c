// A page has one thread, no other programs and no driver. Its files are Emscripten's.

#include <cstdlib>

#include "base/error.hpp"
#include "base/platform.hpp"

namespace launchcheck::platform {

const Conventions kHere{.name = "the browser", .has_threads = false};

void discard(int /*descriptor*/, std::uint64_t /*offset*/, std::uint64_t /*size*/) {}

void prepare_process() {}

std::size_t core_count() { return 1; }

char* allocate(std::uint64_t size, char* old, std::uint64_t /*old_size*/) {
  std::free(old);
  return static_cast<char*>(std::malloc(size));
}

void deallocate(char* data, std::uint64_t /*size*/) { std::free(data); }

void* load_library(const std::string& /*path*/) { return nullptr; }

void* find_function(void* /*library*/, const char* /*name*/) { return nullptr; }

void* load_cuda_driver() { return nullptr; }

std::string release_of_cuda_driver(void* /*driver*/) { return {}; }

ProcessResult run_process(const std::vector<std::string>& command, const std::string& /*directory*/,
                          const std::map<std::string, std::string>& /*environment*/) {
  fail("cannot run {} in the browser", command.front());
}

}  // namespace launchcheck::platform
