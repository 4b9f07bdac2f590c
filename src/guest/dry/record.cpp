#include "guest/dry/record.hpp"

#include <cstdlib>

#include "guest/common/recorder.hpp"
#include "guest/dry/target.hpp"
#include "model/situation.hpp"

namespace launchcheck::dry {
namespace {

guest::Record describe(const guest::Attempt& attempt, RegisteredKernel& kernel, const guest::Stack& stack) {
  guest::Record record = guest::record_of(attempt, stack);
  record.add("runtime_error", attempt.error).add("symbol", kernel.symbol).add("binary", kernel.binary());
  record.add("runtime", runtime_release().text());
  const Scenario scenario = kernel.scenario();
  const Resources resources = Situation(scenario).resources;
  for (const auto& [key, value] : {std::pair("regs", resources.regs),
                                   {"static_smem", resources.static_smem},
                                   {"stack", resources.stack},
                                   {"max_block", resources.launch_bounds},
                                   {"opt_in", kernel.attributes.opt_in},
                                   {"carveout", kernel.attributes.carveout}}) {
    if (value) record.add(key, *value);
  }
  if (kernel.attributes.non_portable_cluster) record.add("non_portable_cluster", 1);
  if (kernel.attributes.cluster) record.add("cluster", kernel.attributes.cluster->text());
  return record;
}

}  // namespace

int record_attempt(guest::Attempt attempt, RegisteredKernel& kernel, int error, bool chevrons) {
  static const bool keeps_going = std::getenv(protocol::kKeepGoingVariable) != nullptr;
  attempt.error = error;
  attempt.epoch = kernel.attributes_hash;
  if (error == 0 && !guest::has_room_for(attempt)) return 0;
  const guest::Stack stack(kernel.host_function, false);
  if (error != 0) attempt.site = stack.hash();
  protocol::Counter* counter = guest::count_again(attempt);
  if (counter == nullptr) {
    guest::Record record = describe(attempt, kernel, stack);
    // A program that is told of no error cannot be blamed for not fetching it.
    if (chevrons && !keeps_going) record.add("chevrons", 1);
    counter = guest::count_first(attempt, std::move(record));
  }
  if (error != 0) guest::after_failure(attempt, counter);
  return keeps_going ? 0 : error;
}

}  // namespace launchcheck::dry
