#include "judge/run_log.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "model/observed.hpp"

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

bool awaits_its_graph(const Verdict& verdict) { return !verdict.launches && verdict.errors.runtime; }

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

void doubt_failure(Verdict& verdict, const std::string& why) {
  verdict.launches.reset();
  verdict.errors = {};
  for (Finding& finding : verdict.findings) {
    if (std::exchange(finding.severity, Severity::kWarning) != Severity::kError) continue;
    finding.notes = {why};
    finding.fixes.clear();
  }
}

Finding unchecked_finding() {
  return {Rule::kUnchecked,
          Severity::kWarning,
          "the program never fetched this launch's error",
          {std::string(kUncheckedAdvice)}};
}

void settle_allocation(bool recovered, Verdict& verdict) {
  Finding& finding = verdict.findings.front();
  finding.notes = {recovered ? "the program then got its memory in another way"
                             : "the program went on to a launch, or ended, without this memory; make it ask for less, "
                               "as with a smaller batch, or free other memory first"};
  if (!recovered) return;
  finding.severity = Severity::kWarning;
  verdict.launches = true;
  verdict.errors = {kSuccess, kSuccess};
}

}  // namespace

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
  return {
      verdict.symbol,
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
  if (announced_.insert(is_sticky ? std::to_string(error) : cause_key(verdict)).second) on_trouble_(verdict);
}

void RunLog::blame_graph_nodes(int process, int error) {
  bool explained = false;
  for (Source& source : sources_) {
    if (source.process != process || source.kind != CallKind::kGraph) continue;
    Verdict& verdict = result_.verdicts[source.verdict.value()];
    source.failed = explained = true;
    if (verdict.fails()) continue;
    verdict.launches = false;
    verdict.call->observed = true;
    verdict.call->model_agrees = verdict.errors.driver == error;
    verdict.errors = {error, error};
    announce(verdict);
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
    doubt_failure(*verdict, result_.doubtful_failure);
    error = kSuccess;
  }
  const bool failed = verdict ? verdict->fails() : error != kSuccess && call.kind != CallKind::kOptIn;
  Source& source = sources_.emplace_back(
      Source{id, call.process, std::nullopt, call.kind, call.launches(), failed, error != kSuccess && call.chevrons});
  if (!verdict) return;

  CallRecord& record = verdict->call ? *verdict->call : verdict->call.emplace();
  record.binary = call.binary;
  const bool is_notable = failed || error != kSuccess || record.model_agrees == false || verdict->rescued_from;
  const bool in_trouble = is_notable || (!record.observed && is_in_doubt(*verdict));
  if (in_trouble || locates_all_ || nears_grid_limit(*verdict)) call_sites_.locate(call, in_trouble, record);
  if (call.launches()) call_sites_.remember(call);
  if (awaits_its_graph(*verdict)) source.kind = CallKind::kGraph;
  const auto [position, is_new] =
      verdict_by_identity_.try_emplace(identity_of(call, error, *verdict), result_.verdicts.size());
  source.verdict = position->second;
  if (!is_new) return;
  if (!verdict->findings.empty()) address_to(asker_ != nullptr ? *asker_ : asker_of(call), *verdict);
  result_.distinct_launches += call.launches() ? 1 : 0;
  result_.verdicts.push_back(std::move(*verdict));
  // Whether the program recovers from a refused allocation is known only later.
  if (is_notable && call.kind != CallKind::kAllocation) announce(result_.verdicts.back());
}

std::string RunLog::new_failures(int process, const protocol::Ledger& ledger) {
  asking_processes_.insert(process);
  std::map<std::string, std::size_t> by_cause;
  for (Source& source : sources_) {
    if (!source.failed || !source.verdict) continue;
    if (source.process != process && asking_processes_.contains(source.process)) continue;
    const std::uint64_t count = __atomic_load_n(&ledger.counters[source.id].count, __ATOMIC_RELAXED);
    if (source.kind == CallKind::kAllocation &&
        __atomic_load_n(&ledger.counters[source.id].handled, __ATOMIC_RELAXED) >= count)
      continue;
    if (std::exchange(source.reported, count) < count)
      by_cause.try_emplace(cause_key(result_.verdicts[*source.verdict]), *source.verdict);
  }
  std::string reports;
  for (const auto& [cause, index] : by_cause) reports += describe_(result_.verdicts[index]);
  return reports;
}

