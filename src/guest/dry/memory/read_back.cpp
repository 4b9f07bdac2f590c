#include "guest/dry/memory/read_back.hpp"

#include <optional>
#include <utility>

#include "guest/common/channel.hpp"
#include "guest/common/stack.hpp"
#include "guest/dry/stand_in.hpp"

namespace launchcheck::dry {
namespace {

constinit thread_local bool has_read_a_result = false;
constinit bool has_read_the_device = false;
constinit bool has_result_for_host = false;
constinit std::uint64_t last_reading_site = 0;

}  // namespace

void device_was_read() {
  if (!std::exchange(has_read_the_device, true)) guest::discreetly([] { access(protocol::kFirstReadPath, F_OK); });
}

void result_was_read() {
  device_was_read();
  has_read_a_result = true;
  if (protocol::Ledger* ledger = guest::joined_ledger()) protocol::bump(ledger->uncomputed_reads);
}

void result_awaits_host() { has_result_for_host = true; }

void host_has_waited() {
  if (std::exchange(has_result_for_host, false)) result_was_read();
}

void report_read_back() {
  if (!std::exchange(has_read_a_result, false)) return;
  guest::discreetly([] {
    std::optional<guest::Stack> stack;
    without_lock([&] { stack.emplace(nullptr, true); });
    // A loop at one place says so once.
    if (std::exchange(last_reading_site, stack->hash()) != stack->hash())
      guest::tell(protocol::ReadBack{stack->site()});
  });
}

}  // namespace launchcheck::dry
