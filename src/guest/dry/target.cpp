#include "guest/dry/target.hpp"

#include <algorithm>
#include <atomic>

#include "base/file.hpp"
#include "guest/common/journal.hpp"
#include "guest/dry/stand_in.hpp"
#include "model/check.hpp"
#include "watch/dry_target.hpp"

namespace launchcheck::dry {
namespace {

std::atomic<int> newest_runtime = 0;

const std::string& target_setting() {
  static const auto* const setting = new std::string(environment(protocol::kTargetVariable));
  return *setting;
}

}  // namespace

const Scenario& target() {
  static const auto* const scenario = new Scenario(decode_target(target_setting()));
  return *scenario;
}

int runtime_version() { return newest_runtime; }

Version runtime_release() { return {newest_runtime / 1000, newest_runtime % 1000 / 10}; }

void note_runtime_version(int version) {
  target_setting();  // before the program can clear its environment
  newest_runtime = std::max(newest_runtime.load(), version);
}

int start_error() {
  static const int error = [] {
    Scenario scenario = target();
    scenario.toolkit = runtime_release();
    const Verdict verdict = check(scenario, Fixes::kWithout);
    if (verdict.cause() != name_of(Rule::kDriverVersion)) return static_cast<int>(kSuccess);
    guest::append_to_log(guest::Record("start").add("runtime", scenario.toolkit->text()));
    return verdict.errors.runtime.value();
  }();
  return error;
}

}  // namespace launchcheck::dry