RejectedConfigs::LaunchCount RunLog::launch_count(const protocol::Ledger& ledger) const {
  return [this, &ledger](int process, const std::string& kernel) {
    std::uint64_t count = 0;
    for (const Source& source : sources_) {
      if (source.process != process || !source.is_launch) continue;
      if (kernel.empty() || (source.verdict && result_.verdicts[*source.verdict].symbol == kernel))
        count += __atomic_load_n(&ledger.counters[source.id].count, __ATOMIC_RELAXED);
    }
    return count;
  };
}

void RunLog::add(const protocol::RejectedConfig& config, GpuHandle gpu, const protocol::Ledger& ledger) {
  CallRecord record;
  call_sites_.locate({.process = config.process, .site = config.site}, true, record);
  if (!gpu && !result_.verdicts.empty()) gpu = result_.verdicts.back().scenario.gpu;
  configs_.add(config, std::move(gpu), std::move(record), launch_count(ledger));
}

void RunLog::settle_configs(const protocol::Ledger& ledger, bool program_failed) {
  auto [failures, notes] = configs_.settle(program_failed, launch_count(ledger));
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

void RunLog::count_calls(const protocol::Ledger& ledger) {
  for (Verdict& verdict : result_.verdicts) verdict.call->count = 0;
  std::map<std::size_t, bool> was_fetched;  // of the verdicts of failed `<<<>>>` launches
  std::map<std::size_t, bool> recovered;    // of those of allocations
  bool stopped_early = false;
  for (const Source& source : sources_) {
    const protocol::Counter counter = ledger.counters[source.id];
    const auto count = std::max<std::int64_t>(static_cast<std::int64_t>(counter.count), 1);
    result_.launches += source.is_launch ? count : 0;
    result_.failed_launches += source.is_launch && source.failed ? count : 0;
    stopped_early |= source.failed && source.kind != CallKind::kAllocation;
    const bool has_recovered = source.kind == CallKind::kAllocation && counter.handled >= counter.count;
    result_.has_unclaimed_failure |= source.failed && !has_recovered && std::cmp_less(source.reported, count);
    if (!source.verdict) continue;
    result_.verdicts[*source.verdict].call->count += count;
    result_.rescued_launches += result_.verdicts[*source.verdict].rescued_from ? count : 0;
    if (source.failed && source.chevrons && counter.count > 0) was_fetched[*source.verdict] |= counter.handled > 0;
    if (source.kind == CallKind::kAllocation && source.failed)
      recovered.try_emplace(*source.verdict, true).first->second &= counter.handled >= counter.count;
  }
  // Where CUDA cannot start or load the code, a program may stop before its launch; that is still a failure.
  if (stopped_early && result_.failed_launches == 0) result_.launches += result_.failed_launches = 1;
  for (const auto& [index, fetched] : was_fetched) {
    if (!fetched) result_.verdicts[index].findings.push_back(unchecked_finding());
  }
  for (const auto& [index, did] : recovered) {
    settle_allocation(did, result_.verdicts[index]);
    announce(result_.verdicts[index]);
  }

  const auto failures = static_cast<std::int64_t>(ledger.counters[protocol::kUnrecordedFailed].count);
  const auto unrecorded = static_cast<std::int64_t>(ledger.counters[protocol::kUnrecordedGood].count) + failures;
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

RunResult RunLog::finish(const protocol::Ledger& ledger, bool program_failed) {
  count_calls(ledger);
  settle_configs(ledger, program_failed);
  group_failures();
  const auto place_of = [&](const protocol::CallSite& site) {
    CallRecord record;
    call_sites_.locate(protocol::Call{.site = site}, false, record);
    return record.location.value_or(SourceLocation{});
  };
  if (first_read_) result_.first_read = place_of(*first_read_);
  if (first_guess_) result_.first_guess = place_of(*first_guess_);
  if (last_read_) result_.last_read = place_of(*last_read_);
  if (ledger.lost > 0) {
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
  sources_.clear();
  verdict_by_identity_.clear();
  announced_.clear();
  configs_ = {};
  first_read_ = last_read_ = std::nullopt;
  return std::exchange(result_, {});
}

}  // namespace launchcheck
