
#include <set>

#include "guest/common/channel.hpp"
#include "guest/common/loaded_object.hpp"

namespace launchcheck::guest {
namespace {

struct Pending {
  std::set<std::string> said;
  std::vector<std::string> caveats;
  /// The object whose kernels are being registered, since finding it for each of them would be slow.
  std::optional<LoadedObject> object;
  std::vector<protocol::Registration::Kernel> kernels;
  std::string file;
  std::size_t kernels_of_file = 0;
};

}  // namespace

void add_caveat(const std::string& text) {
  const std::lock_guard held(guest_lock());
  lasting_state<Pending>().caveats.push_back(text);
}

void send_notice(protocol::Notice::Kind kind, const std::string& text) {
  const std::lock_guard held(guest_lock());
  if (lasting_state<Pending>().said.insert(text).second) tell(protocol::Notice{kind, text});
}

void add_registration(const void* host_function, const char* symbol) {
  const std::lock_guard held(guest_lock());
  Pending& pending = lasting_state<Pending>();
  if (!pending.object || !pending.object->holds(host_function)) {
    send_registrations();
    pending.object = object_holding(host_function);
    if (!pending.object) return;
    if (std::exchange(pending.file, pending.object->path()) != pending.file) pending.kernels_of_file = 0;
  }
  const bool is_named = ++pending.kernels_of_file <= protocol::Registration::kMostNamed;
  pending.kernels.push_back(
      {reinterpret_cast<std::uintptr_t>(host_function) - pending.object->bias, is_named ? symbol : ""});
}

void send_registrations() {
  const std::lock_guard held(guest_lock());
  Pending& pending = lasting_state<Pending>();
  pending.object.reset();
  if (!pending.kernels.empty() && is_watched())
    tell(protocol::Registration{pending.file, std::exchange(pending.kernels, {})});
}

void send_pending() {
  const std::lock_guard held(guest_lock());
  send_registrations();
  for (const auto& text : std::exchange(lasting_state<Pending>().caveats, {}))
    send_notice(protocol::Notice::Kind::kCaveat, text);
}

}  // namespace launchcheck::guest
