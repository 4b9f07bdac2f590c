#include "watch/channel.hpp"

#include <poll.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>
#include <random>

#include "base/error.hpp"
#include "base/file.hpp"

namespace launchcheck {
namespace {

/// Further guests wait their turn, so that we keep descriptors for our own work.
constexpr std::size_t kMostConnections = 128;

std::string random_text() {
  std::random_device source;
  std::string text;
  while (text.size() < protocol::kSecretBytes) text += "0123456789abcdef"[source() % 16];
  return text;
}

Descriptor listen_at(const std::string& name) {
  const protocol::SocketAddress address(name);
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const bool listens = bind(listener.get(), address.get(), address.size) == 0 && listen(listener.get(), SOMAXCONN) == 0;
  return listens ? std::move(listener) : Descriptor();
}

protocol::Ledger* map_ledger(int file) {
  void* memory = ftruncate(file, sizeof(protocol::Ledger)) == 0
                     ? mmap(nullptr, sizeof(protocol::Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED) {
    fail("cannot share {} MiB of counters with the program: {}; see `ulimit -f -v`", sizeof(protocol::Ledger) >> 20,
         std::strerror(errno));
  }
  return static_cast<protocol::Ledger*>(memory);
}

/// For making the tests' recordings.
void save_if_asked(std::string_view message) {
  static const std::string file = environment("LAUNCHCHECK_SAVE_MESSAGES");
  if (!file.empty()) std::ofstream(file, std::ios::app | std::ios::binary) << message;
}

}  // namespace

Channel::Channel(const std::string& folder)
    : secret_(random_text()),
      name_("launchcheck-" + random_text()),
      path_(folder + "channel"),
      listeners_{listen_at(name_), listen_at(path_)},
      ledger_file_(memfd_create(name_.c_str(), MFD_CLOEXEC)),
      ledger_(map_ledger(ledger_file_.get()), [](protocol::Ledger* ledger) { munmap(ledger, sizeof *ledger); }) {
  if (!listeners_[0] && !listeners_[1]) fail("cannot open a local socket for the program: {}", std::strerror(errno));
}

std::string Channel::setting() const { return formatted("{}:{}:{}", secret_, name_, path_); }

void Channel::answer(int socket, std::string bytes, bool with_ledger) const {
  const timeval patience{10, 0};  // a stopped guest must not hold up the others
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (with_ledger) {
    protocol::Enclosure enclosure(bytes.data(), 1);
    cmsghdr* header = CMSG_FIRSTHDR(&enclosure.message);
    *header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int file = ledger_file_.get();
    std::memcpy(CMSG_DATA(header), &file, sizeof file);
    if (sendmsg(socket, &enclosure.message, MSG_NOSIGNAL) != 1) return;
    bytes.erase(0, 1);
  }
  protocol::send_and_end(socket, bytes);
}

bool Channel::finish(Connection& connection, const Handler& handle) {
  char chunk[1 << 16];
  ssize_t count = 0;
  while ((count = recv(connection.socket.get(), chunk, sizeof chunk, MSG_DONTWAIT)) > 0) {
    connection.bytes.append(chunk, static_cast<std::size_t>(count));
    if (connection.bytes.size() >= secret_.size() && !connection.bytes.starts_with(secret_)) return true;
  }
  if (count < 0 && errno == EAGAIN) return false;
  if (!connection.bytes.starts_with(secret_)) return true;
  try {
    const auto bytes = std::string_view(connection.bytes).substr(secret_.size());
    save_if_asked(bytes);
    auto message = protocol::Decoder::whole<protocol::Message>(bytes);
    const bool is_hello = std::holds_alternative<protocol::Hello>(message);
    if (std::string reply = handle(std::move(message)); !reply.empty())
      answer(connection.socket.get(), std::move(reply), is_hello);
  } catch (const std::exception&) {
    protocol::bump(ledger_->lost);
  }
  return true;
}

bool Channel::take_messages(const Handler& handle) {
  bool moved = false;
  for (const Descriptor& listener : listeners_) {
    while (connections_.size() < kMostConnections) {
      Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket) break;
      moved = true;
      if (protocol::is_own_user(socket.get())) connections_.push_back({std::move(socket)});
    }
  }
  moved |= connections_.remove_if([&](Connection& connection) { return finish(connection, handle); }) > 0;
  return moved;
}

void Channel::between_messages(const std::function<void()>& task) {
  const std::lock_guard held(handling_);
  while (take_messages(*handler_)) continue;
  task();
}

void Channel::serve_until_readable(int stop, const Handler& handle) {
  std::unique_lock held(handling_);
  for (bool stopping = false;;) {
    std::vector<pollfd> awaited{{stop, POLLIN}};
    for (const Connection& connection : connections_) awaited.push_back({connection.socket.get(), POLLIN});
    for (const Descriptor& listener : listeners_) {
      if (connections_.size() < kMostConnections) awaited.push_back({listener.get(), POLLIN});
    }
    held.unlock();
    poll(awaited.data(), awaited.size(), -1);
    held.lock();
    if (!stopping && awaited.front().revents != 0) {
      // What was sent can still be accepted, and a process that outlives the run cannot keep us here.
      for (const Descriptor& listener : listeners_) shutdown(listener.get(), SHUT_RD);
      stopping = true;
    }
    if (!take_messages(handle) && stopping) break;
  }
  for (const Connection& unfinished : connections_) {
    if (unfinished.bytes.starts_with(secret_)) protocol::bump(ledger_->lost);
  }
  connections_.clear();
}

void Channel::serve(const Handler& handle, const std::function<void()>& work) {
  handler_ = &handle;
  Pipe stop;
  const std::jthread server([&] { serve_until_readable(stop.reading.get(), handle); });
  const Descriptor running = std::move(stop.writing);
  work();
}

}  // namespace launchcheck
