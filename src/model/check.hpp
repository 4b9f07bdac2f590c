#pragma once

#include "model/situation.hpp"
#include "model/tally.hpp"

namespace launchcheck {

/// Applies every rule in the driver's order.
Tally apply_rules(const Situation& at, bool wants_words);

enum class Fixes { kWithout, kWith };

/// The one answer that every command gives.
Verdict check(const Scenario& scenario, Fixes fixes = Fixes::kWith);

}  // namespace launchcheck
