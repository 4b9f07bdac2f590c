#pragma once

// How a guest reaches launchcheck. For each message it connects to a Unix socket, sends the run's secret and the
// message, and closes its side; an answer ends in the same way. It keeps no descriptor, so fork, exec and close change
// nothing, and a launchcheck that has gone refuses the connection at once.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "protocol/descriptor.hpp"
#include "protocol/memory_ledger.hpp"

namespace launchcheck::protocol {

inline constexpr int kFormat = 2;

/// "SECRET:NAME:PATH". The abstract socket NAME outlives an emptied temporary folder, and the socket at PATH is within
/// reach of another network namespace.
inline constexpr const char* kChannelVariable = "LAUNCHCHECK_CHANNEL";
inline constexpr std::size_t kSecretBytes = 32;
inline constexpr const char* kMethodVariable = "LAUNCHCHECK_METHOD";
/// Holds the run's secret if the run rescues launches, so that a run within it does not inherit that.
inline constexpr const char* kRescueVariable = "LAUNCHCHECK_RESCUE";
/// The CUPTI library to use where the method calls for it.
inline constexpr const char* kCuptiVariable = "LAUNCHCHECK_CUPTI";

/// The value of --compute, in a dry run.
inline constexpr const char* kComputeVariable = "LAUNCHCHECK_COMPUTE";

/// A dry program asks for this path when it first reads from the device. The guard of its files sees that call in order
/// with those that change files, which a message could not promise.
inline constexpr const char* kFirstReadPath = "/proc/launchcheck-device-was-read";

/// Distinct launches that one process lists. Further room is kept for failures alone.
inline constexpr std::size_t kMostLaunches = 65536;
inline constexpr std::size_t kMostRecords = kMostLaunches + 4096;

/// Each has a cache line to itself, as processes count side by side.
struct alignas(64) Counter {
  std::uint64_t count;
  std::uint64_t handled;  ///< times that the program fetched this launch's error, or got this memory after all
  /// In a dry run, a launch that differs from an earlier good one only in its grid sends no message. It is told here.
  std::uint32_t same_as;  ///< the earlier one's id, or 0
  std::array<std::uint32_t, 3> grid;
};

/// A distinct call's id is the index of its Counter. These two count what found no room.
inline constexpr std::uint32_t kUnrecordedGood = 0;
inline constexpr std::uint32_t kUnrecordedFailed = 1;
inline constexpr std::uint32_t kFirstId = 2;

/// Memory that launchcheck shares with every guest of a run. A repeat is counted here, which needs no system call and
/// survives a crash. Its pages cost nothing until they are used.
struct Ledger {
  static constexpr std::size_t kCounters = 1 << 20;

  std::uint64_t ids_taken;
  std::uint64_t lost;  ///< messages that could not be sent
  std::array<std::uint64_t, 256> uncomputed_reads;
  MemoryLedger memory;
  Counter counters[kCounters];

  /// Each worker of pytest-xdist, with its children, counts apart, since it must know what its own test has read.
  std::uint64_t& own_uncomputed_reads() {
    const char* worker = std::getenv("PYTEST_XDIST_WORKER");  // such as "gw3"
    const bool is_worker = worker != nullptr && std::string_view(worker).starts_with("gw");
    return uncomputed_reads[is_worker ? (1 + std::strtoul(worker + 2, nullptr, 10)) % uncomputed_reads.size() : 0];
  }

  /// The id for a new call of a process that has listed `listed` of them.
  std::uint32_t take_id(std::size_t listed, bool failed) {
    const std::uint32_t unrecorded = failed ? kUnrecordedFailed : kUnrecordedGood;
    if (listed >= (failed ? kMostRecords : kMostLaunches)) return unrecorded;
    const std::uint64_t id = kFirstId + __atomic_fetch_add(&ids_taken, 1, __ATOMIC_RELAXED);
    return id < kCounters ? static_cast<std::uint32_t>(id) : unrecorded;
  }
};

inline void bump(std::uint64_t& counter) { __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED); }

/// A name that starts with no slash is abstract. One that is too long is refused by bind and connect.
struct SocketAddress {
  sockaddr_un place{.sun_family = AF_UNIX};
  socklen_t size;

  explicit SocketAddress(std::string_view name)
      : size(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size() + 1)) {
    name.copy(place.sun_path + (name.starts_with('/') ? 0 : 1), sizeof place.sun_path - 1);
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&place); }
};

/// Either end talks only to its own user. Root is an exception, since its programs may give up their privileges.
inline bool is_own_user(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == geteuid() || peer.uid == 0 || geteuid() == 0);
}

/// Sends the last bytes of a connection. A peer that has gone raises no signal.
inline bool send_and_end(int connection, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  shutdown(connection, SHUT_WR);
  return true;
}

/// Room for one descriptor beside some bytes. The Ledger's goes with the answer to a Hello.
struct Enclosure {
  iovec bytes;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{.msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};

  Enclosure(void* start, std::size_t size) : bytes{start, size} {}
};

}  // namespace launchcheck::protocol
