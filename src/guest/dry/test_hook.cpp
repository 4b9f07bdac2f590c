#include <unistd.h>

#include "guest/common/channel.hpp"

/// For the pytest plugin. Null if launchcheck is out of reach; else valid until the next call.
extern "C" __attribute__((visibility("default"))) const char* launchcheck_new_failures() {
  using namespace launchcheck;
  static auto& reports = *new std::optional<std::string>;
  reports = guest::ask(protocol::FailureQuery{getpid()});
  return reports ? reports->c_str() : nullptr;
}

/// Likewise: how often this worker and its children have read a value that was not computed.
extern "C" __attribute__((visibility("default"))) std::uint64_t launchcheck_uncomputed_reads() {
  launchcheck::protocol::Ledger* ledger = launchcheck::guest::joined_ledger();
  return ledger != nullptr ? __atomic_load_n(&ledger->own_uncomputed_reads(), __ATOMIC_RELAXED) : 0;
}
