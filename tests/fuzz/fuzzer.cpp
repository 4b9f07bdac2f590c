// All fuzz targets in one program, as linking under sanitizers is slow. `--target=NAME` chooses one.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/error.hpp"
#include "base/output.hpp"
#include "fuzz/targets.hpp"
#include "report/verdicts.hpp"

namespace launchcheck::fuzz {
namespace {

struct Target {
  std::string_view name;
  void (*feed)(std::string_view);
};

// An input file is recognised by its content, so several differ only in their seeds.
constexpr Target kTargets[] = {
    {"fatbin", feed_input},      {"host", feed_input},
    {"zip", feed_zip},           {"tar", feed_input},
    {"ptx", feed_input},         {"log", feed_input},
    {"table", feed_table},       {"paste", feed_paste},
    {"names", feed_names},       {"build", feed_build},
    {"launches", feed_launches}, {"recording", feed_recording},
    {"channel", feed_channel},   {"environment", feed_environment},
};

const Target* chosen_target = nullptr;

}  // namespace

void report(const std::vector<Verdict>& verdicts) {
  static Output nowhere("/dev/null");
  Terminal terminal(nowhere);
  print_verdicts(terminal, verdicts, false);
  write_verdicts_csv(nowhere, each_of(verdicts));
  JsonWriter json;
  write_verdicts(json.open_document(), nowhere, verdicts);
}

}  // namespace launchcheck::fuzz

extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  using namespace launchcheck::fuzz;
  setenv("LAUNCHCHECK_THREADS", "1", 1);  // so that a seed gives the same run each time
  for (const Target& target : kTargets) {
    for (int i = 1; i < *count; ++i) {
      if ((*words)[i] == "--target=" + std::string(target.name)) chosen_target = &target;
    }
  }
  if (chosen_target != nullptr) return 0;
  std::fputs("give --target=NAME; CONTRIBUTING.md lists the names\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace launchcheck::fuzz;
  or_refused([&] { chosen_target->feed({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
