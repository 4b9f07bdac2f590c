#include "guest/device/accounts.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <string>

namespace launchcheck::dry {
namespace {

using protocol::GpuAccount;
using protocol::MemoryLedger;

/// A zombie still answers signals, but has no program.
bool has_ended(int process) {
  char first = 0;
  return readlink(("/proc/" + std::to_string(process) + "/exe").c_str(), &first, 1) < 0 &&
         (errno == ENOENT || errno == ESRCH);
}

template <typename Number>
bool raise_to(Number& most, Number value) {
  for (Number seen = __atomic_load_n(&most, __ATOMIC_RELAXED); seen < value;) {
    if (__atomic_compare_exchange_n(&most, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return true;
  }
  return false;
}

}  // namespace

Holding& Accounts::holding(std::size_t gpu, MemoryRole role, std::uint16_t site) {
  const auto number = static_cast<std::uint8_t>(gpu % MemoryLedger::kGpus);
  Holding*& known = own_[{number, role, site}];
  if (known != nullptr) return *known;
  // Call sites leave room for the holdings that later processes cannot do without.
  known = claim(site != 0 ? MemoryLedger::kHoldings / 2 : MemoryLedger::kHoldings);
  if (known == nullptr && site != 0) return *(known = &holding(gpu, role));
  if (known == nullptr) known = &unlisted_[{number, role}];
  *known = {process_, number, role, site, 0, 0, 0};
  return *known;
}

Holding* Accounts::claim(std::size_t most) {
  if (process_ == 0) {
    process_ = getpid();
    // These are of the program that ran in this process before an exec.
    for (Holding& each : std::span(ledger_.holdings).first(ledger_.holdings_used)) {
      if (each.process == process_) release(each);
    }
  }
  for (std::uint32_t index = 0; index < most; ++index) {
    Holding& each = ledger_.holdings[index];
    std::int32_t nobody = 0;
    if (each.process != 0 || each.bytes_at(gpu(each.gpu).peak_number) != 0 ||
        !__atomic_compare_exchange_n(&each.process, &nobody, process_, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
      continue;
    raise_to(ledger_.holdings_used, index + 1);
    return &each;
  }
  return nullptr;
}

void Accounts::change(Holding& holding, std::int64_t bytes) {
  GpuAccount& account = gpu(holding.gpu);
  if (const std::uint64_t peak = account.peak_number; holding.saved_at != peak) {
    holding.saved_bytes = holding.bytes;
    holding.saved_at = peak;
  }
  holding.bytes += bytes;
  __atomic_fetch_add(&account.bytes[static_cast<std::size_t>(holding.role)], bytes, __ATOMIC_RELAXED);
}

void Accounts::add(Holding& holding, std::int64_t bytes) {
  change(holding, bytes);
  if (holding.role != MemoryRole::kDoubt) own_bytes_[holding.gpu] += bytes;
}

void Accounts::release(Holding& holding) {
  // Several processes may notice at once, and only one may subtract.
  constexpr std::int32_t kBeingReleased = -1;
  std::int32_t owner = holding.process;
  if (owner <= 0 ||
      !__atomic_compare_exchange_n(&holding.process, &owner, kBeingReleased, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
    return;
  change(holding, -holding.bytes);
  __atomic_store_n(&holding.process, 0, __ATOMIC_RELEASE);
}

void Accounts::release_ended(std::size_t number) {
  if (gpu(number).held() == own_bytes_[number % MemoryLedger::kGpus]) return;
  std::map<int, bool> ended{{process_, false}};
  for (Holding& each : std::span(ledger_.holdings).first(ledger_.holdings_used)) {
    const int process = each.process;
    if (process <= 0 || each.gpu != number % MemoryLedger::kGpus) continue;
    const auto [known, is_new] = ended.try_emplace(process);
    if (is_new) known->second = has_ended(process);
    if (known->second && each.process == process) release(each);
  }
}

void Accounts::note_change(std::size_t number) {
  GpuAccount& account = gpu(number);
  const auto tightness = [&] { return account.pinned() + account.of(MemoryRole::kDoubt); };
  if (account.held() > account.most_held || tightness() > account.tightest) release_ended(number);
  raise_to(account.most_held, account.held());
  raise_to(account.most_pinned, account.pinned());
  raise_to(account.tightest, tightness());
  if (raise_to(account.most_needed, account.needed())) __atomic_fetch_add(&account.peak_number, 1, __ATOMIC_RELAXED);
  note_sample(number);
}

/// When the samples are used up, each two become one.
void Accounts::note_sample(std::size_t number) {
  GpuAccount& account = gpu(number);
  auto& samples = account.samples;
  const std::uint64_t change = __atomic_fetch_add(&account.changes, 1, __ATOMIC_RELAXED);
  if (change == samples.size() << account.sample_shift) {
    for (std::size_t i = 0; i < samples.size() / 2; ++i) {
      samples[i] = {std::max(samples[2 * i].held, samples[2 * i + 1].held),
                    std::max(samples[2 * i].needed, samples[2 * i + 1].needed)};
    }
    std::fill(samples.begin() + samples.size() / 2, samples.end(), GpuAccount::Sample{});
    ++account.sample_shift;
  }
  auto& sample = samples[std::min<std::size_t>(change >> account.sample_shift, samples.size() - 1)];
  raise_to(sample.held, static_cast<std::uint32_t>(account.held() >> 20));
  raise_to(sample.needed, static_cast<std::uint32_t>(account.needed() >> 20));
}

}  // namespace launchcheck::dry
