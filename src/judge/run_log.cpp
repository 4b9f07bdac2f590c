#include "judge/run_log.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "judge/sequels.hpp"
#include "model/observed.hpp"
#include "model/rules/device_memory.hpp"

namespace launchcheck {
namespace {

using CallKind = protocol::Call::Kind;

std::string call_site_key(const CallRecord& record) {
  std::string key;
  for (const auto& location : {record.location, record.python_location}) {
    if (location)
      key += formatted("{}:{} {}\n", location->file, location->line, location->line > 0 ? "" : location->function);
  }
  return key;
}

/// One cause gets one report, whatever the sizes.
std::string cause_key(const Verdict& verdict) {
  return formatted("{}\n{}\n{}\n{}\n{}", verdict.symbol, verdict.scenario.gpu->name,
                   verdict.rescued_from ? "rescued " + std::string(name_of(verdict.findings.at(0).rule))
                                        : std::string(verdict.cause_name()),
                   verdict.errors.runtime.value_or(kSuccess), call_site_key(*verdict.call));
}

const Asker& asker_of(const protocol::Call& call) {
  // A stack tells only who made a kernel that has no file; any other may be an extension's that it merely calls.
  std::string stack = call.site.python;
  for (const protocol::FileAddress& frame : call.site.stack) stack += frame.file + "\n";
  const bool is_python = !call.site.python.empty();
  return asker_of_kernel(call.binary, call.symbol, call.binary.empty() || !is_python ? stack : "");
}

bool is_only_empty(const Verdict& verdict) {
  const Launch& launch = verdict.scenario.launch;
  const auto is_explained = [&](const Finding& finding) {
    const auto size = finding.rule == Rule::kGridSize    ? launch.grid
                      : finding.rule == Rule::kBlockSize ? launch.block
                                                         : std::nullopt;
    return finding.severity != Severity::kError || (size && size->volume() == 0);
  };
  return verdict.fails() && !verdict.findings.empty() && verdict.findings.front().severity == Severity::kError &&
         std::ranges::all_of(verdict.findings, is_explained);
}

/// Whether the failure might not come with smaller tensors.
bool depends_on_size(const Verdict& verdict) {
  return verdict.cause() && (topic_of(*verdict.cause()) == Topic::kLaunch || verdict.cause() == Rule::kDeviceMemory);
}

}  // namespace

Verdict RunLog::Entry::reported() const {
  Verdict result = verdict;
  result.call->count = count;
  if (graph_error) result = with_graph_error(std::move(result), *graph_error);
  if (was_fetched == false) result = as_unchecked(std::move(result));
  if (recovered == true) result = as_recovered(std::move(result));
  return result;
}

void RunLog::add(const protocol::Notice& notice) {
  warn(notice.text);
  result_.shortcoming = notice.text;
  if (notice.kind != protocol::Notice::Kind::kLaunchesUnseen) return;
  result_.obstacle = notice.text;
  result_.is_incomplete = true;
}

void RunLog::add(const protocol::ReadBack& read) {
  last_read_ = read.site;
  if (!first_read_) first_read_ = read.site;
  if (read.decides_shape && !first_guess_) first_guess_ = read.site;
}

RunLog::Identity RunLog::identity_of(const protocol::Call& call, int error, const Verdict& verdict) {
  // Only what fails is kept apart by call site.
  const bool is_good = error == kSuccess && verdict.launches == true && !verdict.rescued_from;
  return {verdict.symbol,
          call.binary,
          call.host_function,
          verdict.scenario.gpu->name,
          error,
          verdict.scenario.launch,
          verdict.resources.regs,
          verdict.resources.static_smem,
          is_good ? "" : call_site_key(*verdict.call) + (verdict.findings.empty() ? "" : verdict.findings[0].message)};
}

void RunLog::announce(const Verdict& verdict) {
  // After a kernel's fault every launch fails alike, and only the first says anything.
  const int error = verdict.errors.runtime.value_or(kSuccess);
  const bool is_sticky = verdict.call->observed && error != kSuccess && !is_launch_error(error);
  if (announced_.insert(is_sticky ? std::to_string(error) : cause_key(verdict)).second) reporting_.on_trouble(verdict);
}

void RunLog::blame_graph_nodes(int process, int error) {
  bool explained = false;
  for (CountedCall& made : calls_) {
    if (made.process != process || made.kind != CallKind::kGraph) continue;
    made.failed = explained = true;
    if (made.entry->graph_error) continue;
    made.entry->graph_error = error;
    announce(made.entry->reported());
  }
  if (!explained) warn(formatted("a graph failed with error {}, which none of its kernel nodes explains", error));
}

void RunLog::add(const protocol::Call& call, std::uint32_t id, int error, std::optional<Verdict> verdict) {
  if (call.kind == CallKind::kGraph) return blame_graph_nodes(call.process, error);
  if (call.launches() && call.host_function) result_.coverage.mark_launched(*call.host_function);
  if (id < protocol::kFirstId || id >= protocol::Ledger::kCounters) return;
  const bool is_empty_after_read = verdict && first_read_ && is_only_empty(*verdict);
  if (is_empty_after_read || (verdict && first_guess_ && depends_on_size(*verdict))) {
    result_.doubtful_failure = is_empty_after_read
                                   ? "an empty launch may only follow from a value that was not computed"
                                   : "a failure may only follow from a shape that was guessed";
    verdict = as_doubtful(std::move(*verdict), result_.doubtful_failure);
    error = kSuccess;
  }
  const bool failed = verdict ? verdict->fails() : error != kSuccess && call.kind != CallKind::kOptIn;
  CountedCall& made = calls_.emplace_back(
      CountedCall{id, call.process, nullptr, call.kind, call.launches(), failed, error != kSuccess && call.chevrons});
  if (!verdict) return;

  CallRecord record = verdict->call.value_or(CallRecord{});
  record.binary = call.binary;
  const bool is_notable = failed || error != kSuccess || record.model_agrees == false || verdict->rescued_from;
  const bool in_trouble = is_notable || (!record.observed && is_in_doubt(*verdict));
  if (in_trouble || reporting_.locates_all || nears_grid_limit(*verdict))
    record = locator_.located(std::move(record), call, in_trouble);
  verdict = with_call(std::move(*verdict), std::move(record));
  if (call.launches()) locator_.remember(call);
  if (awaits_its_graph(*verdict)) made.kind = CallKind::kGraph;
  auto& [identity, entry] = *entry_by_identity_.try_emplace(identity_of(call, error, *verdict)).first;
  made.entry = entry;
  if (entry != nullptr) return;
  if (!verdict->findings.empty())
    verdict = addressed_to(reporting_.asker != nullptr ? *reporting_.asker : asker_of(call), std::move(*verdict));
  result_.distinct_launches += call.launches() ? 1 : 0;
  made.entry = entry = &entries_.emplace_back(std::move(*verdict), id, &identity);
  // Whether the program recovers from a refused allocation is known only later.
  if (is_notable && call.kind != CallKind::kAllocation) announce(entry->verdict);
}

std::string RunLog::new_failures(int process) {
  asking_processes_.insert(process);
  std::map<std::string, const Entry*> by_cause;
  for (CountedCall& made : calls_) {
    if (!made.failed || made.entry == nullptr) continue;
    if (made.process != process && asking_processes_.contains(made.process)) continue;
    const std::uint64_t count = __atomic_load_n(&ledger_.counters[made.id].count, __ATOMIC_RELAXED);
    if (made.kind == CallKind::kAllocation &&
        __atomic_load_n(&ledger_.counters[made.id].handled, __ATOMIC_RELAXED) >= count)
      continue;
    if (std::exchange(made.reported, count) < count)
      by_cause.try_emplace(cause_key(made.entry->reported()), made.entry);
  }
  std::string reports;
  for (const auto& [cause, entry] : by_cause) reports += reporting_.describe(entry->reported());
  return reports;
}

RejectedConfigs::LaunchCount RunLog::launch_count() const {
  return [this](int process, const std::string& kernel) {
    std::uint64_t count = 0;
    for (const CountedCall& made : calls_) {
      if (made.process != process || !made.is_launch) continue;
      if (kernel.empty() || (made.entry != nullptr && made.entry->verdict.symbol == kernel))
        count += __atomic_load_n(&ledger_.counters[made.id].count, __ATOMIC_RELAXED);
    }
    return count;
  };
}

void RunLog::add(const protocol::RejectedConfig& config, GpuHandle gpu) {
  CallRecord record = locator_.located({}, {.process = config.process, .site = config.site}, true);
  if (!gpu && !entries_.empty()) gpu = entries_.back().verdict.scenario.gpu;
  configs_.add(config, std::move(gpu), std::move(record), launch_count());
}

void RunLog::settle_configs(bool program_failed) {
  auto [failures, notes] = configs_.settle(program_failed, launch_count());
  std::ranges::move(notes, std::back_inserter(result_.notes));
  for (Verdict& verdict : failures) {
    ++result_.launches;
    ++result_.failed_launches;
    result_.has_unclaimed_failure = true;
    if (verdict.scenario.gpu) {
      announce(result_.verdicts.emplace_back(std::move(verdict)));
    } else {
      warn(formatted("`{}` failed: {}", verdict.kernel, verdict.findings.front().message));
    }
  }
}

/// The launches that were told through the ledger. Each has the call site of the one that it repeats.
void RunLog::add_other_grids() {
  std::map<std::uint32_t, CountedCall> told;
  for (const CountedCall& made : calls_) told.emplace(made.id, made);
  const std::uint64_t end =
      std::min<std::uint64_t>(protocol::kFirstId + ledger_.ids_taken, protocol::Ledger::kCounters);
  for (auto id = static_cast<std::uint32_t>(std::exchange(ids_finished_, end)); id < end; ++id) {
    const protocol::Counter& counter = ledger_.counters[id];
    if (counter.same_as == 0) continue;
    const auto earlier = told.find(counter.same_as);
    CountedCall& made = calls_.emplace_back(earlier != told.end() ? earlier->second : CountedCall{.is_launch = true});
    made.id = id;
    if (made.entry == nullptr) continue;
    const Verdict& model = made.entry->verdict;
    Identity other = *made.entry->identity;
    std::get<Launch>(other).grid = Dim3{counter.grid[0], counter.grid[1], counter.grid[2]};
    auto& [identity, entry] = *entry_by_identity_.try_emplace(std::move(other)).first;
    if (entry == nullptr) {
      entry = &entries_.emplace_back(with_grid(model, std::get<Launch>(identity).grid.value()), id, &identity);
      ++result_.distinct_launches;
    }
    made.entry = entry;
  }
}

void RunLog::count_calls(const MemoryAdvice& advice) {
  bool stopped_early = false;
  for (const CountedCall& made : calls_) {
    const protocol::Counter counter = ledger_.counters[made.id];
    const auto count = std::max<std::int64_t>(static_cast<std::int64_t>(counter.count), 1);
    result_.launches += made.is_launch ? count : 0;
    result_.failed_launches += made.is_launch && made.failed ? count : 0;
    stopped_early |= made.failed && made.kind != CallKind::kAllocation;
    const bool has_recovered = made.kind == CallKind::kAllocation && counter.handled >= counter.count;
    result_.has_unclaimed_failure |= made.failed && !has_recovered && std::cmp_less(made.reported, count);
    if (made.entry == nullptr) continue;
    Entry& entry = *made.entry;
    entry.count += count;
    result_.rescued_launches += entry.verdict.rescued_from ? count : 0;
    if (made.failed && made.chevrons && counter.count > 0)
      entry.was_fetched = entry.was_fetched == true || counter.handled > 0;
    if (made.kind == CallKind::kAllocation && made.failed) entry.recovered = entry.recovered != false && has_recovered;
  }
  // Where CUDA cannot start or load the code, a program may stop before its launch; that is still a failure.
  if (stopped_early && result_.failed_launches == 0) result_.launches += result_.failed_launches = 1;
  std::vector<std::reference_wrapper<const Entry>> in_order(entries_.begin(), entries_.end());
  std::ranges::stable_sort(in_order, {}, [](const Entry& entry) { return entry.first_id; });
  result_.verdicts.reserve(in_order.size());
  for (const Entry& entry : in_order) {
    const Verdict& verdict = result_.verdicts.emplace_back(
        entry.recovered == false ? with_advice(entry.reported(), advice) : entry.reported());
    if (entry.recovered) announce(verdict);
  }
  const auto failures = static_cast<std::int64_t>(ledger_.counters[protocol::kUnrecordedFailed].count);
  const auto unrecorded = static_cast<std::int64_t>(ledger_.counters[protocol::kUnrecordedGood].count) + failures;
  result_.launches += unrecorded;
  result_.failed_launches += failures;
  result_.has_unclaimed_failure |= failures > 0;
  if (unrecorded > 0)
    warn(formatted("{} beyond the cap of {} distinct ones a process are counted, but not listed",
                   counted(unrecorded, "launch"), protocol::kMostLaunches));
}

void RunLog::group_failures() {
  std::map<std::string, std::size_t> positions;
  for (std::size_t index = 0; index < result_.verdicts.size(); ++index) {
    const Verdict& verdict = result_.verdicts[index];
    if (!verdict.fails()) continue;
    const Launch& launch = verdict.scenario.launch;
    const auto [position, is_new] = positions.try_emplace(cause_key(verdict), result_.failures.size());
    if (is_new) result_.failures.push_back({index, 0, launch, launch});
    FailureGroup& group = result_.failures[position->second];
    group.count += verdict.call->count;
    group.unchecked |= std::ranges::count(verdict.findings, Rule::kUnchecked, &Finding::rule) > 0;
    for (const auto size : {&Launch::grid, &Launch::block, &Launch::cluster}) {
      const auto volume = [&](const Launch& of) { return (of.*size).value_or(Dim3{}).volume(); };
      if (volume(launch) < volume(group.smallest)) group.smallest.*size = launch.*size;
      if (volume(launch) > volume(group.largest)) group.largest.*size = launch.*size;
    }
    group.smallest.dynamic_smem = std::min(group.smallest.dynamic_smem, launch.dynamic_smem);
    group.largest.dynamic_smem = std::max(group.largest.dynamic_smem, launch.dynamic_smem);
  }
}

RunResult RunLog::finish(bool program_failed, const MemoryAdvice& advice) {
  add_other_grids();
  count_calls(advice);
  settle_configs(program_failed);
  group_failures();
  const auto place_of = [&](const protocol::CallSite& site) {
    return locator_.located({}, {.site = site}, false).location.value_or(SourceLocation{});
  };
  if (first_read_) result_.first_read = place_of(*first_read_);
  if (first_guess_) result_.first_guess = place_of(*first_guess_);
  if (last_read_) result_.last_read = place_of(*last_read_);
  if (ledger_.lost > 0) {
    warn(
        "some of the program's calls never reached launchcheck, as when it has no free descriptor or memory; a launch "
        "may have failed unseen");
    result_.is_incomplete = true;
  }
  for (const Verdict& verdict : result_.verdicts) {
    if (!awaits_its_graph(verdict)) continue;
    warn(formatted("a graph node of `{}` was not launched, and would have failed: {}", verdict.kernel,
                   verdict.findings.front().message));
  }
  calls_.clear();
  entry_by_identity_.clear();
  entries_.clear();
  announced_.clear();
  configs_ = {};
  first_read_ = last_read_ = first_guess_ = std::nullopt;
  return std::exchange(result_, {});
}

}  // namespace launchcheck
