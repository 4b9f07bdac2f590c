#pragma once

#include "advice/memory.hpp"
#include "locate/locator.hpp"
#include "model/verdict.hpp"
#include "protocol/channel.hpp"

namespace launchcheck {

/// Reads a dry run's use of memory from its ledger, and finds out why an allocation failed.
class MemoryLog {
 public:
  MemoryLog(Locator& locator, const protocol::Ledger& ledger) : locator_(locator), ledger_(ledger) {}

  /// Returns the site's number.
  std::uint16_t add(const protocol::AllocationSite& site);
  void add(const protocol::OutOfMemory& refusal, std::uint32_t id) { refusals_.emplace_back(id, refusal); }
  void add_kernel(std::string_view symbol) { uses_bfloat16_ |= symbol.find("BFloat16") != symbol.npos; }

  MemoryUse use_of(const Gpu& gpu);
  /// For the first refusal from which the program did not recover; empty if there is none. It forgets the refusals,
  /// and sets `use.refused`.
  MemoryAdvice settle_refusals(MemoryUse& use, const Gpu& gpu, bool ran_on);

 private:
  std::size_t fullest_gpu() const;
  /// The bytes of the program at the peak, by the number of their site.
  std::map<std::uint16_t, std::int64_t> bytes_by_site() const;
  MemoryShare share_of(const protocol::CallSite& site);
  bool is_in_attention(const protocol::CallSite& site);

  Locator& locator_;
  const protocol::Ledger& ledger_;
  std::vector<protocol::CallSite> sites_;  ///< the first has the number 1
  std::map<std::string, std::uint16_t> number_by_site_;
  std::vector<std::pair<std::uint32_t, protocol::OutOfMemory>> refusals_;
  bool uses_bfloat16_ = false;
};

}  // namespace launchcheck
