#include "watch/session.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "files/guard.hpp"
#include "judge/emulated_gpu.hpp"
#include "toolkit/cache.hpp"
#include "watch/channel.hpp"
#include "watch/dispatcher.hpp"
#include "watch/repeated_input.hpp"
#include "watch/setup.hpp"
#include "watch/supervisor.hpp"

namespace launchcheck {
namespace {

constexpr int kTimedOutStatus = 124;  // as timeout(1) has it

class ChildrenAsParts final : public RunParts {
 public:
  ChildrenAsParts(Channel& channel, FileGuard* guard, std::function<RunResult(int)> finish)
      : channel_(channel), guard_(guard), finish_(std::move(finish)) {}

  RunResult take(int exit_status, bool child) override {
    RunResult part;
    channel_.between_messages([&] {
      part = finish_(exit_status);
      protocol::Ledger& ledger = channel_.ledger();
      if (!child) return void(totals_.assign(reinterpret_cast<char*>(&ledger), offsetof(protocol::Ledger, counters)));
      const auto end_of_ids = [&] {
        return ledger.counters + std::min(protocol::kFirstId + ledger.ids_taken, std::size(ledger.counters));
      };
      protocol::Counter* end = end_of_ids();
      totals_.copy(reinterpret_cast<char*>(&ledger), totals_.size());
      std::fill(end_of_ids(), end, protocol::Counter{});
      std::fill_n(ledger.counters, protocol::kFirstId, protocol::Counter{});
    });
    return part;
  }

  std::size_t state_of_files() override { return guard_ != nullptr ? guard_->settle(true).state : 0; }

 private:
  Channel& channel_;
  FileGuard* guard_;
  std::function<RunResult(int)> finish_;
  std::string totals_;  ///< the ledger's own, as the parent left them
};

RunResult run_watched(const Watch& watch, ProcessSetup program, const TemporaryFolder& folder,
                      const std::optional<Scenario>& emulated, FileGuard* guard = nullptr) {
  // Trouble of ours, such as a closed pipe, must not reach the program.
  std::exception_ptr trouble;
  const auto on_trouble = [&](const Verdict& verdict) {
    try {
      if (!trouble) watch.on_trouble(verdict);
    } catch (...) {
      trouble = std::current_exception();
    }
  };
  Channel channel(folder.path());
  Dispatcher dispatcher({emulated, watch.aborts, watch.keeps_going},
                        {watch.locates_all, watch.asker, on_trouble, watch.describe}, watch.devices, watch.rescues,
                        channel.ledger());
  program.environment[protocol::kChannelVariable] = channel.setting();
  if (watch.rescues)
    program.environment[protocol::kRescueVariable] = channel.setting().substr(0, protocol::kSecretBytes);
  // CuPy's own cache holds cubins whose PTX was never seen.
  if (const std::string cache = watch.rescues ? cache_folder(CacheKind::kRescues) : ""; !cache.empty())
    program.environment["CUPY_CACHE_DIR"] = cache + "/cupy";
  offer_error_tail(folder, program);
  program.is_watched_program = true;
  const auto finish = [&](int failed_status) { return dispatcher.finish(failed_status); };
  Ending ending;
  channel.serve(std::ref(dispatcher), [&] {
    ChildrenAsParts parts(channel, guard, finish);
    const auto beside = watch.beside ? std::jthread(watch.beside, std::ref(parts)) : std::jthread();
    ending = supervise(program, {channel.name(), guard}, watch.timeout_seconds);
  });
  RunResult result = finish(ending.timed_out || ending.interruption != 0 ? 0 : ending.status);
  if (trouble) std::rethrow_exception(trouble);

  result.timed_out = ending.timed_out;
  result.exit_status = ending.timed_out ? kTimedOutStatus : ending.status;
  result.interruption = ending.interruption;
  if (ending.status != 0) result.error_tail = read_error_tail(folder);
  if (!ending.survivors.empty()) {
    result.warn(formatted("the program left {} running, whose later launches are not checked; have it wait for them",
                          list_in_words(ending.survivors, 3)));
    result.is_incomplete |= emulated && ending.a_survivor_uses_cuda;
  }
  if (may_start_ranks_elsewhere(watch.command.front())) {
    result.warn(
        "this job has several machines, and ranks on the others are not watched; put launchcheck inside the "
        "launcher, as in `srun launchcheck run -- ./app`");
  }
  // A static launcher still hands the guest on to the programs that it starts.
  if (const std::string why = why_not_preloaded(watch.command.front()); !why.empty() && result.launches == 0) {
    result.obstacle = formatted("{} could not be watched, so nothing was checked: {}", watch.command.front(), why);
    result.warnings.push_back(result.obstacle);
  } else if (!emulated && result.launches == 0 && result.coverage.kernels() > 0 &&
             platform::load_cuda_driver() == nullptr) {
    result.warn(result.obstacle = "this machine has no CUDA driver; `run --dry --gpu NAME` needs none");
  }
  return result;
}

/// For the loader's search paths, which have no way to quote these signs.
TemporaryFolder folder_for_guests() {
  const std::string parent = scratch_folder(false);
  return TemporaryFolder(parent.find_first_of(":;$") == parent.npos ? parent : platform::temporary_folder(false));
}

/// The guards of one command's runs. New files outside the caches are held back until all have ended, so that each
/// GPU's run starts from the same files.
class Guards {
 public:
  explicit Guards(const Watch& watch) : rules_(watch.writable, timings_folder()), discards_(watch.discards_files) {}
  ~Guards() {
    std::error_code ignored;
    if (discards_ && !folder_.empty()) std::filesystem::remove_all(folder_, ignored);
  }

