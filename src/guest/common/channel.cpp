#include "guest/common/channel.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

namespace launchcheck::guest {
namespace {

struct Line {
  std::string setting;
  protocol::Welcome welcome;

  Line() {
    if (const char* value = std::getenv(protocol::kChannelVariable)) setting = value;
  }
};

constinit std::atomic<protocol::Ledger*> shared_ledger = nullptr;
/// Losses from before launchcheck answered the hello, when there was no ledger to count them in.
constinit std::atomic<std::uint64_t> early_losses = 0;

Line& line() {
  const std::lock_guard held(guest_lock());
  return lasting_state<Line>();
}

Descriptor connect_to(std::string_view name) {
  const protocol::SocketAddress address(name);
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const bool connected = TEMP_FAILURE_RETRY(connect(connection.get(), address.get(), address.size)) == 0;
  return connected && protocol::is_own_user(connection.get()) ? std::move(connection) : Descriptor();
}

bool receive_answer(int connection, std::string& answer, Descriptor& enclosed) {
  for (;;) {
    char chunk[4096];
    protocol::Enclosure enclosure(chunk, sizeof chunk);
    const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(connection, &enclosure.message, MSG_CMSG_CLOEXEC));
    if (count <= 0) return count == 0 && !answer.empty();
    answer.append(chunk, static_cast<std::size_t>(count));
    if (const cmsghdr* header = CMSG_FIRSTHDR(&enclosure.message); header && header->cmsg_type == SCM_RIGHTS) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(header), sizeof number);
      enclosed = Descriptor(number);
    }
  }
}

bool converse(std::string_view message, std::string* answer, Descriptor& enclosed) {
  const std::string_view setting = line().setting;
  const std::string_view names = setting.substr(protocol::kSecretBytes + 1);
  Descriptor connection = connect_to(names.substr(0, names.find(':')));
  if (!connection) connection = connect_to(names.substr(names.find(':') + 1));
  return connection &&
         protocol::send_and_end(connection.get(), std::string(setting, 0, protocol::kSecretBytes).append(message)) &&
         (answer == nullptr || receive_answer(connection.get(), *answer, enclosed));
}

void say_hello() {
  const std::lock_guard held(guest_lock());
  std::string hello;
  protocol::encode_named(hello, protocol::Hello{protocol::kFormat});
  std::string answer;
  Descriptor file;
  if (shared_ledger != nullptr || !is_watched() || !converse(hello, &answer, file)) return;
  void* memory = mmap(nullptr, sizeof(protocol::Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) {
    deliver("", nullptr);  // no message, so launchcheck counts it as lost
    return;
  }
  madvise(memory, sizeof(protocol::Ledger), MADV_DONTDUMP);
  line().welcome = protocol::Decoder::whole<protocol::Welcome>(answer);
  shared_ledger = static_cast<protocol::Ledger*>(memory);
  __atomic_fetch_add(&shared_ledger.load()->lost, early_losses.exchange(0), __ATOMIC_RELAXED);
}

}  // namespace

bool is_watched() { return line().setting.size() > protocol::kSecretBytes; }

bool is_rescuing() {
  static const bool rescues = [] {
    const char* secret = std::getenv(protocol::kRescueVariable);
    const char* channel = std::getenv(protocol::kChannelVariable);
    return secret != nullptr && channel != nullptr && std::strncmp(secret, channel, protocol::kSecretBytes) == 0;
  }();
  return rescues;
}

protocol::Ledger* joined_ledger() {
  if (shared_ledger.load(std::memory_order_acquire) == nullptr) isolated(say_hello);
  return shared_ledger.load(std::memory_order_acquire);
}

const protocol::Welcome& welcome() { return line().welcome; }

void note_loss() {
  if (protocol::Ledger* ledger = shared_ledger) return protocol::bump(ledger->lost);
  ++early_losses;
}

bool deliver(std::string_view message, std::string* answer) {
  Descriptor none;
  if (is_watched() && converse(message, answer, none)) return true;
  note_loss();
  return false;
}

}  // namespace launchcheck::guest
