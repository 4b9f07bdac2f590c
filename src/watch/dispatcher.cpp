#include "watch/dispatcher.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "judge/emulated_gpu.hpp"
#include "toolkit/ptxas.hpp"

namespace launchcheck {

Dispatcher::Dispatcher(const RunSettings& settings, Reporting reporting, int devices, bool rescues,
                       protocol::Ledger& ledger)
    : emulated_(settings.emulated),
      welcome_{settings.aborts, settings.keeps_going,
               emulated_ ? emulated_gpu(*emulated_, devices) : protocol::EmulatedGpu{}},
      rescuer_(code_, rescues),
      judge_(settings, std::move(reporting), ledger, code_, call_sites_, rescuer_) {}

std::string Dispatcher::operator()(protocol::Message message) {
  std::string answer;
  const auto deal_with = [&](auto& content) {
    if constexpr (std::is_void_v<decltype(take(content))>) {
      take(content);
    } else {
      protocol::encode(answer, take(std::move(content)));
    }
  };
  try {
    std::visit(deal_with, message);
  } catch (const std::exception& error) {
    judge_.warn(formatted("a call of the program could not be judged: {}", error.what()));
    throw;
  }
  return answer;
}

protocol::Welcome Dispatcher::take(const protocol::Hello& hello) const {
  if (hello.format != protocol::kFormat) fail("the guest library is from another release");
  return welcome_;
}

std::string Dispatcher::take(const protocol::Link& link) {
  if (link.parts.size() <= 1) return link.parts.empty() ? "" : link.parts.front();
  try {
    return link_device_code(link.parts, capability());
  } catch (const Error& error) {
    judge_.take(protocol::Notice{
        .text = formatted("code that the program links at run time is judged by one part alone: {}", error.what())});
    const auto is_only_functions = [](const std::string& part) {
      return contains(part, ".func") && !contains(part, ".entry");
    };
    return *std::find_if_not(link.parts.begin(), link.parts.end() - 1, is_only_functions);
  }
}

}  // namespace launchcheck
