#include "guest/device/contexts.hpp"

#include <algorithm>
#include <cstdlib>

#include "protocol/memory_ledger.hpp"

namespace launchcheck::dry {

Contexts::Contexts(const protocol::EmulatedGpu& kind) : kind_(kind), settings_(std::max(kind.count, 1)) {
  static constinit std::uint64_t last_serial = 0;
  serial_ = ++last_serial;
  for (int gpu = 0; gpu < std::ssize(settings_); ++gpu) primaries_.push_back({gpu});
}

int Contexts::count_visible() {
  const int all = std::min(kind_.count, static_cast<int>(primaries_.size()));
  const char* setting = std::getenv("CUDA_VISIBLE_DEVICES");
  if (setting == nullptr) return visible_ = all;
  // The list ends at its first negative number.
  std::string_view names = setting;
  names = names.substr(0, std::min(names.find(",-"), names.starts_with('-') ? 0 : names.npos));
  for (std::string_view rest = names; !rest.empty();) {
    const std::string name(rest.substr(0, rest.find(',')));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    // An emulated GPU's UUID ends in its number.
    const bool is_uuid = name.find('-') != name.npos;
    const auto number =
        std::strtoul(name.c_str() + (is_uuid && name.size() > 2 ? name.size() - 2 : 0), nullptr, is_uuid ? 16 : 10);
    machine_numbers_.push_back(number % protocol::MemoryLedger::kGpus);
  }
  return visible_ = names.empty() ? 0 : std::min(all, static_cast<int>(std::ranges::count(names, ',')) + 1);
}

Status Contexts::start() {
  if (count() == 0) return kNoGpu;
  has_started_ = true;
  return check_started();
}

Status Contexts::check_started() const {
  if (!is_forked_) return has_started_ ? kOk : kNotStarted;
  return {kForked,
          "this process was forked after its parent had started CUDA; fork before the first CUDA call, or start the "
          "child afresh, as with Python's `spawn`"};
}

ThreadState& Contexts::add_thread() {
  owner_ = serial_;
  return *(thread_ = &threads_.emplace_back());
}

void Contexts::make_current(Context* context) {
  thread().context = context;
  if (context != nullptr) context->active = true;
}

bool Contexts::exists(const Context* context) const {
  return created.has(context) || std::ranges::any_of(primaries_, [&](const Context& each) { return &each == context; });
}

Status Contexts::enable_peer(int peer) {
  if (const Status error = check(peer)) return error;
  if (!are_peers(gpu_number(), peer)) return kNoPeerAccess;
  return settings().peers.insert(peer).second ? kOk : kPeerEnabled;
}

Status Contexts::disable_peer(int peer) {
  if (const Status error = check(peer)) return error;
  return settings().peers.erase(peer) != 0 ? kOk : kPeerNotEnabled;
}

std::optional<std::int64_t> Contexts::attribute(int which) const {
  for (const protocol::DeviceField& field : kind_.fields) {
    const auto figure = std::ranges::find(field.figures, which, &protocol::DeviceFigure::attribute);
    if (figure != field.figures.end()) return figure->value;
  }
  return std::nullopt;
}

}  // namespace launchcheck::dry
