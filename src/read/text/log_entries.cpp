#include "read/text/log_entries.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace launchcheck {

void OpenEntries::open(LoggedKernel kernel, bool described) {
  open_.push_back({findings_.compiled.size(), described});
  findings_.compiled.push_back(std::move(kernel));
}

LoggedKernel* OpenEntries::describe(const std::string& symbol) {
  LoggedKernel* meant = nullptr;
  int matches = 0;
  for (Entry& entry : open_) {
    if (entry.described || findings_.compiled[entry.index].symbol != symbol) continue;
    entry.described = true;
    meant = &findings_.compiled[entry.index];
    ++matches;
  }
  return matches == 1 ? meant : nullptr;
}

LoggedKernel* OpenEntries::close() {
  // A kernel's properties come before its numbers, so one that lacks them is out of the running.
  const bool any_described = std::ranges::any_of(open_, &Entry::described);
  const auto could_own = [&](const Entry& entry) {
    const auto& target = findings_.compiled[entry.index].info.target;
    return entry.described || entry.in_doubt || !any_described || !target || target->capability.sm < 20;
  };
  const auto owners = static_cast<std::size_t>(std::ranges::count_if(open_, could_own));
  if (owners == 1) {
    const auto owner = std::ranges::find_if(open_, could_own);
    LoggedKernel* kernel = &findings_.compiled[owner->index];
    open_.erase(owner);
    return kernel;
  }
  for (Entry& entry : open_) entry.in_doubt = could_own(entry);
  if (++unowned_lines_ == owners) give_up_doubtful();
  return nullptr;
}

void OpenEntries::give_up_doubtful() {
  for (const Entry& entry : open_) {
    if (!entry.in_doubt) continue;
    findings_.compiled[entry.index].resources = {};
    mixed_up_.push_back(findings_.compiled[entry.index].symbol);
  }
  std::erase_if(open_, [](const Entry& entry) { return entry.in_doubt; });
  unowned_lines_ = 0;
}

void OpenEntries::finish() {
  give_up_doubtful();
  if (!mixed_up_.empty()) {
    findings_.problems.push_back(
        formatted("cannot tell which numbers belong to {}: the output of parallel jobs is interleaved, or lines are "
                  "missing; build with `make -j1`, `make -O` or Ninja, or give the binary itself",
                  logged_names(mixed_up_)));
  }
  std::vector<std::string> cut_off;
  cut_off.reserve(open_.size());
  for (const Entry& entry : open_) cut_off.push_back(findings_.compiled[entry.index].symbol);
  if (!cut_off.empty()) findings_.problems.push_back(cut_off_problem(cut_off));
}

}  // namespace launchcheck
