#include "watch/run_log.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "hardware/nvidia_libraries.hpp"
#include "model/columns.hpp"

namespace launchcheck {
namespace {

/// The id of a record that has no counter, and so counts once.
constexpr std::int64_t kUncounted = protocol::kFirstId + protocol::kMostRecords;

std::string line_at(const SourceLocation& location) {
  std::error_code absent;
  if (location.line <= 0 || !std::filesystem::is_regular_file(location.file, absent)) return {};
  std::ifstream file(location.file);
  std::string line;
  for (int number = 0; number < location.line; ++number) {
    if (!std::getline(file, line)) return {};
  }
  std::ranges::replace(line, '\t', ' ');
  return std::string(trim(line));
}

/// Launches are the same if this is; failing ones must also share their call site.
std::string identity_of(const Event& event, const Verdict& verdict) {
  Scenario scenario = verdict.scenario;
  scenario.stated = {.regs = verdict.resources.regs, .static_smem = verdict.resources.static_smem};
  std::string identity =
      formatted("{}\n{}\n{}\n{}", verdict.symbol, event.text("binary"), scenario.gpu->name, error_of(event));
  for (const Column& column : columns()) identity += "\n" + column.get(scenario);
  if (error_of(event) == kSuccess && verdict.launches == true) return identity;
  for (const auto& location : {verdict.sighting->location, verdict.sighting->python_location}) {
    if (location)
      identity += formatted("\n{}:{} {}", location->file, location->line, location->line > 0 ? "" : location->function);
  }
  return identity;
}

bool awaits_its_graph(const Verdict& verdict) { return !verdict.launches && verdict.errors.runtime; }

Finding unchecked_finding() {
  return {Rule::kUnchecked,
          Severity::kWarning,
          "the program never fetched this launch's error",
          {"`<<<>>>` returns nothing, and cudaDeviceSynchronize does not report it: call `cudaGetLastError()` after "
           "the launch"}};
}

}  // namespace

RunLog::RunLog(const std::string& folder, std::optional<Scenario> played, bool locates_all,
               std::function<void(const Verdict&)> on_news)
    : recording_(folder), locates_all_(locates_all), on_news_(std::move(on_news)), explainer_(std::move(played)) {}

void RunLog::warn(const std::string& warning) {
  if (std::ranges::count(result_.warnings, warning) == 0) result_.warnings.push_back(warning);
}

void RunLog::locate(const Event& event, Sighting& sighting) {
  auto stack = event.stack;
  const auto is_outside_driver = [](const StackFrame& frame) {
    return !contains(frame.file, "/libcuda.") && !contains(frame.file, "/libcupti.");
  };
  // In a stripped program nothing else tells the runtime's frame from the user's.
  if (const auto frame = std::ranges::find_if(stack, is_outside_driver);
      frame != stack.end() && event.fields.contains("within_runtime"))
    stack.erase(frame);
  // A kernel that a library unpacked for itself is still that library's.
  const auto library = std::ranges::find_if(
      stack, [&](const StackFrame& frame) { return is_outside_driver(frame) && is_nvidia_library(frame.file); });
  if (sighting.binary.empty() && library != stack.end()) sighting.binary = library->file;
  sighting.location = call_sites_.locate(stack, event.text("symbol"));
  sighting.python_location = python_call_site(event.text("python"));
  const bool has_own_line = sighting.location && !line_at(*sighting.location).empty();
  if (sighting.python_location && !has_own_line) sighting.location = sighting.python_location;
  if (sighting.location) sighting.source_line = line_at(*sighting.location);
}

void RunLog::note_unexplained(const Event& event) {
  const CudaError* error = find_cuda_error(error_of(event));
  const std::string failure =
      formatted("error {}{}", error_of(event), error != nullptr ? formatted(", \"{}\"", error->message) : "");
  if (!event.number("sm")) {
    warn(formatted("CUDA did not start: {}; `run --dry --gpu NAME` needs no GPU", failure));
  } else if (error_of(event) != kSuccess) {
    warn(formatted("`{}` failed with {}; the limits of sm_{} are not known, so it is not explained",
                   event.text("symbol"), failure, event.text("sm")));
  }
}

void RunLog::blame_graph_nodes(const Event& event) {
  bool explained = false;
  for (Source& source : sources_[event.process]) {
    if (!source.verdict || !source.in_graph) continue;
    Verdict& verdict = result_.verdicts[*source.verdict];
    source.failed = explained = true;
    if (verdict.fails()) continue;
    verdict.launches = false;
    verdict.sighting->observed = true;
    verdict.sighting->model_agrees = verdict.errors.driver == error_of(event);
    verdict.errors = {error_of(event), error_of(event)};
    on_news_(verdict);
  }
  if (!explained)
    warn(formatted("a graph failed with error {}, which none of its kernel nodes explains", error_of(event)));
}

void RunLog::add(const Event& event) {
  if (event.kind == "process" && event.number("format") != protocol::kFormat)
    fail("the guest library is from another release");
  if (event.fields.contains("text")) warn(event.text("text"));
  if (event.kind == "refusal" || (event.kind == "driver_api" && result_.obstacle.empty()))
    result_.obstacle = event.text("text");
  const auto id = event.kind == "start" ? std::optional<std::int64_t>(kUncounted) : event.number("id");
  if (!id) return;
  if (event.kind == "graph") return blame_graph_nodes(event);
  const int error = error_of(event);
  auto verdict = explainer_.explain(event);
  const bool failed = verdict ? verdict->fails() : error != kSuccess && event.kind != "opt_in";
  Source& source = sources_[event.process].emplace_back(
      Source{static_cast<std::size_t>(*id), std::nullopt, event.kind != "start" && (event.kind != "opt_in" || failed),
             failed, error != kSuccess && event.fields.contains("chevrons")});
  if (!verdict) return note_unexplained(event);

  const bool is_news = failed || error != kSuccess || verdict->sighting->model_agrees == false;
  if (is_news || locates_all_ || awaits_its_graph(*verdict)) locate(event, *verdict->sighting);
  const auto [position, is_new] =
      verdict_by_identity_.try_emplace(identity_of(event, *verdict), result_.verdicts.size());
  source.verdict = position->second;
  source.in_graph = awaits_its_graph(*verdict);
  if (!is_new) return;
  result_.verdicts.push_back(std::move(*verdict));
  // After a kernel's fault every launch fails alike, and only the first says anything.
  const bool repeats = error != kSuccess && !is_launch_error(error) && !other_errors_shown_.insert(error).second;
  if (is_news && !repeats) on_news_(result_.verdicts.back());
}

void RunLog::catch_up() {
  for (const Event& event : recording_.new_events()) {
    try {
      add(event);
    } catch (const Error& error) {
      warn(formatted("a record could not be read: {}", error.what()));
    }
  }
}

RunResult RunLog::finish() {
  catch_up();
  for (Verdict& verdict : result_.verdicts) verdict.sighting->count = 0;
  std::map<std::size_t, bool> was_fetched;  // of the verdicts of failed `<<<>>>` launches
  std::int64_t unrecorded = 0;
  for (const auto& process : recording_.processes()) {
    const auto counters = Recording::counters(process);
    const auto counter = [&](std::size_t id) { return id < counters.size() ? counters[id] : protocol::Counter{}; };
    for (const Source& source : sources_[process]) {
      const auto count = std::max<std::int64_t>(static_cast<std::int64_t>(counter(source.id).count), 1);
      result_.launches += source.is_launch ? count : 0;
      result_.failed_launches += source.is_launch && source.failed ? count : 0;
      if (!source.verdict) continue;
      result_.verdicts[*source.verdict].sighting->count += count;
      if (source.failed && source.chevrons && !counters.empty())
        was_fetched[*source.verdict] |= counter(source.id).fetched > 0;
    }
    unrecorded += static_cast<std::int64_t>(counter(protocol::kUnrecordedGood).count +
                                            counter(protocol::kUnrecordedFailed).count);
    result_.failed_launches += static_cast<std::int64_t>(counter(protocol::kUnrecordedFailed).count);
  }
  // Where CUDA cannot start, a program may stop before its first launch; that is still a failure.
  if (result_.failed_launches == 0 && std::ranges::any_of(result_.verdicts, &Verdict::fails))
    result_.launches += result_.failed_launches = 1;
  result_.launches += unrecorded;
  if (unrecorded > 0)
    warn(formatted("{} beyond the cap of {} distinct ones a process are counted, but not listed",
                   counted(unrecorded, "launch"), protocol::kMostLaunches));
  for (const Verdict& verdict : result_.verdicts) {
    if (!awaits_its_graph(verdict)) continue;
    warn(formatted("a graph node of `{}` was not launched, and would have failed: {}", verdict.kernel,
                   verdict.findings.front().message));
  }
  for (const auto& [index, fetched] : was_fetched) {
    if (!fetched) result_.verdicts[index].findings.push_back(unchecked_finding());
  }
  return std::move(result_);
}

}  // namespace launchcheck
