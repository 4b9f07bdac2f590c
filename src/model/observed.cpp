#include "model/observed.hpp"

#include <tuple>
#include <utility>

#include "base/format.hpp"
#include "hardware/cuda_errors.hpp"
#include "model/check.hpp"

namespace launchcheck {
namespace {

bool same_error(int predicted, int seen) {
  const auto plain = [](int code) {
    // Which of each pair comes depends on the runtime's version, which a recording does not hold.
    return code == kInvalidConfiguration ? kInvalidValue : code == kInvalidDeviceFunction ? kNoKernelImage : code;
  };
  return plain(predicted) == plain(seen);
}

/// The model can say nothing of a failure to load code that it could not read.
bool failed_to_load_unread_code(const RealResult& outcome, const Verdict& verdict) {
  return code_did_not_load(outcome.error) && Situation(verdict.scenario).source == CodeSource::kUnreadable;
}

bool model_agrees(const RealResult& outcome, const Verdict& verdict) {
  if (outcome.of_opt_in) return verdict.opt_in_error != kSuccess;
  if (!verdict.launches || failed_to_load_unread_code(outcome, verdict)) return true;
  const auto predicted = outcome.driver_error ? verdict.errors.driver : verdict.errors.runtime;
  return predicted && same_error(*predicted, outcome.driver_error.value_or(outcome.error));
}

/// Where the code could not be read, the error itself still names the rule.
void add_load_finding(int error, Verdict& verdict) {
  const Scenario& scenario = verdict.scenario;
  Finding finding{Rule::kNoImage, Severity::kError};
  if (error == kUnsupportedPtxVersion) {
    finding = {Rule::kPtxVersion, Severity::kError, "the PTX is newer than the driver can compile"};
  } else if (error == kJitDisabled) {
    finding.message = "the driver has to compile PTX, and CUDA_DISABLE_PTX_JIT is set";
  } else if (error == kNoKernelImage || error == kInvalidDeviceFunction) {
    finding.message = (scenario.launch.force_ptx_jit ? "CUDA_FORCE_PTX_JIT is set, and there is no PTX that runs on "
                                                     : "there is no code that runs on ") +
                      scenario.gpu->arch.capability.name();
  } else {
    return;
  }
  std::erase_if(verdict.findings, [&](const Finding& other) {
    if (other.rule == Rule::kNoImage) finding.notes.push_back(other.message);
    return other.rule == Rule::kNoImage;
  });
  verdict.findings.insert(verdict.findings.begin(), finding);
}

/// The GPU's error answers the question that the model had to leave open, or names what no rule can see.
void add_settled_finding(int error, Verdict& verdict) {
  constexpr std::tuple<int, Rule, std::string_view> kSettled[] = {
      {kInvalidClusterSize, Rule::kCluster, "the cluster is larger than the SMs at hand can hold"},
      {kCooperativeTooLarge, Rule::kCooperative, "the cooperative grid is more than the SMs at hand hold at once"},
      {kOutOfMemory, Rule::kLocalMemory, "there is too little free device memory for the kernel's stacks"},
      {kInvalidValue, Rule::kSharedMemory, "a block needs more shared memory than the GPU gives one"},
      {kInvalidValue, Rule::kDriverVersion, "the driver does not take one of the launch's attributes"}};
  auto& findings = verdict.findings;
  for (const auto& [code, rule, message] : kSettled) {
    const auto open = std::ranges::find(findings, std::pair(true, rule),
                                        [](const Finding& finding) { return std::pair(finding.open, finding.rule); });
    if (code != error || open == findings.end()) continue;
    open->notes.insert(open->notes.begin(), std::exchange(open->message, message));
    open->severity = Severity::kError;
    std::rotate(findings.begin(), open, open + 1);
    return;
  }
  if (error != kOutOfMemory) return;
  const auto& free_mib = verdict.scenario.launch.free_mib;
  findings.insert(findings.begin(), {Rule::kDeviceMemory,
                                     Severity::kError,
                                     "CUDA found too little device memory to load and launch the kernel",
                                     {(free_mib ? formatted("{} MiB is free; ", *free_mib) : "") +
                                      "free some, or launch the kernel once before the memory fills"}});
  verdict.launches.reset();
}

std::string remark_on(int error, const Verdict& verdict, bool agrees) {
  if (error != kSuccess && !is_launch_error(error)) {
    const CudaError* known = find_cuda_error(error);
    return known != nullptr && known->stage == "run"
               ? "this is the fault of an earlier kernel, which all later calls repeat; compute-sanitizer finds it"
               : "this error is about the call or its stream, not the size of the launch";
  }
  if (agrees) return {};
  const std::string expected = verdict.fails() ? "a failure: " + verdict.findings.front().message : "success";
  return formatted(
      "launchcheck's model disagrees with the GPU here, and expected {}; please file a bug report with this output",
      expected);
}

}  // namespace

Verdict as_observed(Verdict predicted, const RealResult& outcome) {
  Verdict verdict = std::move(predicted);
  const int error = outcome.error;
  if (outcome.of_no_kernel) {
    return {.scenario = verdict.scenario,
            .launches = false,
            .errors = {error, outcome.driver_error},
            .blocks_per_sm = 0,
            .occupancy = 0,
            .findings = {no_kernel_finding()},
            .call = CallRecord{.observed = true, .model_agrees = true}};
  }
  if (!verdict.fails() && !outcome.of_opt_in) add_settled_finding(error, verdict);
  const bool judged = error == kSuccess || is_launch_error(error);
  const bool agrees = judged && model_agrees(outcome, verdict);
  verdict.call = {.observed = true, .remark = remark_on(error, verdict, agrees)};
  if (judged) verdict.call->model_agrees = agrees;
  if (outcome.of_opt_in && !code_did_not_load(error)) {
    verdict.opt_in_error = error;
    return verdict;
  }
  if (error == kSuccess || !judged)
    std::erase_if(verdict.findings, [](const Finding& finding) { return finding.severity == Severity::kError; });
  if (failed_to_load_unread_code(outcome, verdict)) add_load_finding(error, verdict);
  verdict.launches = error == kSuccess;
  verdict.errors.runtime = error;
  if (outcome.driver_error) verdict.errors.driver = outcome.driver_error;
  if (error != kSuccess) {
    if (!outcome.driver_error && !agrees) verdict.errors.driver.reset();
    verdict.blocks_per_sm = 0;
    verdict.occupancy = 0;
  }
  return verdict;
}

Verdict with_call(Verdict verdict, CallRecord call) {
  verdict.call = std::move(call);
  return verdict;
}

Verdict with_hidden_block(Verdict verdict, std::optional<int> error) {
  // A wrong block gives error 1, before any rule but those on the shapes of grid and block.
  if (verdict.cause() == Rule::kGridSize || verdict.cause() == Rule::kBlockSize) return verdict;
  if (!verdict.fails() || error == kInvalidValue) verdict.launches.reset();
  if (!error && verdict.errors.runtime != kInvalidValue) verdict.errors = {};
  verdict.findings.push_back({Rule::kLaunchBounds,
                              Severity::kWarning,
                              "the kernel seems to have `__block_size__`, and the runtime does not tell that size",
                              {"the block must be exactly that size, or 1"}});
  return verdict;
}

Verdict with_hidden_bound(Verdict failure, std::int64_t max_block) {
  failure.findings.front().notes.push_back(
      formatted("if the kernel has `__launch_bounds__({})`, change that; the error is then 1", max_block));
  return failure;
}

Verdict with_rebuild(Verdict failure, const Version& runtime) {
  Finding& finding = failure.findings.front();
  const Scenario unbuilt{.gpu = failure.scenario.gpu, .toolkit = runtime};
  finding.notes = {"`launchcheck compat PROGRAM` shows the GPUs and drivers that this build supports"};
  finding.fixes = propose_build_fixes(Situation(unbuilt), {Rule::kNoImage, Severity::kError});
  finding.fixes.front().safe = finding.rule == Rule::kNoImage;
  return failure;
}

Verdict before_cuda_13(Verdict verdict) {
  if (verdict.cause() == Rule::kGridSize || verdict.cause() == Rule::kBlockSize)
    verdict.errors.runtime = kInvalidConfiguration;
  return verdict;
}

Finding no_kernel_finding() {
  return {Rule::kNoImage,
          Severity::kError,
          "the function that was launched is no kernel of this program",
          {"pass a `__global__` function, and not a host function or the address of a pointer to a kernel"}};
}

bool is_launch_error(int code) {
  const CudaError* error = find_cuda_error(code);
  return error != nullptr && (error->stage == "launch" || error->stage == "load" || code == kNotSupported);
}

bool code_did_not_load(int code) {
  const CudaError* error = find_cuda_error(code);
  return error != nullptr && error->stage == "load";
}

std::optional<std::int64_t> bound_shown_by(const Architecture& arch, const Resources& resources,
                                           std::int64_t max_block) {
  return max_block < most_threads(arch, resources.regs.value_or(0)) ? std::optional(max_block) : std::nullopt;
}

bool error_shows_a_bound(const Scenario& scenario, const Resources& resources, int error) {
  const Scenario stated{.gpu = scenario.gpu, .launch = scenario.launch, .stated = resources};
  return error == kInvalidValue && check(stated, Fixes::kWithout).cause() == Rule::kRegisters;
}

std::optional<std::int64_t> opt_in_shown_by(const Architecture& arch, std::int64_t static_smem, std::int64_t limit,
                                            std::int64_t dynamic_smem) {
  if (limit == std::max<std::int64_t>(0, arch.smem_per_block - static_smem)) return std::nullopt;
  // A program that asks for exactly the most has almost always asked the device what that is.
  return limit == arch.smem_per_block_optin - static_smem && limit != dynamic_smem ? kOptInMax : limit;
}

}  // namespace launchcheck
