#include "guest/dry/target.hpp"

#include "guest/common/news.hpp"
#include "guest/dry/device/context.hpp"
#include "guest/dry/ruling.hpp"
#include "guest/dry/stand_in.hpp"

namespace launchcheck::dry {
namespace {

constinit int newest_runtime = 0;
constinit std::optional<int> known_start_errors[2];  // of the runtime, and of the driver

}  // namespace

const protocol::PlayedDevice& played() { return guest::welcome().device; }

int runtime_version() { return newest_runtime; }

void note_runtime_version(int version) {
  // Now, while the process is sure to have a free descriptor, so that a later loss can be counted.
  guest::joined_ledger();
  newest_runtime = std::max(newest_runtime, version);
}

int start_error() {
  auto& known = known_start_errors[in_driver_call() ? 1 : 0];
  if (known) return *known;
  if (guest::joined_ledger() == nullptr) return kNoDevice;
  if (device_count() == 0) {
    guest::send_notice(protocol::Notice::Kind::kCaveat,
                       "CUDA_VISIBLE_DEVICES hides the played GPU, so CUDA answers that there is none; unset it");
  }
  known = device_count() == 0 ? kNoDevice : judged({.kind = guest::Attempt::Kind::kStart}, nullptr).error;
  return *known;
}

int start_runtime() {
  const int error = start_error();
  if (error == kSuccess && current_context() == nullptr) make_current(&primary_context(0));
  return error;
}

}  // namespace launchcheck::dry