  /// Null if none is needed.
  FileGuard* add(const Gpu& gpu) {
    if (rules_.exempts_everything() || FileGuard::is_present()) return nullptr;
    if (folder_.empty()) folder_ = std::filesystem::canonical(make_folder_in(scratch_folder(true)));
    return &guards_.emplace_back(formatted("{}/{}-{}", folder_, guards_.size() + 1, gpu.arch.capability.name()),
                                 rules_);
  }

  void settle(std::vector<RunResult>& runs) {
    for (std::size_t i = 0; i < guards_.size() && !discards_; ++i) runs.at(i).kept_back = guards_[i].settle(false).kept;
  }

 private:
  std::string timings_folder() {
    const std::string kept = cache_folder(CacheKind::kTimings);
    return kept.empty() ? passing_timings_.emplace().path() : kept;
  }

  std::optional<TemporaryFolder> passing_timings_;
  FileRules rules_;
  bool discards_;
  std::string folder_;
  std::deque<FileGuard> guards_;
};

RunResult emulate(const Watch& watch, Scenario target, int input, FileGuard* guard) {
  const TemporaryFolder folder = folder_for_guests();
  std::vector<std::string> notes;
  target.gpu = with_one_size(*target.gpu, notes);
  ProcessSetup program{
      .command = watch.command, .environment = guest_environment("dry", folder.path()), .input = input};
  // Triton links a helper against the file, by either name.
  for (const char* name : {"libcuda.so", "libcuda.so.1"})
    std::filesystem::create_symlink(guest_library("driver"), folder.path(name));
  for (const char* name : {"libnvidia-ml.so", "libnvidia-ml.so.1"})
    std::filesystem::create_symlink(guest_library("nvml"), folder.path(name));
  program.environment["LD_LIBRARY_PATH"] = put_before("LD_LIBRARY_PATH", folder.path());

  program.environment[protocol::kComputeVariable] = formatted("{}", watch.compute_seconds);
  program.environment["LAUNCHCHECK_GPU"] = target.gpu->name;
  if (guard != nullptr) {
    guard->prepare(program);
    // LeakSanitizer would try to trace the program too, and fail it.
    program.environment["LSAN_OPTIONS"] = environment("LSAN_OPTIONS") + ":detect_leaks=0";
  }

  RunResult result = run_watched(watch, program, folder, target, guard);
  if (const std::string trouble = guard != nullptr ? guard->settle(true).trouble : ""; !trouble.empty()) {
    result.warn(result.shortcoming = trouble);
    result.is_incomplete = true;
  }
  if (!result.obstacle.empty() && result.launches == 0) fail("{}", result.obstacle);
  constexpr int kLoaderFailed = 127;
  if (result.exit_status == kLoaderFailed && result.launches == 0)
    fail("{} did not start, so nothing was checked; it ended with status {}", watch.command.front(), kLoaderFailed);
  if (!result.libraries.empty()) {
    notes.push_back(formatted("the kernels of {} were not seen: a dry run skips {} calls",
                              list_in_words({result.libraries.begin(), result.libraries.end()}),
                              result.libraries.size() == 1 ? "its" : "their"));
  }
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  return result;
}

}  // namespace

RunResult run_live(const Watch& watch) {
  const TemporaryFolder folder = folder_for_guests();
  ProcessSetup program{.command = watch.command, .environment = guest_environment("live", folder.path())};
  program.environment[protocol::kMethodVariable] = watch.method;
  if (const std::string cupti = watch.method == "preload" ? "" : find_cupti(); !cupti.empty())
    program.environment[protocol::kCuptiVariable] = cupti;
  return run_watched(watch, program, folder, std::nullopt);
}

std::vector<RunResult> run_dry(const Watch& watch, const std::vector<GpuHandle>& gpus, std::optional<Version> driver) {
  for (const GpuHandle& gpu : gpus) {
    if (find_architecture(gpu->arch.capability) == nullptr)
      fail("a dry run cannot emulate {}, whose limits are only assumed; `check` can use them", gpu->label());
  }
  Guards guards(watch);
  std::optional<RepeatedInput> input;
  if (gpus.size() > 1) input.emplace();
  std::vector<RunResult> runs;
  for (const GpuHandle& gpu : gpus) {
    FileGuard* guard = guards.add(*gpu);
    const auto run = [&](int descriptor) { runs.push_back(emulate(watch, {gpu, driver}, descriptor, guard)); };
    input ? input->feed(run) : run(-1);
    if (runs.back().interruption != 0) break;
  }
  guards.settle(runs);
  return runs;
}

}  // namespace launchcheck
